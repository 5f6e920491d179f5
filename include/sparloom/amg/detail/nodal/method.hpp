#pragma once

// AMG for a real symmetric system of equations, set up and applied in blocks.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/aggregation/nodes.hpp>
#include <sparloom/amg/detail/nodal/galerkin.hpp>
#include <sparloom/amg/detail/nodal/prolongator.hpp>
#include <sparloom/amg/detail/nodal/stage.hpp>
#include <sparloom/amg/detail/scaling/locality.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>

namespace sparloom::detail {

/// Local. ω for each node, given the `norms` of the scaled blocks: ¾ of ‖Aᵢᵢ‖² / Σⱼ‖Aᵢⱼ‖², the
/// weight that minimises ‖I − ω D⁻¹A‖ in Frobenius' norm (SPAI-0). That needs no eigenvalue. It is
/// about 0.55 for steel, and 0.16 for rubber.
inline buffer<float> smoothing_weights(const local_csr<double>& norms, const node_layout& layout,
                                       int side) {
  buffer<float> omega(layout.owned());
  parallel_for(layout.owned(), layout.threads, [&](local_index p) {
    omega[p] = 0.25F;  // for the rest of a node that begins on another rank
    if (layout.first_row[p] < 0) return;
    double own = 0;
    double all = 0;
    norms.for_row(layout.first_row[p] / side, [&](local_index /*j*/, double size) {
      own += size > 0 ? size * size : 0;
      all += size * size;
    });
    omega[p] = all == 0 ? 0 : static_cast<float>(0.75 * own / all);
  });
  return omega;
}

/// Collective. The cycle will have `scale` times the matrix.
template <int Side, int Modes>
coarsening_step<double> nodal_step(const level<double>& fine, node_layout layout,
                                   const local_aggregates& groups, std::span<const float> omega,
                                   double scale) {
  struct made_so_far {
    node_layout layout;
    nodal_prolongator<Side, Modes> p;
    buffer<block_row<Side, Modes>> rows{};
    std::vector<nodal_triangle<Side>> a{};
  };
  orthonormal_modes<double> t = orthonormalised(fine, groups);
  auto p = smoothed_in_blocks<Side, Modes>(fine, layout, groups, std::move(t.q), omega);
  const auto made = std::make_shared<made_so_far>(made_so_far{std::move(layout), std::move(p)});
  made->rows = with_ghost_rows(fine, made->layout, made->p);

  // One part at a time: if a later one throws, GCC 12 destroys a nested aggregate twice.
  local_prolongation<double> places{places_of<double>(made->p.cols), std::move(t.coarse)};
  coarsening_step<double> step{std::move(places), {}};
  step.product = [&fine, made, scale](transfer<double>& between) {
    const index_map& cols = made->p.cols;
    const local_index nodes = cols.size() / Modes;
    local_matrix<double> partial{cols, cols};
    partial.entries =
        symmetric_sum(half_product_of<Side, Modes>(fine.a.entries, made->layout, made->rows, nodes),
                      nodes, fine.team().threads());
    between.restricted_scale =
        restricted_scale<Side, Modes>(fine, made->layout, made->rows, cols.size());
    made->rows = buffer<block_row<Side, Modes>>();
    made->p.parts.pop_back();
    made->a = triangles_of<Side>(fine, made->layout, scale);
    between.stage = [made](const level<double>& from, const route& halo,
                           const transfer<double>& below) {
      return std::make_shared<nodal_stage<Side, Modes>>(from.net, std::move(made->layout),
                                                        std::move(made->a), halo,
                                                        std::move(made->p.parts), below);
    };
    return row_distributed(fine.team(), between.halo, std::move(partial));
  };
  return step;
}

/// Local. `how` is for the finest level. Coarser ones take one ring, and only their strongest
/// links, which halves the iterations on a plate.
template <std::floating_point T>
level_coarsener<T> nodal_coarsener(aggregation how, double scale) {
  return [how, scale](const level<T>& fine, interpolation_fill fill) {
    const any_team& team = fine.team();
    const bool is_finest = fine.depth == 0;
    local_matrix<T> norms = amalgamated(fine);
    const buffer<local_index> sequence = is_finest && matrix_analysis(fine.matrix).lacks_a_band()
                                             ? breadth_first_order(norms)
                                             : buffer<local_index>{};
    const double threshold = is_finest ? how.strength : std::max(how.strength, 0.4);
    const local_aggregates groups = with_ghost_aggregates(
        fine, aggregate_nodes(fine, norms, threshold, {how.aggressive && is_finest, sequence}));
    node_layout layout(fine.a, fine.unknowns.block_size, sequence, team.threads());
    const buffer<float> omega =
        fill == interpolation_fill::full
            ? smoothing_weights(norms.entries, layout, fine.unknowns.block_size)
            : buffer<float>{};
    norms.entries = {};
    std::optional<coarsening_step<T>> step;
    with_block_sizes(fine.unknowns, [&](auto side, auto modes) {
      step = nodal_step<side(), modes()>(fine, std::move(layout), groups, omega, scale);
    });
    return std::move(*step);
  };
}

}  // namespace sparloom::detail
