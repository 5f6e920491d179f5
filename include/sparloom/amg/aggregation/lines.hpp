#pragma once

// Line aggregation. Anisotropy leaves the strong connections in lines, which aggregation cuts into
// threes. A rank must take up a line where the rank before it stopped: aggregates of four or five
// along their border would cost 50% more iterations.

#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/setup/strength.hpp>

namespace sparloom::detail {

/// A row is on a line if it has at most two mutually strong neighbours, of which at most one
/// comes before it in the global order. This finds how far along its line each such row is, if
/// most links between ranks are those of lines. Otherwise it holds no row.
class lines {
 public:
  /// Collective. `halo` brings the ghosts of `cols`.
  template <Scalar T>
  lines(const any_team& team, const index_map& cols, const route& halo, const strength<T>& links) {
    global_index majority = 0;
    for (local_index i = 0; i < cols.owned() && !cols.ghosts.empty(); ++i) {
      if (links.crosses_ranks(i)) majority += neighbours_of(i, cols, links).on_line() ? 1 : -1;
    }
    if (sum_all(team, majority) <= 0) return;
    empty_ = false;

    const buffer<offset> offsets = offsets_within_rank(cols, links);
    const std::vector<stretch> ghosts = follow_to_starts(team, cols, offsets);
    position_.resize(cols.size());
    parallel_for(cols.owned(), team.threads(), [&](local_index i) {
      const auto [ghost, steps] = offsets[i];
      position_[i] = steps == none ? none : (steps + (ghost == none ? 0 : ghosts[ghost].steps)) % 3;
    });
    fetch_ghosts<local_index>(team, halo, position_);
  }

  /// The same on every rank.
  [[nodiscard]] bool empty() const { return empty_; }

  /// For a row or a ghost.
  [[nodiscard]] bool holds(local_index i) const {
    return !position_.empty() && position_[i] != none;
  }
  [[nodiscard]] bool has_root_at(local_index i) const { return holds(i) && position_[i] == 0; }

 private:
  static constexpr local_index none = -1;

  struct neighbours {
    int before = 0;
    int after = 0;
    local_index previous = none;

    [[nodiscard]] bool on_line() const { return before <= 1 && before + after <= 2; }
  };

  /// The distance along the line from the ghost where it enters this rank, or from its first row.
  /// A row that is on no line has the distance −1.
  struct offset {
    local_index ghost;
    local_index steps;
  };

  /// The same for a ghost, and a row of any rank.
  struct stretch {
    local_index ghost;
    global_index from;
    global_index steps;
  };

  /// A `stretch` that the rank `asker` wants continued.
  struct question {
    int asker;
    local_index ghost;
    global_index from;
  };

  template <Scalar T>
  static neighbours neighbours_of(local_index i, const index_map& cols, const strength<T>& links) {
    neighbours found;
    links.for_symmetric_strong(i, [&, owned = cols.owned()](local_index j) {
      const bool before = j < owned ? j < i : cols.global(j) < cols.first();
      ++(before ? found.before : found.after);
      if (before) found.previous = j;
    });
    return found;
  }

  template <Scalar T>
  static buffer<offset> offsets_within_rank(const index_map& cols, const strength<T>& links) {
    const local_index owned = cols.owned();
    buffer<offset> offsets(owned);
    for (local_index i = 0; i < owned; ++i) {
      const neighbours near = neighbours_of(i, cols, links);
      if (!near.on_line() || near.previous == none) {
        offsets[i] = {none, near.on_line() ? 0 : none};
      } else if (near.previous >= owned) {
        offsets[i] = {near.previous - owned, 1};
      } else {
        offsets[i] = {offsets[near.previous].ghost, offsets[near.previous].steps + 1};
      }
    }
    return offsets;
  }

  /// Collective. Pointer jumping: in each round the owner of `from` tells how far it has got, so a
  /// stretch doubles. It passes the question on to the rank that it asks itself, which therefore
  /// expects its message: only the first round needs a handshake.
  static std::vector<stretch> follow_to_starts(const any_team& team, const index_map& cols,
                                               const buffer<offset>& offsets) {
    std::vector<stretch> known;
    std::vector<question> open;
    for (local_index g = 0; const global_index row : cols.ghosts) {
      if (row < cols.first()) open.push_back({team.rank(), g, row});
      known.push_back({g++, row, 0});
    }
    const auto by_owner = [&](std::span<const question> list) {
      return grouped_by_rank(team, list,
                             [&](const question& q) { return cols.owners.owner(q.from); });
    };
    buffer<question> asked = sparse_all_to_all(team, by_owner(open)).items;
    for (int reach = 1; reach < team.size(); reach *= 2) {
      const rank_buffers<question> mine = by_owner(std::exchange(open, {}));
      const rank_buffers<question> theirs =
          grouped_by_rank<question>(team, asked, [](const question& q) { return q.asker; });
      rank_buffers<stretch> answers{theirs.offsets, {}};
      std::vector<question> passed_on;
      for (const question& q : theirs.items) {
        const auto [ghost, steps] = offsets[q.from - cols.first()];
        const stretch earlier = ghost == none ? stretch{none, none, 0} : known[ghost];
        answers.items.push_back({q.ghost, earlier.from, steps + earlier.steps});
        if (earlier.from != none) passed_on.push_back({q.asker, q.ghost, earlier.from});
      }
      for (const stretch& s : answered(team, mine, answers).items) {
        known[s.ghost] = {s.ghost, s.from, known[s.ghost].steps + s.steps};
        if (s.from != none) open.push_back({team.rank(), s.ghost, s.from});
      }
      const auto writes_to = [&](int r) { return !mine.of(r).empty(); };
      const auto reads_from = [&](int r) { return !theirs.of(r).empty(); };
      asked = all_to_all_among(team, by_owner(passed_on), writes_to, reads_from).items;
    }
    return known;
  }

  bool empty_ = true;
  buffer<local_index> position_;  // of rows, then of ghosts: the steps from the start, modulo 3
};

}  // namespace sparloom::detail
