#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <vector>

#include <sparloom/partition/ownership.hpp>

namespace sparloom {

/// Ranks in `rows` × `cols`, numbered row by row. With zeros, the library takes the grid nearest a
/// square that has at least as many rows as columns.
struct process_grid {
  int rows = 0;
  int cols = 0;

  bool operator==(const process_grid&) const = default;
};

namespace detail {

/// Lines of equally many ranks, such as the columns of a grid. Each owner's piece of a vector is
/// used in one line only, which it enters through a gate.
struct grid_lines {
  std::vector<int> line_of;  ///< by rank
  std::vector<int> gate;     ///< by owner
  bool recursive = false;    ///< whether pieces spread by doubling, rather than directly
};

}  // namespace detail

/// Where the entries of one matrix live.
struct placement {
  /// The rank that holds entry (i, j). If empty, each row stays with its owner.
  std::function<int(global_index i, global_index j)> holder{};
  process_grid grid{};  ///< for reports

  /// The library's partitioners say here how x spreads and how partial sums of y gather. Without
  /// them, owners exchange directly what the entries touch, which is right for any `holder`.
  std::optional<detail::grid_lines> expand{};
  std::optional<detail::grid_lines> fold{};
};

/// Decides which rank holds each entry, given who owns y (`rows`) and x (`cols`). `place` is local,
/// gives the same answer on every rank, borrows nothing, and throws `error` for a bad parameter.
template <class P>
concept Partitioner = requires(const P& p, const ownership& rows, const ownership& cols) {
  { p.place(rows, cols) } -> std::same_as<placement>;
};

namespace detail {

/// `holder(i, j)`, which must be one of the `ranks`.
template <class Holder>
int checked_holder(const Holder& holder, global_index i, global_index j, int ranks) {
  const int rank = holder(i, j);
  if (rank < 0 || rank >= ranks) {
    fail("the partitioner puts entry (", i, ", ", j, ") on rank ", rank, " of ", ranks);
  }
  return rank;
}

/// `grid`, or the automatic one, for this many ranks.
inline process_grid fitted(process_grid grid, int ranks) {
  if (grid == process_grid{}) {
    for (int cols = 1; cols <= ranks / cols; ++cols) {
      if (ranks % cols == 0) grid = {ranks / cols, cols};
    }
  }
  if (grid.rows < 1 || grid.cols < 1 || std::int64_t{grid.rows} * grid.cols != ranks) {
    fail("a process grid of ", grid.rows, " x ", grid.cols, " does not fit ", ranks,
         ranks == 1 ? " rank" : " ranks", "; its rows times its columns must equal that");
  }
  return grid;
}

/// The rows of `grid`, with each owner as its own gate.
inline grid_lines rows_of(process_grid grid) {
  grid_lines lines;
  for (int rank = 0; rank < grid.rows * grid.cols; ++rank) {
    lines.line_of.push_back(rank / grid.cols);
    lines.gate.push_back(rank);
  }
  return lines;
}

/// The columns of `grid`, with each owner as its own gate.
inline grid_lines columns_of(process_grid grid) {
  grid_lines lines = rows_of(grid);
  for (int rank = 0; rank < grid.rows * grid.cols; ++rank) lines.line_of[rank] = rank % grid.cols;
  return lines;
}

}  // namespace detail
}  // namespace sparloom
