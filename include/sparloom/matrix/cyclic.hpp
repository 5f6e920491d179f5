#pragma once

// Dense matrices in ScaLAPACK's two-dimensional block-cyclic layout.

#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/matrix/detail/dense/grid_layout.hpp>
#include <sparloom/partition/partitioner.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {

/// One dimension of a matrix, dealt in blocks to the rows or the columns of a process grid,
/// starting with the first. Its functions are local.
struct cyclic_axis {
  global_index size = 0;
  global_index block = 64;
  int ranks = 1;  ///< the rows or columns of the grid

  /// The grid row or column that holds index `i`: ScaLAPACK's INDXG2P.
  [[nodiscard]] int holder(global_index i) const { return static_cast<int>(i / block % ranks); }
  /// Where index `i` is on its holder: INDXG2L.
  [[nodiscard]] global_index local(global_index i) const {
    return i / block / ranks * block + i % block;
  }
  /// The index that is at `position` on `holder`: INDXL2G.
  [[nodiscard]] global_index global(int holder, global_index position) const {
    return (position / block * ranks + holder) * block + position % block;
  }
  /// How many indices `holder` has: NUMROC.
  [[nodiscard]] global_index count(int holder) const {
    const global_index whole = size / block;
    const global_index ragged = holder == whole % ranks ? size % block : 0;
    return (whole / ranks + (holder < whole % ranks ? 1 : 0)) * block + ragged;
  }

  bool operator==(const cyclic_axis&) const = default;
};

/// Where the entries of a dense matrix live. Ranks fill the grid row by row, as BLACS does for the
/// order "Row". Its functions are local.
struct cyclic_layout {
  cyclic_axis rows;
  cyclic_axis cols;

  [[nodiscard]] process_grid grid() const { return {rows.ranks, cols.ranks}; }
  [[nodiscard]] global_index local_rows(int rank) const { return rows.count(rank / cols.ranks); }
  [[nodiscard]] global_index local_cols(int rank) const { return cols.count(rank % cols.ranks); }
  [[nodiscard]] global_index global_row(int rank, global_index i) const {
    return rows.global(rank / cols.ranks, i);
  }
  [[nodiscard]] global_index global_column(int rank, global_index j) const {
    return cols.global(rank % cols.ranks, j);
  }
};

/// A rank's part of a dense matrix in the caller's own column-major array, which is borrowed. Its
/// local entry (i, j) is `values[i + j * stride]`. `T` is const for a matrix that is only read.
template <class T>
requires Scalar<std::remove_const_t<T>>
struct cyclic_view {
  cyclic_layout layout;
  std::span<T> values;
  global_index stride = 0;  ///< ScaLAPACK's LLD; 0 stands for the number of local rows
};

namespace detail {

/// Collective. Refuses a layout that is impossible, or not the same on all ranks.
inline void check_layout(const any_team& team, const cyclic_layout& layout, std::string_view name) {
  const auto& [rows, cols] = layout;
  const std::vector<cyclic_layout> all = gather_each(team, layout);
  if (rows != all.front().rows || cols != all.front().cols) {
    fail("the layout of ", name, " on rank ", team.rank(), " differs from that on rank 0");
  }
  sync_errors(team);
  if (rows.size < 0 || cols.size < 0) fail(name, " cannot be ", rows.size, " x ", cols.size);
  if (rows.block < 1 || cols.block < 1) {
    fail("the blocks of ", name, ", ", rows.block, " x ", cols.block, ", are empty");
  }
  if (fitted(layout.grid(), team.size()) != layout.grid()) fail("the grid of ", name, " is 0 x 0");
  narrow<local_index>(layout.local_rows(0), "the number of a dense matrix's rows on one rank");
  narrow<local_index>(layout.local_cols(0), "the number of a dense matrix's columns on one rank");
}

/// Collective. `a` with its stride spelled out and without values beyond its last entry.
template <class T>
cyclic_view<T> checked(const any_team& team, cyclic_view<T> a, std::string_view name) {
  check_layout(team, a.layout, name);
  const global_index rows = a.layout.local_rows(team.rank());
  const global_index cols = a.layout.local_cols(team.rank());
  if (a.stride == 0) a.stride = rows;
  if (narrow<local_index>(a.stride, "the stride of a dense matrix") < rows) {
    fail("the stride of ", name, " on rank ", team.rank(), " is ", a.stride, ", below its ", rows,
         " local rows");
  }
  const global_index needed = rows == 0 || cols == 0 ? 0 : (cols - 1) * a.stride + rows;
  if (std::ssize(a.values) < needed) {
    fail(name, " has ", a.values.size(), " values on rank ", team.rank(), ", but its ", rows, " x ",
         cols, " local entries need ", needed);
  }
  return {a.layout, a.values.first(needed), a.stride};
}

inline grid_layout on_grid(const cyclic_layout& layout) {
  const auto& [rows, cols] = layout;
  return {grid_axis::cyclic(rows.size, rows.block, rows.ranks),
          grid_axis::cyclic(cols.size, cols.block, cols.ranks)};
}

template <class T>
grid_view<T> on_grid(const cyclic_view<T>& a) {
  return {on_grid(a.layout), a.values.data(), a.stride};
}

}  // namespace detail

/// This rank's column-major array, in `layout`, of the matrix whose rows the ranks give in order.
///
/// Collective. Throws `error` for a bad layout, or one of another size. Borrows nothing.
template <Scalar T>
std::vector<T> to_cyclic(const any_team& team, const dense_rows<T>& a,
                         const cyclic_layout& layout) {
  return detail::agree(team, [&] {
    detail::check_layout(team, layout, "the matrix");
    const int rank = team.rank();
    const auto owners =
        ownership::from_counts(team, detail::whole_rows_in(std::ssize(a.values), a.cols, rank));
    if (a.cols != layout.cols.size || (a.cols > 0 && owners.size() != layout.rows.size)) {
      detail::fail("the matrix is ", owners.size(), " x ", a.cols, ", but the layout is for ",
                   layout.rows.size, " x ", layout.cols.size);
    }
    return detail::to_grid(team, a, owners, detail::on_grid(layout));
  });
}

/// The rows of `a` that `owners` gives to this rank.
///
/// Collective. Throws `error` for a bad view, or owners of another size. Borrows nothing.
template <Scalar T>
dense_rows<T> from_cyclic(const any_team& team, cyclic_view<const T> a, const ownership& owners) {
  return detail::agree(team, [&] {
    a = detail::checked(team, a, "the matrix");
    detail::require_shared(team, owners, "the rows");
    if (owners.size() != a.layout.rows.size) {
      detail::fail("the matrix has ", a.layout.rows.size, " rows, not ", owners.size());
    }
    return detail::from_grid(team, detail::on_grid(a), owners);
  });
}

}  // namespace sparloom
