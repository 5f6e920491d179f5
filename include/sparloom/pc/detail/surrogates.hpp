#pragma once

// Preconditioners that set AMG up on another matrix than A, for which it works.

#include <algorithm>
#include <cmath>
#include <utility>

#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/ilu.hpp>

namespace sparloom::detail {

/// Collective. The shifted Laplacian of Erlangga, Oosterlee and Vuik (2006): −Δ − (1 ± i/4) k²,
/// damped the way that A is. Each level quadruples k²h², and below some 6 points a wavelength a
/// coarse correction does harm. So the last level above that is solved by ILU, whose fill the
/// damping keeps short.
template <Scalar T>
any_operator<T> shifted_laplacian(const setup_matrix<T>& a, double wave) {
  const vector_space<T> space(a);
  const double damping = space.sum([&](local_index i) { return std::imag(a.diagonal()[i]); });
  T factor{};
  if constexpr (is_complex<T>) factor = {0, damping > 0 ? 0.25F : -0.25F};
  const buffer<T> shift = space.of([&, sums = state_of(a).norms().row_sum.data()](local_index i) {
    const bool oscillates = std::real(sums[i]) * std::real(a.diagonal()[i]) < 0;
    return factor * (oscillates ? std::abs(std::real(sums[i])) : 0);
  });
  pc::amg<T> cycle{.coarse = pc::ilu{.drop_tolerance = 3e-3, .fill = 6, .overlap = 3}};
  cycle.options.family = amg_family::classical;
  cycle.options.rescale = false;
  cycle.options.max_levels = 1 + std::max(0, static_cast<int>(std::log2(0.35 / wave) / 2));
  any_operator<T> made = cycle.build(plus_diagonal(a, shift));
  state_of(made)->info.updates = false;  // which would lose the shift
  return made;
}

/// Local. `a` with its stiff links scaled to at most `size` times the usual diagonal. Rows keep
/// their sums.
template <Scalar T>
setup_matrix<T> softened(const setup_matrix<T>& a, const penalty_links& links, double size) {
  const auto kept = static_cast<real_t<T>>(size * links.usual / links.largest);
  local_matrix<T> soft = state_of(a).a;
  parallel_for(a.local_rows(), a.team().threads(), [&](local_index i) {
    auto& [cols, offsets, columns, values] = soft.entries;
    T lumped{};
    entry_index diagonal = -1;
    for (entry_index k = offsets[i]; k < offsets[i + 1]; ++k) {
      if (columns[k] == i) diagonal = k;
      if (columns[k] == i || !links.is_stiff(std::abs(values[k]))) continue;
      lumped += values[k];
      lumped -= values[k] *= kept;
    }
    if (diagonal >= 0) values[diagonal] += lumped;
  });
  return with_same_layout(a, std::move(soft));
}

/// Collective. For A = K + ρ BᵀB: an exact solve for the penalties' rows, then AMG with ρ lowered
/// to the size of K, and that solve again. The solves project onto B x = 0, so by the
/// auxiliary-space lemma the iterations do not depend on ρ.
///
/// Bodies in contact may slide, so no aggregate may join them. The interpolation is therefore that
/// for a far lower ρ, which general levels keep in an update.
template <Scalar T>
any_operator<T> around_penalties(const setup_matrix<T>& a, pc::amg<T> multigrid,
                                 const setup_context<T>& context) {
  const penalty_links links = matrix_analysis(a).penalties();
  multigrid.options.smoother = amg_smoother::chebyshev;
  any_operator<T> cycle = multigrid.build(softened(a, links, 1e-4), context);
  if (!state_of(cycle)->update(softened(a, links, 0.2)))
    cycle = multigrid.build(softened(a, links, 0.2), context);
  const row_subset stiff(a.local_rows(), a.team().threads(),
                         [&](local_index i) { return links.is_stiff(std::abs(a.diagonal()[i])); });
  const setup_matrix<T> block = a.submatrix(stiff.rows(), stiff.rows());
  const any_operator<T> inverse =
      on_any_rank(a.team(), !has_direct_solver<T>(a.team()))
          ? pc::ilu{.drop_tolerance = 1e-14, .fill = 30, .ranks = 1}.build(block)
          : pc::direct{}.build(block);
  const any_operator<T> pick = stiff.selection<T>(a.team(), a.local_rows());
  const any_operator<T> exact = chained<T>({pick, inverse, pick.adjoint()});
  const any_operator<T> product = a.matrix();
  any_operator<T> made = two_stages(two_stages(exact, product, cycle), product, exact);
  state_of(made)->traits.hermitian = cycle.symmetric() && inverse.symmetric();
  return made;
}

}  // namespace sparloom::detail
