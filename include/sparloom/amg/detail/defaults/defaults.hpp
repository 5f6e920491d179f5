#pragma once

// Choosing what the options leave open, from the matrix alone.

#include <algorithm>
#include <string>
#include <utility>

#include <sparloom/amg/amg.hpp>
#include <sparloom/amg/detail/defaults/measured_strength.hpp>
#include <sparloom/amg/detail/setup/formed_level.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/solve/smoothers.hpp>

namespace sparloom::detail {

/// Collective. Classical interpolation follows the direction of flow, but cannot use modes.
template <Scalar T>
bool follows_flow(const level<T>& finest) {
  return matrix_analysis(finest.matrix).convective() && finest.unknowns.modes.cols == 0;
}

/// Collective. Whether the levels should be `coloured_matrix`: for a real symmetric scalar problem
/// that one sweep of Gauss-Seidel can smooth, unless the caller asks for something else.
template <Scalar T>
bool suits_colours(const setup_matrix<T>& a, const near_nullspace<T>& unknowns,
                   const amg_parts<T>& given, const amg_options& o) {
  if (!std::is_same_v<T, double> || unknowns.block_size > 1 || unknowns.modes.cols > 0 ||
      !given.all_built_in || o.family == amg_family::classical || o.sweeps ||
      o.smoother != amg_smoother::automatic || o.sparsify != amg_sparsify::none ||
      o.precision == amg_precision::full)
    return false;
  const matrix_analysis analysis(a);
  return analysis.hermitian() &&
         (!analysis.rows().positive_off_diagonals() || analysis.rows().smooth_constant());
}

/// Collective. Whether the graph alone decides if the finest level is aggregated aggressively.
template <Scalar T>
bool may_be_aggressive(const amg_parts<T>& given, const level<T>& finest, const amg_options& o) {
  const int modes = finest.unknowns.modes.cols;
  return !follows_flow(finest) && o.family != amg_family::classical && !given.coarsen &&
         (modes == 0 || modes > finest.unknowns.block_size) &&
         o.smoother == amg_smoother::automatic && !given.smoother.prepare;
}

/// Collective. Aggregation is the cheaper family, and the one that can use blocks and modes.
template <Scalar T>
void choose_coarsening(amg_parts<T>& parts, const level<T>& finest, row_statistics rows,
                       const amg_options& o, bool aggressive) {
  const double threshold = o.strength.value_or(classical<>{}.strength);
  if (o.family == amg_family::aggregation ||
      (o.family == amg_family::automatic && !follows_flow(finest))) {
    parts.coarsened_by(
        aggregation{o.strength ? threshold : measured_strength(finest, rows), aggressive});
  } else if (o.splitting == amg_splitting::hmis) {
    parts.coarsened_by(classical<hmis>{threshold, o.aggressive_levels, o.truncation});
  } else {
    parts.coarsened_by(classical<pmis>{threshold, o.aggressive_levels, o.truncation});
  }
}

/// Local. Degree 2 on [0.2, 1] · λmax, or 3 for aggressive aggregates. With positive
/// off-diagonals, no near-nullspace, and nonzero row sums or blocks, degree 4 on [0.05, 1] · λmax
/// instead.
template <Scalar T>
chebyshev chosen_chebyshev(const level<T>& finest, row_statistics rows, const amg_options& o,
                           bool aggressive) {
  const bool has_modes = finest.unknowns.modes.cols > finest.unknowns.block_size;
  const bool hard = rows.positive_off_diagonals() && !has_modes &&
                    (!rows.smooth_constant() || finest.unknowns.block_size > 1);
  const int degree = o.sweeps.value_or(hard ? 4 : 2 + static_cast<int>(aggressive));
  return {degree, std::clamp(0.8 / (1.0 * degree * degree), 0.02, 0.3)};
}

/// Collective. Chebyshev is the fastest and does not depend on ranks or threads, but it needs a
/// nearly real spectrum. A nonsymmetric level gets l1-Jacobi if one of three test sweeps grows the
/// error by 5%.
template <Scalar T>
void choose_smoother(amg_parts<T>& parts, const level<T>& finest, row_statistics rows,
                     const amg_options& o, bool aggressive) {
  amg_smoother kind = o.smoother;
  if (kind == amg_smoother::automatic) {
    kind = matrix_analysis(finest.matrix).convective() ? amg_smoother::symmetric_gauss_seidel
                                                       : amg_smoother::chebyshev;
    parts.guarded = !finest.hermitian;
  }
  const int sweeps = o.sweeps.value_or(1);
  const auto take = [&](const auto& smoother, const char* name) {
    parts.smoothed_by(smoother, text(name, ", ", sweeps, sweeps == 1 ? " sweep" : " sweeps"));
  };
  switch (kind) {
    case amg_smoother::jacobi: return take(jacobi{sweeps}, "Jacobi");
    case amg_smoother::l1_jacobi: return take(l1_jacobi{sweeps}, "l1-Jacobi");
    case amg_smoother::gauss_seidel:
      return take(gauss_seidel{sweep::forward, sweeps}, "l1 Gauss-Seidel");
    case amg_smoother::symmetric_gauss_seidel:
      return take(gauss_seidel{sweep::symmetric, sweeps}, "symmetric l1 Gauss-Seidel");
    default: break;
  }
  const chebyshev polynomial = chosen_chebyshev(finest, rows, o, aggressive);
  parts.smoothed_by(polynomial, text("Chebyshev, degree ", polynomial.degree));
}

/// Collective.
template <Scalar T>
amg_parts<T> completed(amg_parts<T> parts, const level<T>& finest, const amg_options& o) {
  const matrix_analysis analysis(finest.matrix);
  const row_statistics rows = analysis.rows();
  const bool aggressive = may_be_aggressive(parts, finest, o) &&
                          analysis.sparse_in_3d(std::max(finest.unknowns.modes.cols, 1));
  if (!parts.coarsen) choose_coarsening(parts, finest, rows, o, aggressive);
  if (!parts.smoother.prepare && !parts.smoothing_step)
    choose_smoother(parts, finest, rows, o, aggressive);
  return parts;
}

}  // namespace sparloom::detail
