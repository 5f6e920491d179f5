#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include <sparloom/amg/nodes.hpp>
#include <sparloom/amg/tentative.hpp>

namespace sparloom {
namespace detail {

/// Drops the weights of a row that are small beside its largest, and scales up the rest so that
/// constants are interpolated as before.
template <Scalar T>
void drop_small_weights(row_sum<T>& row, real_t<T> fraction) {
  const std::span<local_index> columns = row.columns();
  real_t<T> largest = 0;
  for (const local_index j : columns) largest = std::max(largest, std::abs(row[j]));
  T all{};
  T kept{};
  std::size_t count = 0;
  for (local_index& j : columns) {
    all += row[j];
    if (std::abs(row[j]) < fraction * largest) continue;
    kept += row[j];
    std::swap(j, columns[count++]);
  }
  if (count == columns.size() || std::abs(kept) < largest / 2) return;
  row.truncate(count);
  for (const local_index j : row.columns()) row[j] *= all / kept;
}

/// Collective. (I − ω D⁻¹A) T for the constant vector. Weak entries of A are lumped on the
/// diagonal first, which keeps P sparse and keeps it from reaching across a weak direction.
template <Scalar T>
block<T> smoothed_along_strong(const level<T>& fine, const strength<T>& links, block<T> t) {
  using real = real_t<T>;
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.others, t);
  const real w1 = 1.4, w2 = 0.667, drop = 0.0;
  const auto whole_weight = static_cast<real>(w1 / fine.radius);
  const auto terms = [&](local_index i, row_sum<T>& row) {
    if (t.entries.offsets[i] == t.entries.offsets[i + 1]) return;
    T lumped{};
    real strong = 0;
    fine.a.entries.for_row(i, [&](local_index, T value) {
      const bool is_strong = links.strong(i, value);
      lumped += is_strong ? T{} : value;
      strong += is_strong ? std::abs(value) : 0;
    });
    const real diagonal = std::abs(fine.facts.diagonal[i]);
    const bool nearly_whole = strong >= real{0.9F} * (fine.facts.absolute_sum[i] - diagonal);
    const real weight = nearly_whole ? whole_weight : w2;
    const T step =
        -weight * diagonal / (fine.facts.diagonal[i] * std::max(std::abs(lumped), strong));
    t.entries.for_row(i, [&](local_index c, T) { row.add(c, T{1} + times(step, lumped)); });
    links.for_strong(i, [&](local_index j, T value) {
      t.entries.for_row(j, [&](local_index c, T) { row.add(c, times(step, value)); });
    });
    if (drop > 0) drop_small_weights(row, drop);
  };
  return {fine.a.rows, t.cols,
          build_rows<T>(fine.a.entries.offsets, t.cols.size(), fine.team().threads(),
                        column_order::rising, terms)};
}

/// Collective. (I − ω D⁻¹A) T with all of A, since lumping would spoil any mode but the constant.
template <Scalar T>
block<T> smoothed(const level<T>& fine, block<T> t) {
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.others, t);
  const auto weight = static_cast<real_t<T>>(1.4 / fine.radius);
  const auto terms = [&](local_index i, row_sum<T>& row) {
    if (t.entries.offsets[i] == t.entries.offsets[i + 1]) return;
    const T step = -weight / fine.facts.diagonal[i];
    t.entries.for_row(i, [&](local_index c, T q) { row.add(c, q); });
    fine.a.entries.for_row(i, [&](local_index j, T value) {
      t.entries.for_row(
          j, [&, a = times(step, value)](local_index c, T q) { row.add(c, times(a, q)); });
    });
  };
  return {fine.a.rows, t.cols,
          build_rows<T>(fine.a.entries.offsets, t.cols.size(), fine.team().threads(),
                        column_order::rising, terms)};
}

}  // namespace detail

/// Smoothed aggregation, after Vaněk, Mandel and Brezina.
struct aggregation {
  double strength = 0.1;

  template <Scalar T>
  [[nodiscard]] detail::prolongation<T> coarsen(const detail::level<T>& fine,
                                                detail::thrift care) const {
    const any_team& team = fine.team();
    const double theta = fine.depth == 0 ? strength : strength;
    const detail::strength<T> links(team, fine.a, fine.halo, fine.facts, theta);
    const detail::local_aggregates groups(
        fine.shape.block_size > 1 ? detail::aggregate_nodes(fine, theta)
                                  : detail::aggregator<T>(team, fine.a, fine.halo, links).run(),
        team.rank(), team.threads());
    const bool constant = fine.shape.modes.cols == 0;
    detail::prolongation<T> made = constant ? detail::piecewise_constant<T>(fine.a.rows, groups)
                                            : detail::piecewise_orthonormal(fine, groups);
    if (care == detail::thrift::usual) {
      made.p = constant ? detail::smoothed_along_strong(fine, links, std::move(made.p))
                        : detail::smoothed(fine, std::move(made.p));
    }
    detail::drop_unused_ghosts(made.p);
    return made;
  }

  [[nodiscard]] std::string describe() const {
    return detail::text("smoothed aggregation, strength ", strength);
  }
};

}  // namespace sparloom
