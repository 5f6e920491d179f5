#pragma once

// Following chains of pointers across the ranks, in rounds that each double a pointer's reach
// (Wyllie, 1979).

#include <span>
#include <vector>

#include <sparloom/partition/ownership.hpp>

namespace sparloom::detail {

inline constexpr local_index nowhere = -1;

/// What has been gathered along a chain, up to where it goes on.
template <class Path>
struct pointer {
  global_index to;  ///< or `nowhere`
  Path path;
};

/// Collective. Takes each of this rank's `pointers`, which lead to entries of `owners`, to the end
/// of its chain, if that has fewer links than the team has ranks. `at(i)` tells how the chain goes
/// on from this rank's i-th entry: to which of the `pointers`, and by what path. `join` adds paths.
///
/// A rank that is asked passes the question on to the one that it asks itself, which therefore
/// expects its message. So only the first round needs a handshake.
template <class Path, class At, class Join>
void jump_pointers(const any_team& team, const ownership& owners,
                   std::vector<pointer<Path>>& pointers, const At& at, const Join& join) {
  struct question {
    int asker;
    local_index number;  // among the asker's pointers
    global_index entry;
  };
  struct answer {
    local_index number;
    pointer<Path> further;
  };
  const auto by_owner = [&](std::span<const question> list) {
    return grouped_by_rank(team, list, [&](const question& q) { return owners.owner(q.entry); });
  };
  const auto open_questions = [&] {
    std::vector<question> open;
    for (local_index k = 0; k < std::ssize(pointers); ++k) {
      if (pointers[k].to != nowhere) open.push_back({team.rank(), k, pointers[k].to});
    }
    return by_owner(open);
  };

  buffer<question> asked = sparse_all_to_all(team, open_questions()).items;
  for (int reach = 1; reach < team.size(); reach *= 2) {
    const rank_buffers<question> mine = open_questions();
    const rank_buffers<question> theirs =
        grouped_by_rank<question>(team, asked, [](const question& q) { return q.asker; });
    rank_buffers<answer> answers{theirs.offsets, {}};
    std::vector<question> passed_on;
    for (const question& q : theirs.items) {
      const auto [next, path] = at(static_cast<local_index>(q.entry - owners.begin(team.rank())));
      pointer<Path> further{nowhere, path};
      if (next != nowhere) further = {pointers[next].to, join(path, pointers[next].path)};
      answers.items.push_back({q.number, further});
      if (further.to != nowhere) passed_on.push_back({q.asker, q.number, further.to});
    }
    for (const auto& [number, further] : answered(team, mine, answers).items)
      pointers[number] = {further.to, join(pointers[number].path, further.path)};
    const auto writes_to = [&](int r) { return !mine.of(r).empty(); };
    const auto reads_from = [&](int r) { return !theirs.of(r).empty(); };
    asked = all_to_all_among(team, by_owner(passed_on), writes_to, reads_from).items;
  }
}

}  // namespace sparloom::detail
