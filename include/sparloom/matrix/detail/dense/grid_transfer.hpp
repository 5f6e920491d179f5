#pragma once

// Dense matrices between their row-distributed form and a process grid.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/matrix/detail/dense/grid_layout.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom::detail {

/// A rank's column-major part of a matrix on a grid. Its values are borrowed.
template <class T>
struct grid_view {
  grid_layout layout;
  T* values;
  global_index stride;
};

/// Calls `f(position, length, holder)` for each run of entries with one holder in the rows that
/// `rank` owns. The position is among their row-major values.
template <class F>
void for_each_run(const grid_layout& layout, const ownership& owners, int rank, const F& f) {
  const auto& [rows, cols] = layout;
  for (global_index i = 0; cols.size() > 0 && i < owners.count(rank); ++i) {
    const int first = rows.holder(owners.begin(rank) + i) * cols.holders();
    for (global_index j = 0; j < cols.size();) {
      const global_index length = cols.rest_of_run(j);
      f(i * cols.size() + j, length, first + cols.holder(j));
      j += length;
    }
  }
}

/// Collective. This rank's column-major array in `layout` of `a`, whose rows have these `owners`.
template <Scalar T>
std::vector<T> to_grid(const any_team& team, const dense_rows<T>& a, const ownership& owners,
                       const grid_layout& layout) {
  const int rank = team.rank();
  rank_buffers<T> moving{std::vector<std::int64_t>(team.size() + 1, 0), buffer<T>(a.values.size())};
  for_each_run(layout, owners, rank, [&](global_index /*at*/, global_index length, int to) {
    moving.offsets[to + 1] += length;
  });
  std::partial_sum(moving.offsets.begin(), moving.offsets.end(), moving.offsets.begin());
  std::vector<std::int64_t> next = moving.offsets;
  for_each_run(layout, owners, rank, [&](global_index at, global_index length, int to) {
    std::copy_n(&a.values[at], length, &moving.items[next[to]]);
    next[to] += length;
  });
  moving = sparse_all_to_all(team, moving);

  const global_index rows = layout.local_rows(rank);
  const global_index cols = layout.local_cols(rank);
  std::vector<T> by_columns(moving.items.size());
  for (global_index i = 0; i < rows; ++i) {
    for (global_index j = 0; j < cols; ++j) by_columns[i + j * rows] = moving.items[i * cols + j];
  }
  return by_columns;
}

/// Collective. The rows of `a` that `owners` gives to this rank.
template <Scalar T>
dense_rows<T> from_grid(const any_team& team, const grid_view<const T>& a,
                        const ownership& owners) {
  const int rank = team.rank();
  const global_index rows = a.layout.local_rows(rank);
  const global_index cols = a.layout.local_cols(rank);
  rank_buffers<T> moving{std::vector<std::int64_t>(team.size() + 1, 0), buffer<T>(rows * cols)};
  for (global_index i = 0; i < rows; ++i) {
    const global_index row = a.layout.rows.global(rank / a.layout.cols.holders(), i);
    moving.offsets[owners.owner(row) + 1] += cols;
    for (global_index j = 0; j < cols; ++j) moving.items[i * cols + j] = a.values[i + j * a.stride];
  }
  std::partial_sum(moving.offsets.begin(), moving.offsets.end(), moving.offsets.begin());
  moving = sparse_all_to_all(team, moving);

  dense_rows<T> out{narrow<local_index>(a.layout.cols.size(), "the length of a dense row"),
                    std::vector<T>(moving.items.size())};
  for_each_run(a.layout, owners, rank, [&](global_index at, global_index length, int from) {
    std::copy_n(&moving.items[moving.offsets[from]], length, &out.values[at]);
    moving.offsets[from] += length;
  });
  return out;
}

}  // namespace sparloom::detail
