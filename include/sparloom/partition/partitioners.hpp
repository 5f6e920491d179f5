#pragma once

// The partitioners of the named compositions. o(i) is the owner of vector entry i, and the grid is
// R × C.

#include <sparloom/partition/partitioner.hpp>

namespace sparloom::partition {

/// Entry (i, j) lives at o(i): the block row algorithm, BRA.
struct block_rows {
  [[nodiscard]] static placement place(const ownership& rows, const ownership& /*cols*/) {
    const process_grid grid{rows.ranks(), 1};
    return {.grid = grid, .expand = grid_columns(grid)};
  }
};

/// Entry (i, j) lives at (o(i) / C, o(j) % C), in the grid row of y's owner and the grid column of
/// x's owner. It needs no transpose, and stays balanced on banded matrices.
struct block_aligned {
  process_grid grid{};

  [[nodiscard]] placement place(const ownership& rows, const ownership& cols) const {
    const process_grid g = detail::fitted(grid, rows.ranks());
    const auto holder = [rows, cols, g](global_index i, global_index j) {
      return rows.owner(i) / g.cols * g.cols + cols.owner(j) % g.cols;
    };
    return {holder, g, grid_columns(g), grid_rows(g)};
  }
};

/// Entry (i, j) lives at o(j): the block column algorithm, BCA.
struct block_columns {
  [[nodiscard]] static placement place(const ownership& rows, const ownership& cols) {
    return block_aligned{{1, rows.ranks()}}.place(rows, cols);
  }
};

/// Entry (i, j) lives at (o(i) / C, o(j) / R): the block-block algorithm, BBA, of Berry, Grassl and
/// Krishna. The transpose takes piece k of x to (k % R, k / R), recursive doubling spreads it along
/// that grid column, and recursive halving folds y along the grid rows. It suits matrices whose
/// entries are spread evenly; a banded matrix lands on the ranks near the grid's diagonal.
struct block_block {
  process_grid grid{};

  [[nodiscard]] placement place(const ownership& rows, const ownership& cols) const {
    const process_grid g = detail::fitted(grid, rows.ranks());
    const auto holder = [rows, cols, g](global_index i, global_index j) {
      return rows.owner(i) / g.cols * g.cols + cols.owner(j) / g.rows;
    };
    grid_lines expand = recursively(grid_columns(g));
    for (int k = 0; k < rows.ranks(); ++k) expand.relay[k] = k % g.rows * g.cols + k / g.rows;
    return {holder, g, expand, recursively(grid_rows(g))};
  }
};

/// Entry (i, j) lives at (i / row_block % R, j / column_block % C), as in ScaLAPACK and SUMMA.
struct block_cyclic {
  process_grid grid{};
  global_index row_block = 64;
  global_index column_block = 64;

  [[nodiscard]] placement place(const ownership& rows, const ownership& /*cols*/) const {
    if (row_block < 1 || column_block < 1) {
      detail::fail("blocks of ", row_block, " x ", column_block, " are empty");
    }
    const process_grid g = detail::fitted(grid, rows.ranks());
    const auto holder = [g, mb = row_block, nb = column_block](global_index i, global_index j) {
      return static_cast<int>(i / mb % g.rows * g.cols + j / nb % g.cols);
    };
    return {holder, g};
  }
};

}  // namespace sparloom::partition
