#pragma once

// Choosing what the options leave open, from the matrix alone.

#include <algorithm>
#include <string>

#include <sparloom/amg/aggregation.hpp>
#include <sparloom/amg/classical.hpp>
#include <sparloom/amg/defaults/row_statistics.hpp>
#include <sparloom/amg/setup/method.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/polynomial.hpp>

namespace sparloom::detail {

/// Anisotropy in a finite-element matrix shows as entries of the diagonal's sign, and comes with
/// sizeable entries across the weak direction, which only a high threshold tells from real ones.
/// Long rows cannot afford as high a one. Jumps need nothing here: aggregates never cross them.
inline double chosen_strength(const survey& rows, int block_size) {
  constexpr double planar_row = 12;
  if (block_size > 1) return 0.1;
  if (rows.conservative && rows.contrary) return rows.row_length <= planar_row ? 0.7 : 0.4;
  return 0.25;
}

/// Collective. Aggregation is the cheaper family, and the one that can use blocks and modes.
/// Classical interpolation follows the direction of flow in a nonsymmetric matrix.
template <Scalar T>
amg_coarsening<T> chosen_coarsening(const level<T>& finest, const amg_options& o) {
  const bool flows = !finest.hermitian && finest.shape.modes.cols == 0;
  if (o.family == amg_family::aggregation || (o.family == amg_family::automatic && !flows)) {
    return amg_coarsening<T>(aggregation{
        o.strength.value_or(chosen_strength(row_statistics_of(finest), finest.shape.block_size))});
  }
  const double threshold = o.strength.value_or(classical<>{}.strength);
  if (o.splitting == amg_splitting::hmis) {
    return amg_coarsening<T>(classical<hmis>{threshold, o.aggressive_levels, o.truncation});
  }
  return amg_coarsening<T>(classical<pmis>{threshold, o.aggressive_levels, o.truncation});
}

/// Collective. Chebyshev is the fastest and does not depend on ranks or threads, but it needs a
/// real spectrum. Where the coarse levels cannot be trusted with all smooth error, because the
/// matrix is unlike a Laplacian and has no modes to go by, it reaches further down that spectrum.
template <Scalar T>
amg_smoothing<T> chosen_smoothing(const level<T>& finest, const amg_options& o) {
  amg_smoother kind = o.smoother;
  if (kind == amg_smoother::automatic) {
    kind = finest.hermitian ? amg_smoother::chebyshev : amg_smoother::symmetric_gauss_seidel;
  }
  const int sweeps = o.sweeps.value_or(1);
  const auto named = [&](const char* name) {
    return text(name, ", ", sweeps, sweeps == 1 ? " sweep" : " sweeps");
  };
  switch (kind) {
    case amg_smoother::jacobi: return {jacobi{sweeps}, named("Jacobi")};
    case amg_smoother::l1_jacobi: return {l1_jacobi{sweeps}, named("l1-Jacobi")};
    case amg_smoother::gauss_seidel:
      return {gauss_seidel{sweep::forward, sweeps}, named("l1 Gauss-Seidel")};
    case amg_smoother::symmetric_gauss_seidel:
      return {gauss_seidel{sweep::symmetric, sweeps}, named("symmetric l1 Gauss-Seidel")};
    default: break;
  }
  const survey rows = row_statistics_of(finest);
  const bool has_modes = finest.shape.modes.cols > finest.shape.block_size;
  const bool hard =
      rows.contrary && !has_modes && (!rows.conservative || finest.shape.block_size > 1);
  const int degree = o.sweeps.value_or(hard ? 4 : 2);
  const double lower = std::clamp(0.8 / (1.0 * degree * degree), 0.02, 0.3);
  return {chebyshev{degree, lower}, text("Chebyshev, degree ", degree)};
}

}  // namespace sparloom::detail
