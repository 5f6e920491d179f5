#pragma once

// Line aggregation. Anisotropy leaves the strong connections in lines, which aggregation cuts into
// threes. A rank must take up a line where the rank before it stopped: aggregates of four or five
// along their border would cost 50% more iterations.

#include <functional>
#include <vector>

#include <sparloom/amg/detail/aggregation/strong_graph.hpp>
#include <sparloom/partition/detail/pointer_jumping.hpp>

namespace sparloom::detail {

/// A row is on a line if it has at most two mutually strong neighbours, of which at most one
/// comes before it in the global order. This finds how far along its line each such row is, if
/// most links between ranks are those of lines. Otherwise it holds no row.
class lines {
 public:
  /// Collective. `halo` brings the ghosts of `cols`.
  lines(const any_team& team, const index_map& cols, const route& halo, const strong_graph& links) {
    global_index majority = 0;
    for (local_index i = 0; i < cols.owned() && !cols.ghosts.empty(); ++i) {
      if (links.crosses_ranks(i)) majority += neighbours_of(i, cols, links).on_line() ? 1 : -1;
    }
    if (sum_all(team, majority) <= 0) return;
    empty_ = false;

    const buffer<offset> offsets = offsets_within_rank(cols, links);
    std::vector<pointer<global_index>> ghosts;  // their distances from the starts of their lines
    ghosts.reserve(cols.ghosts.size());
    for (const global_index row : cols.ghosts)
      ghosts.push_back({row < cols.first() ? row : none, 0});
    jump_pointers(
        team, cols.owners, ghosts, [&](local_index i) { return offsets[i]; }, std::plus{});
    position_.resize(cols.size());
    parallel_for(cols.owned(), team.threads(), [&](local_index i) {
      const auto [ghost, steps] = offsets[i];
      position_[i] = steps == none ? none : (steps + (ghost == none ? 0 : ghosts[ghost].path)) % 3;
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
  static constexpr local_index none = nowhere;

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

  static neighbours neighbours_of(local_index i, const index_map& cols, const strong_graph& links) {
    neighbours found;
    if (links.of(i).size() > 2) return {.after = 3};
    for (const local_index j : links.of(i)) {
      const bool before = j < cols.owned() ? j < i : cols.global(j) < cols.first();
      ++(before ? found.before : found.after);
      if (before) found.previous = j;
    }
    return found;
  }

  static buffer<offset> offsets_within_rank(const index_map& cols, const strong_graph& links) {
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

  bool empty_ = true;
  buffer<local_index> position_;  // of rows, then of ghosts: the steps from the start, modulo 3
};

}  // namespace sparloom::detail
