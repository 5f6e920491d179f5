#pragma once

// From a matrix to a level, with what its smoother and its coarsening need to know.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <sparloom/amg/detail/setup/stored_forms.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>

namespace sparloom::detail {

/// Collective. The level, stored as `forms` says and with its bound on λmax.
template <Scalar T>
level<T> formed_level(setup_matrix<T> a, int depth, bool hermitian, buffer<real_t<T>> scale,
                      const stored_forms<T>& forms) {
  std::optional<single_level<T>> single = forms.of(a, depth);
  if (forms.colour) {
    level<T> made(std::move(a), depth, hermitian, 0, std::move(scale));
    made.coloured = forms.colour(made.matrix, depth);
    return made;
  }
  const auto lanczos = [&](const auto& multiply, auto diagonal) {
    return lanczos_bound(a, multiply, diagonal);
  };
  const double lambda_max = hermitian || !matrix_analysis(a).convective()
                                ? with_fastest_product(a, single, lanczos)
                                : gershgorin_bound(a);
  level<T> made(std::move(a), depth, hermitian, lambda_max, std::move(scale));
  made.single = std::move(single);
  return made;
}

/// Collective. `a` as level 0.
template <Scalar T>
level<T> finest_level(setup_matrix<T> a, const stored_forms<T>& forms = {}) {
  check_relaxable(a, "AMG");
  const bool hermitian = matrix_analysis(a).hermitian();
  buffer<real_t<T>> scale(a.local_rows());
  parallel_for(a.local_rows(), a.team().threads(),
               [&, d = a.diagonal()](local_index i) { scale[i] = std::abs(d[i]); });
  return formed_level(std::move(a), 0, hermitian, std::move(scale), forms);
}

/// Collective. A level below the finest, whose matrix is `a`.
template <Scalar T>
level<T> coarse_level(setup_matrix<T> a, int depth, bool hermitian, buffer<real_t<T>> scale,
                      const stored_forms<T>& forms = {}) {
  // A floating component that has shrunk to one unknown leaves only rounding on its diagonal.
  constexpr real_t<T> noise = 16 * std::numeric_limits<real_t<T>>::epsilon();
  buffer<T>& diagonal = state_of(a).norms().diagonal;
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (std::abs(diagonal[i]) <= noise * scale[i]) diagonal[i] = T{};
  }
  return formed_level(std::move(a), depth, hermitian, std::move(scale), forms);
}

/// Local. The most by which a diagonal entry has shrunk below its `diagonal_scale`.
template <Scalar T>
double cancellation_on_diagonal(const level<T>& coarse) {
  double most = 1;
  for (local_index i = 0; i < coarse.size(); ++i) {
    if (coarse.norms.diagonal[i] == T{}) continue;
    most = std::max<double>(most, coarse.diagonal_scale[i] / std::abs(coarse.norms.diagonal[i]));
  }
  return most;
}

/// Local. Whether Σⱼ≠ᵢ|aᵢⱼ| ≤ 0.7 |aᵢᵢ|.
template <Scalar T>
bool is_dominated(const level<T>& fine, local_index i) {
  return fine.norms.l1_norm[i] <= real_t<T>{1.7F} * std::abs(fine.norms.diagonal[i]);
}

/// Local. Whether some row is not dominated. If none is on any rank, smoothing suffices.
template <Scalar T>
bool has_smooth_error(const level<T>& fine) {
  for (local_index i = 0; i < fine.size(); ++i) {
    if (!is_dominated(fine, i)) return true;
  }
  return false;
}

}  // namespace sparloom::detail
