#pragma once

// AMG for a real symmetric scalar problem, set up on the same coloured copy that its cycle uses.

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include <sparloom/amg/detail/coloured/galerkin.hpp>
#include <sparloom/amg/detail/coloured/prolongator.hpp>
#include <sparloom/amg/detail/coloured/stage.hpp>
#include <sparloom/amg/detail/defaults/measured_strength.hpp>
#include <sparloom/amg/detail/scaling/locality.hpp>
#include <sparloom/amg/detail/setup/transfer.hpp>

namespace sparloom::detail {

/// Collective. The order of the finest level's sweeps. Coarser levels inherit its locality.
template <std::floating_point T>
std::shared_ptr<const sweep_order> finest_order_of(const setup_matrix<T>& a) {
  const local_matrix<T>& rows = state_of(a).a;
  return std::make_shared<const sweep_order>(sweep_order_of(
      rows, matrix_analysis(a).lacks_a_band() ? breadth_first_order(rows) : buffer<local_index>{},
      a.team().threads()));
}

/// Collective. `measured_strength`, from the error that some sweeps leave of hashed values.
template <std::floating_point T, std::floating_point F>
double coloured_strength(const level<T>& fine, const coloured_matrix<F>& a) {
  if (!matrix_analysis(fine.matrix).rows().positive_off_diagonals()) return 0.25;
  const sweep_order& order = *a.order;
  const route halo =
      by_place(fine.halo, order.position, static_cast<local_index>(order.row.size()));
  buffer<F> x(order.row.size() + halo.wanted);
  buffer<F> far(order.row.size());
  parallel_for(std::ssize(far), fine.team().threads(), [&, first = fine.a.rows.first()](auto p) {
    x[p] = a.diagonal[p] == 0 ? 0 : static_cast<F>(uniform(first + order.row[p]) - 0.5);
    far[p] = 0;
  });
  const auto fetch_ghosts_by_position = [&] {
    fetch_ghosts<F>(fine.team(), halo, x);
    const std::vector<F> arrived(x.end() - halo.wanted, x.end());
    for (local_index j = fine.size(); const F value : arrived) x[order.position[j++]] = value;
  };
  for (int sweep = 0; sweep < 3; ++sweep) {
    fetch_ghosts_by_position();
    a.on_parts([&](int t) __attribute__((always_inline)) {
      for (const local_index slice : a.parts[t].with_halo) {
        a.parts[t]
            .halo.times(slice, x.data())
            .store(&far[order.parts[t].positions.begin + slice * lane_count]);
      }
    });
    a.on_parts([&](int t) __attribute__((always_inline)) {
      local_index slice = 0;
      for (auto [p, end] = order.parts[t].positions; p < end; p += lane_count, ++slice) {
        const lanes<F> others = lanes<F>::at(&far[p]) + a.parts[t].lower.times(slice, x.data()) +
                                a.parts[t].upper.times(slice, x.data());
        (-others * inverse(a.diagonal_at(p))).store(&x[p]);
      }
    });
  }
  fetch_ghosts_by_position();
  return strength_shown_by(fine, 2048, [&](local_index j) { return x[order.position[j]]; });
}

/// Collective. On the finest level, roots take two rings. Where the threshold is high, a seam
/// between threads would cost half as many iterations again, so one thread chooses the roots.
template <std::floating_point T, std::floating_point F>
short_prolongator coloured_prolongator(const level<T>& fine, const coloured_matrix<F>& a,
                                       double threshold, interpolation_fill fill) {
  const any_team& team = fine.team();
  const bool smooths = fill == interpolation_fill::full;
  const double theta = fine.depth == 0 ? threshold : std::max(threshold, 0.25);
  // Links that cancel are weak, as if their row had a stronger one.
  const auto largest = [&, back = 1 / a.scale, per = 1 / std::max(theta, 1e-6)](local_index i,
                                                                                T /*sign*/) {
    const local_index at = a.order->position[i];
    return back * std::max<double>(a.strongest[at], per * a.cancelled[at]);
  };
  const strength<T> links(team, fine.a, fine.halo, fine.norms, theta, largest);
  const root_order order{.two_rings = smooths && fine.depth == 0,
                         .sequence = a.order->sequence,
                         .threads = threshold < 0.5 ? static_cast<int>(a.parts.size()) : 1};
  const local_aggregates groups =
      with_ghost_aggregates(fine, aggregator<T>(team, fine.a, fine.halo, links, order).run());
  // Under a high threshold, links just below it would widen P across the weak direction.
  const double least = threshold < 0.5 ? std::max(threshold - 0.05, 0.8 * threshold) : threshold;
  short_prolongator p = smoothed_on_slices(
      a, groups, smooths ? std::optional(static_cast<float>(least)) : std::nullopt);
  fetch_ghost_rows(team, fine.halo, *a.order, p);
  return p;
}

/// Collective. Pᵀ A P. It leaves in `between` what the cycle and the next level need of P.
template <std::floating_point T, std::floating_point F>
local_matrix<T> coloured_product(const level<T>& fine,
                                 const std::shared_ptr<coloured_matrix<F>>& copy,
                                 short_prolongator p, transfer<T>& between) {
  const coloured_matrix<F>& a = *copy;
  std::vector<coarse_share<F>> shares(a.parts.size(), coarse_share<F>(0));
  on_threads(static_cast<int>(shares.size()), [&](int t) {
    shares[t] = share_of_part(a, t, p, [&](local_index at) {
      if (fine.depth == 0) return std::abs(a.diagonal[at]);
      return static_cast<F>(a.scale * fine.diagonal_scale[std::max(a.order->row[at], 0)]);
    });
  });
  p.rows = buffer<short_row>();
  between.restricted_scale.assign(p.cols.size(), 0);
  const auto g = std::make_shared<std::vector<lane_rows<F>>>();
  between.stage = [copy, g](const level<T>& from, const route& halo, const transfer<T>& below) {
    // Over-correction (Braess, 1995), since a short P has too much energy. It compounds, so only
    // two levels take it.
    const F weight = from.depth == 1 || from.depth == 2 ? 1.08F : 1;
    return std::make_shared<eisenstat_stage<F>>(from.net, std::move(*copy), halo, std::move(*g),
                                                &below, weight);
  };
  for (coarse_share<F>& share : shares) {
    g->push_back(std::move(share.g));
    for (std::size_t c = 0; c < between.restricted_scale.size(); ++c)
      between.restricted_scale[c] += share.sums[c][1] / a.scale;
  }
  local_matrix<T> coarse = row_distributed(
      fine.team(), between.halo,
      local_matrix<T>{p.cols, p.cols,
                      coarse_rows<T>(std::move(shares), 1 / a.scale, fine.team().threads())});
  drop_unused_ghosts(coarse);
  return coarse;
}

/// Local.
template <std::floating_point T>
level_coarsener<T> coloured_coarsener(double threshold, bool is_given) {
  return [=](const level<T>& fine, interpolation_fill fill) mutable {
    // A penalty, as in DG, is gone from level 1, and with it the reason for a high threshold.
    if (fine.depth == 1 && !is_given && threshold > 0.25 &&
        !matrix_analysis(fine.matrix).rows().positive_off_diagonals())
      threshold = 0.25;
    auto p = std::make_shared<short_prolongator>(
        std::visit([&](const auto& a) { return coloured_prolongator(fine, *a, threshold, fill); },
                   fine.coloured));
    // One part at a time: if a later one throws, GCC 12 destroys a nested aggregate twice.
    local_prolongation<T> made{places_of<T>(p->cols)};
    coarsening_step<T> step{std::move(made), {}};
    step.product = [&fine, p](transfer<T>& between) {
      return std::visit(
          [&](const auto& a) { return coloured_product(fine, a, std::move(*p), between); },
          fine.coloured);
    };
    return step;
  };
}

}  // namespace sparloom::detail
