#pragma once

// Interpolation and its adjoint take the constant to be smooth on both sides: A 1 ≈ 0 and Aᴴ 1 ≈ 0.
// For flow and for systems, where relaxation finds no smooth vector, the diagonal gives the units.

#include <array>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/setup_matrix.hpp>

namespace sparloom::detail {

/// Collective. The mean of |Σ aᵢⱼ| / Σ |aᵢⱼ| over all rows and all columns. Boundaries leave a few
/// hundredths, and rows or columns in random units about 0.3.
template <Scalar T>
double imbalance_of(const setup_matrix<T>& a) {
  const local_index owned = a.local_rows();
  const auto l1_norms = a.l1_norms();
  std::vector<T> columns(2 * (owned + a.ghosts().size()));  // each one's sum, and its l1 norm
  double total = 0;
  for (local_index i = 0; i < owned; ++i) {
    T sum{};
    state_of(a).a.entries.for_row(i, [&](std::size_t j, T value) {
      sum += value;
      columns[2 * j] += value;
      columns[2 * j + 1] += std::abs(value);
    });
    if (sum != T{}) total += std::abs(sum) / l1_norms[i];
  }
  add_to_owners<T>(a.team(), state_of(a).halo(), columns, 2);
  for (std::size_t j = 0; j < l1_norms.size(); ++j) {
    if (columns[2 * j] != T{}) total += std::abs(columns[2 * j] / columns[2 * j + 1]);
  }
  return sum_all(a.team(), total) / (2 * static_cast<double>(a.rows()));
}

/// b = diag(left) A diag(right).
template <Scalar T>
struct equilibration {
  std::vector<T> left;
  std::vector<T> right;
  setup_matrix<T> b;
};

/// Collective. The best of |D|^(−1/2) A |D|^(−1/2) and, if `one_sided`, of D⁻¹ A and A D⁻¹, where D
/// is the diagonal; or nothing, unless that leaves under a third of the imbalance.
template <Scalar T>
std::optional<equilibration<T>> equilibrated(const setup_matrix<T>& a, bool one_sided) {
  constexpr double balanced = 0.1;
  const double given = imbalance_of(a);
  if (given < balanced) return std::nullopt;
  const std::vector<T> ones(a.local_rows(), T{1});
  std::vector<T> inverse = ones;
  std::vector<T> root = ones;
  for (std::size_t i = 0; i < ones.size(); ++i) {
    if (const T d = a.diagonal()[i]; d != T{}) {
      inverse[i] = T{1} / d;
      root[i] = 1 / std::sqrt(std::abs(d));
    }
  }
  std::optional<equilibration<T>> best;
  double least = given / 3;
  const auto consider = [&](const std::vector<T>& left, const std::vector<T>& right) {
    setup_matrix<T> b = a.scaled(left, right);
    const double imbalance = imbalance_of(b);
    if (!(imbalance < least)) return;
    least = imbalance;
    best = equilibration<T>{left, right, std::move(b)};
  };
  consider(root, root);
  if (one_sided) {
    consider(inverse, ones);
    consider(ones, inverse);
  }
  return best;
}

}  // namespace sparloom::detail
