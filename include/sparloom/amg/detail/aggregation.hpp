#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/aggregation/nodes.hpp>
#include <sparloom/amg/detail/aggregation/tentative.hpp>
#include <sparloom/amg/detail/setup/truncation.hpp>

namespace sparloom {
namespace detail {

/// ω ρ(D⁻¹A): the usual 4/3, and a little more since our radius errs upwards.
inline constexpr double smoothing_weight = 1.4;

/// A row of P that reaches very many aggregates would join all of them to all its neighbours on
/// the coarse level. It gets its tentative row back.
template <Scalar T>
void unsmooth_hub(sparse_accumulator<T>& row, const local_csr<T>& tentative, local_index i,
                  int modes) {
  constexpr int most_aggregates = 48;
  if (std::ssize(row.columns()) <= entry_index{most_aggregates} * modes) return;
  row.truncate(0);
  tentative.for_row(i, [&](local_index c, T q) { row.add(c, q); });
}

/// Collective. (I − ω D⁻¹A) T for the constant vector. Weak entries of A are lumped on the
/// diagonal first, which keeps P sparse and keeps it from reaching across a weak direction.
template <Scalar T>
local_matrix<T> smoothed_along_strong(const level<T>& fine, const strength<T>& links,
                                      local_matrix<T> t) {
  using real = real_t<T>;
  constexpr std::size_t long_row = 8;
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.ghosts, t);
  const auto whole_weight = static_cast<real>(smoothing_weight / fine.lambda_max);
  const auto lumped_weight = real{2} / 3;  // lumping leaves a radius of 2
  buffer<local_index> aggregate(t.entries.rows());
  parallel_for(t.entries.rows(), fine.team().threads(), [&](local_index i) {
    aggregate[i] = local_aggregates::none;
    t.entries.for_row(i, [&](local_index c, T) { aggregate[i] = c; });
  });

  const auto terms = [&, of = aggregate.data(), others = std::vector<std::pair<local_index, T>>()](
                         local_index i, sparse_accumulator<T>& row) mutable {
    if (of[i] == local_aggregates::none) return;
    T lumped{};
    T inside{};
    real strong = 0;
    // Which entries are strong cannot be predicted, so they are told apart by arithmetic.
    others.resize(std::max(others.size(), fine.matrix.row(i).size()));
    auto* next = others.data();
    fine.a.entries.for_row(
        i, [&, own = of[i], is_strong = links.test_for(i)](local_index j, T value) {
          const int counts = is_strong(value);
          const int is_inside = of[j] == own;
          const T part = static_cast<real>(counts) * value;
          lumped += value - part;
          strong += std::abs(part);
          inside += static_cast<real>(is_inside) * part;
          *next = {of[j], value};
          next += counts & (1 - is_inside) & static_cast<int>(of[j] != local_aggregates::none);
        });
    row.add_without_branch(of[i], lumped + inside);
    for (const auto& [c, value] : std::span(others.data(), next)) row.add_without_branch(c, value);

    const real diagonal = std::abs(fine.norms.diagonal[i]);
    const bool nearly_whole = strong >= real{0.9F} * (fine.norms.l1_norm[i] - diagonal);
    const T step = -(nearly_whole ? whole_weight : lumped_weight) * diagonal /
                   fine.norms.diagonal[i] / std::max(std::abs(lumped), strong);
    for (const local_index c : row.columns()) row[c] = times(step, row[c]);
    row[of[i]] += 1;
    if (fine.depth > 0 || row.columns().size() > long_row) drop_small_weights(row, real{0.1F});
    unsmooth_hub(row, t.entries, i, 1);
  };
  return fine.rows_by(t.cols, column_order::sorted, terms);
}

/// Collective. (I − ω D⁻¹A) T with all of A, since lumping would spoil any mode but the constant.
template <Scalar T>
local_matrix<T> smoothed(const level<T>& fine, local_matrix<T> t) {
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.ghosts, t);
  const auto weight = static_cast<real_t<T>>(smoothing_weight / fine.lambda_max);
  const auto terms = [&](local_index i, sparse_accumulator<T>& row) {
    if (t.entries.offsets[i] == t.entries.offsets[i + 1]) return;
    const T step = -weight / fine.norms.diagonal[i];
    t.entries.for_row(i, [&](local_index c, T q) { row.add(c, q); });
    fine.a.entries.for_row(i, [&](local_index j, T value) {
      t.entries.for_row(
          j, [&, a = times(step, value)](local_index c, T q) { row.add(c, times(a, q)); });
    });
    unsmooth_hub(row, t.entries, i, fine.unknowns.modes.cols);
  };
  return fine.rows_by(t.cols, column_order::sorted, terms);
}

}  // namespace detail

template <Scalar T>
prolongation<T> aggregation::coarsen(const fine_level<T>& level, interpolation_fill fill) const {
  const auto fine = detail::level<T>::of(level);
  const any_team& team = fine.team();

  const detail::strength<T> links(team, fine.a, fine.halo, fine.norms, strength);
  const detail::root_order order{.two_rings = aggressive && fine.depth == 0};
  detail::local_aggregates groups(
      fine.unknowns.modes.cols > 1 || fine.unknowns.block_size > 1
          ? detail::aggregate_nodes(fine, detail::amalgamated(fine), strength, order)
          : detail::aggregator<T>(team, fine.a, fine.halo, links, order).run(),
      team.rank(), team.threads());
  const bool constant = fine.unknowns.modes.cols == 0;
  auto [p, coarse, roots] = constant ? detail::local_prolongation<T>{detail::piecewise_constant<T>(
                                           fine.a.rows, groups.numbering, groups.of)}
                                     : detail::piecewise_orthonormal(fine, groups);
  if (fill == interpolation_fill::full) {
    p = constant ? detail::smoothed_along_strong(fine, links, std::move(p))
                 : detail::smoothed(fine, std::move(p));
  }
  detail::drop_unused_ghosts(p);
  roots = {std::move(groups.roots), fine.unknowns.block_size,
           std::max(fine.unknowns.modes.cols, 1)};
  return {detail::with_same_layout(fine.matrix, std::move(p)), std::move(coarse), std::move(roots)};
}

}  // namespace sparloom
