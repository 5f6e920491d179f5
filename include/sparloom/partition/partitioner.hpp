#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <sparloom/comm/routing.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom {

/// Ranks in `rows` × `cols`, numbered row by row. With zeros, the library takes the grid nearest a
/// square that has at least as many rows as columns.
struct process_grid {
  int rows = 0;
  int cols = 0;

  bool operator==(const process_grid&) const = default;
};

/// The rows of `grid`, with direct messages and each owner as its own relay. Local.
inline grid_lines grid_rows(process_grid grid) {
  grid_lines lines;
  for (int rank = 0; rank < grid.rows * grid.cols; ++rank) {
    lines.line_of.push_back(rank / grid.cols);
    lines.relay.push_back(rank);
  }
  return lines;
}

/// The same for the columns of `grid`.
inline grid_lines grid_columns(process_grid grid) {
  grid_lines lines = grid_rows(grid);
  for (int rank = 0; rank < grid.rows * grid.cols; ++rank) lines.line_of[rank] = rank % grid.cols;
  return lines;
}

/// `lines` with recursive doubling for an expand, or recursive halving for a fold: log₂ n messages
/// along a line of n ranks instead of n − 1. Other lengths go by their prime factors. Local.
inline grid_lines recursively(grid_lines lines) {
  lines.recursive = true;
  return lines;
}

/// Where the entries of one matrix live.
struct placement {
  /// The rank that holds entry (i, j). If empty, each row stays with its owner.
  std::function<int(global_index i, global_index j)> holder{};
  process_grid grid{};  ///< for reports, and for `gemm`

  /// The lines along which x is expanded and y is folded. Without them, messages go directly to and
  /// from the owners. The product is right with any lines; they pay if each owner's piece is used
  /// only in the line of its relay.
  std::optional<grid_lines> expand{};
  std::optional<grid_lines> fold{};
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

/// Refuses `lines` that are not of one length, or whose relays are no permutation of the `ranks`.
inline void check_lines(const grid_lines& lines, int ranks) {
  if (std::ssize(lines.line_of) != ranks || std::ssize(lines.relay) != ranks) {
    fail("the partitioner's grid lines list ", lines.line_of.size(), " ranks and ",
         lines.relay.size(), " relays, not ", ranks);
  }
  std::vector<int> length(ranks);
  std::vector<int> relayed(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const int line = lines.line_of[rank];
    const int relay = lines.relay[rank];
    if (line < 0 || line >= ranks) fail("the partitioner puts rank ", rank, " in line ", line);
    if (relay < 0 || relay >= ranks || ++relayed[relay] > 1) {
      fail("the partitioner's relays are no permutation: that of rank ", rank, " is ", relay);
    }
    ++length[line];
  }
  for (const int line : lines.line_of) {
    if (length[line] == length[0]) continue;
    fail("the partitioner's line ", line, " has ", length[line], " ranks, but line 0 has ",
         length[0]);
  }
}

/// A number by which ranks can compare their `lines`.
inline std::uint64_t digest_of(const std::optional<grid_lines>& lines) {
  if (!lines) return 0;
  std::uint64_t digest = lines->recursive ? 2 : 1;
  for (const int line : lines->line_of) digest = hash(digest) + line;
  for (const int relay : lines->relay) digest = hash(digest) + relay;
  return digest;
}

}  // namespace detail
}  // namespace sparloom
