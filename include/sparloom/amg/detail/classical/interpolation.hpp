#pragma once

// What the interpolations of classical AMG have in common.

#include <sparloom/amg/detail/classical/strength_graph.hpp>
#include <sparloom/amg/detail/setup/strength.hpp>
#include <sparloom/amg/detail/setup/truncation.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>

namespace sparloom::detail {

/// The `split_level` that `classical` makes. Everything is borrowed.
template <Scalar T>
struct cf_splitting final : split_level<T> {
  cf_splitting(const level<T>& on, const strength<T>& strong, const coarse_points& chosen)
      : fine(on), links(strong), points(chosen) {}

  static const cf_splitting& of(const split_level<T>& split) {
    if (split.own() == nullptr)
      fail("the library's interpolations need the split_level that `classical` gives");
    return *split.own();
  }

  [[nodiscard]] const cf_splitting* own() const override { return this; }
  [[nodiscard]] const setup_matrix<T>& matrix() const override { return fine.matrix; }
  [[nodiscard]] bool strong(local_index i, T value) const override {
    return links.strong(i, value);
  }
  [[nodiscard]] global_index coarse_column(local_index j) const override {
    return points.contains(j) ? points.coarse.global(points.number[j]) : -1;
  }
  [[nodiscard]] const ownership& coarse_owners() const override { return points.coarse.owners; }

  const level<T>& fine;
  const strength<T>& links;
  const coarse_points& points;
};

/// Collective. For the owned rows and then the ghosts: a coarse point's row is 1 in its own column,
/// and a fine point's has its entries for coarse points, if their sign is opposite to the diagonal.
template <Scalar T>
local_matrix<T> links_to_coarse(const cf_splitting<T>& split) {
  const level<T>& fine = split.fine;
  const local_index* const number = split.points.number.data();
  const auto terms = [&](local_index i, sparse_accumulator<T>& row) {
    if (split.points.contains(i)) return row.add(number[i], T{1});
    fine.a.entries.for_row(i, [&](local_index j, T value) {
      if (split.points.contains(j) && split.links.weight(i, value) > 0) row.add(number[j], value);
    });
  };
  local_matrix<T> reach = fine.rows_by(split.points.coarse, column_order::any, terms);
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.ghosts, reach);
  return reach;
}

}  // namespace sparloom::detail
