#pragma once

// What smoothers and AMG want to know about a square matrix.

#include <algorithm>
#include <functional>
#include <string_view>

#include <sparloom/matrix/setup/product.hpp>
#include <sparloom/solve/relaxation/spectrum.hpp>

namespace sparloom::detail {

/// Local. Refuses a matrix on which `method` cannot work.
template <Scalar T>
void check_square_owners(const setup_matrix<T>& a, std::string_view method) {
  if (a.rows() != a.cols())
    fail(method, " needs a square matrix, not one of ", a.rows(), " x ", a.cols());
  if (a.row_owners() != a.column_owners()) fail(method, " needs x and y to have the same owners");
}

/// Local. The same, for a method that divides by the diagonal.
template <Scalar T>
void check_relaxable(const setup_matrix<T>& a, std::string_view method) {
  check_square_owners(a, method);
  const auto& [diagonal, l1_norm] = state_of(a).norms();
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (diagonal[i] != T{} || l1_norm[i] == 0) continue;
    fail(method, " divides by the diagonal, which is zero in row ",
         a.row_owners().begin(a.team().rank()) + i,
         " (counted from 0). The automatic solver handles such a matrix; so do ILU, and for a "
         "saddle point the field split");
  }
}

/// Collective. `scaled_probe::asymmetry` with each row and column weighed by `weights`.
template <Scalar T>
double asymmetry_of(const setup_matrix<T>& a, std::span<const T> weights) {
  setup_product<T> multiply(a);
  return scaled_probe<T>(a.team(), std::ref(multiply), weights, state_of(a).a.rows.first())
      .asymmetry();
}

/// Collective the first time. The same for a matrix that is relaxable, weighed by its diagonal.
template <Scalar T>
double asymmetry_of(const setup_matrix<T>& a) {
  std::optional<double>& known = state_of(a).known_asymmetry;
  if (!known) known = asymmetry_of(a, a.diagonal());
  return *known;
}

/// Collective. Gershgorin's bound on the spectral radius of D⁻¹A.
template <Scalar T>
double gershgorin_bound(const setup_matrix<T>& a) {
  const auto& [diagonal, l1_norm] = state_of(a).norms();
  double gershgorin = 1;
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    if (diagonal[i] != T{})
      gershgorin = std::max<double>(gershgorin, l1_norm[i] / std::abs(diagonal[i]));
  }
  return max_all(a.team(), gershgorin);
}

/// Collective. For the Hermitian `a`, or the multiple of it that `multiply` and `diagonal` are
/// of: 1.1 times Lanczos' estimate of that radius, or Gershgorin's bound if that is less.
template <Scalar T, Scalar L>
double lanczos_bound(const setup_matrix<T>& a, const setup_product<L>& multiply,
                     std::span<const L> diagonal) {
  constexpr double padding = 1.1;
  scaled_probe<L> probe(a.team(), std::cref(multiply), diagonal, state_of(a).a.rows.first());
  const double gershgorin = gershgorin_bound(a);
  return std::clamp(padding * probe.lanczos_lambda_max(gershgorin / padding), 1.0, gershgorin);
}

/// Collective. One or the other. Both err upwards, since too small a value makes a smoother
/// diverge.
template <Scalar T>
double lambda_max_bound(const setup_matrix<T>& a, bool hermitian) {
  return hermitian ? lanczos_bound(a, setup_product<T>(a), a.diagonal()) : gershgorin_bound(a);
}

}  // namespace sparloom::detail
