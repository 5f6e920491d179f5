#pragma once

// Splitting the points into coarse and fine ones, after De Sterck, Yang and Heys (2006).

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/classical/ruge_stueben.hpp>
#include <sparloom/core/detail/hash.hpp>

namespace sparloom::detail {

/// Collective. How many points, on any rank, depend on each owned point.
inline buffer<local_index> count_dependants(const strength_graph& graph) {
  buffer<local_index> near(graph.points.owned(), 0);  // from the same thread's share: no atomics
  buffer<local_index> all(graph.points.size(), 0);
  on_threads(threads_of(graph), [&](int t) {
    const row_range mine = share_of(graph, t);
    for (local_index i = mine.begin; i < mine.end; ++i) {
      for (const local_index j : graph.of(i)) {
        if (j >= mine.begin && j < mine.end) {
          ++near[j];
        } else {
          std::atomic_ref(all[j]).fetch_add(1, std::memory_order_relaxed);
        }
      }
    }
  });
  parallel_for(graph.points.owned(), threads_of(graph), [&](local_index i) { all[i] += near[i]; });
  add_to_owners<local_index>(graph.team, graph.halo, all);
  return all;
}

/// PMIS. It completes a set of coarse points in rounds. A point that depends on a coarse one
/// becomes fine, and one whose measure beats all its undecided neighbours, in either direction,
/// becomes coarse.
///
/// In the end every fine point depends on a coarse one, unless it depends on nothing.
class pmis_rounds {
 public:
  /// Collective. It borrows the graph.
  pmis_rounds(const strength_graph& graph, coarse_marks marks)
      : graph_(graph),
        marks_(std::move(marks)),
        measure_(marks_.size()),
        beaten_(count_dependants(graph)),
        undecided_(threads_of(graph)) {
    on_threads(threads_of(graph), [&](int t) {
      const row_range mine = share_of(graph, t);
      const global_index first = graph.points.first();
      buffer<local_index> open;
      open.reserve(mine.end - mine.begin);
      for (local_index i = mine.begin; i < mine.end; ++i) {
        const local_index dependants = std::exchange(beaten_[i], 0);
        measure_[i] =
            graph.degree[i] > 0 && marks_[i] == 0 ? measure_of(dependants, first + i) : decided;
        if (measure_[i] != decided) open.push_back(i);
      }
      undecided_[t] = std::move(open);
    });
  }

  /// Collective.
  coarse_marks run() && {
    const any_team& team = graph_.team;
    const auto marked = [](local_index mark) { return mark != 0; };
    const auto waiting = [](const buffer<local_index>& some) { return !some.empty(); };
    if (on_any_rank(team, std::ranges::any_of(marks_, marked))) settle_dependants();
    while (on_any_rank(team, std::ranges::any_of(undecided_, waiting))) {
      compare_measures();
      settle([&](local_index i) { return (marks_[i] = 1 - std::min(beaten_[i], 1)) != 0; });
      settle_dependants();
    }
    return std::move(marks_);
  }

 private:
  static constexpr std::uint64_t decided = 0;

  /// The number of dependants, and below it a hash that breaks ties.
  static std::uint64_t measure_of(local_index dependants, global_index point) {
    return (dependants + std::uint64_t{1}) << 32U | hash(point) >> 32U;
  }

  void compare_measures() {
    fetch_ghosts<std::uint64_t>(graph_.team, graph_.halo, measure_);
    std::fill(beaten_.begin() + graph_.points.owned(), beaten_.end(), 0);
    on_threads(threads_of(graph_), [&](int t) {
      const std::uint64_t* const measure = measure_.data();
      local_index* const beaten = beaten_.data();
      for (const local_index i : undecided_[t]) {
        const std::uint64_t mine = measure[i];
        for (const local_index j : graph_.of(i)) {
          if (measure[j] == mine) continue;  // both may win, which is better than neither
          std::atomic_ref(beaten[measure[j] < mine ? j : i]).store(1, std::memory_order_relaxed);
        }
      }
    });
    add_to_owners<local_index>(graph_.team, graph_.halo, beaten_);
  }

  void settle_dependants() {
    fetch_ghosts<local_index>(graph_.team, graph_.halo, marks_);
    settle([&](local_index i) {
      local_index covered = 0;
      for (const local_index j : graph_.of(i)) covered |= marks_[j];
      return covered != 0;
    });
  }

  /// Takes the points for which `now_decided(i)` holds out of the contest.
  template <class Decide>
  void settle(const Decide& now_decided) {
    on_threads(threads_of(graph_), [&](int t) {
      buffer<local_index>& open = undecided_[t];
      std::size_t kept = 0;
      for (const local_index i : open) {
        const std::size_t stays = now_decided(i) ? 0 : 1;
        measure_[i] *= stays;
        beaten_[i] = 0;
        open[kept] = i;
        kept += stays;
      }
      open.resize(kept);
    });
  }

  const strength_graph& graph_;
  coarse_marks marks_;
  buffer<std::uint64_t> measure_;
  buffer<local_index> beaten_;
  std::vector<buffer<local_index>> undecided_;  // by thread
};

template <class Deferred>
coarse_marks split_points(const strength_graph& graph, bool first_pass) {
  coarse_marks marks(graph.size(), 0);
  if (first_pass)
    on_threads(threads_of(graph),
               [&](int t) { mark_ruge_stueben(graph, share_of(graph, t), marks); });
  return pmis_rounds(graph, std::move(marks)).run();
}

}  // namespace sparloom::detail
