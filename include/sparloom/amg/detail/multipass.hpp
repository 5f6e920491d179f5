#pragma once

// Stüben's direct interpolation, and its repetition for points further from the coarse ones.

#include <numeric>
#include <string_view>
#include <utility>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/interpolation.hpp>

namespace sparloom {
namespace detail {

/// Collective. Fills the empty rows of `p` from the strong neighbours whose rows are filled. These
/// stand in for all entries of their sign, and entries of the diagonal's sign are lumped on it, so
/// neither denominator can cancel.
template <Scalar T>
local_matrix<T> one_more_pass(const cf_splitting<T>& split, local_matrix<T> p, int truncation) {
  using real = real_t<T>;
  const level<T>& fine = split.fine;
  const strength<T>& links = split.links;
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.ghosts, p);
  const auto filled = [&](local_index i) {
    return p.entries.offsets[i + 1] > p.entries.offsets[i];
  };
  const auto terms = [&, truncate = truncator<T>(p.cols, truncation)](
                         local_index i, sparse_accumulator<T>& row) mutable {
    if (filled(i)) return p.entries.for_row(i, [&](local_index j, T w) { row.add(j, w); });
    T used{};
    links.for_strong(i, [&](local_index k, T a_ik) {
      used += static_cast<real>(filled(k)) * a_ik;
      p.entries.for_row(k, [&](local_index j, T w) { row.add(j, times(a_ik, w)); });
    });
    if (used == T{}) return;
    T opposite{};
    T lumped{};
    fine.a.entries.for_row(i, [&](local_index k, T a_ik) {
      if (links.coupled(k)) (links.weight(i, a_ik) > 0 ? opposite : lumped) += a_ik;
    });
    const T factor = -(opposite / used) / (lumped == T{} ? -opposite : lumped);
    for (const local_index j : row.columns()) row[j] = times(factor, row[j]);
    truncate(row);
  };
  return fine.rows_by(p.cols, column_order::sorted, terms);
}

/// Collective. Interpolates to the points within `passes` strong connections of a coarse one.
template <Scalar T>
setup_matrix<T> multipass(const cf_splitting<T>& split, int passes, int truncation) {
  const auto& [coarse, number] = split.points;
  local_matrix<T> p = piecewise_constant<T>(split.fine.a.rows, {coarse.owners, coarse.rank},
                                            std::span(number).first(split.fine.size()));
  for (int pass = 0; pass < passes; ++pass) p = one_more_pass(split, std::move(p), truncation);
  drop_unused_ghosts(p);
  return with_same_layout(split.matrix(), std::move(p));
}

}  // namespace detail

template <Scalar T>
setup_matrix<T> direct::interpolate(const split_level<T>& level, int truncation) {
  return detail::multipass(detail::cf_splitting<T>::of(level), 1, truncation);
}

}  // namespace sparloom
