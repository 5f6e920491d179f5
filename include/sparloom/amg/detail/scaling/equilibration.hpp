#pragma once

// Two ways to undo the units of rows and columns.
//
// A matrix that is symmetric but for the units, signs or phases of its rows gets them back:
// lᵢ aᵢⱼ = lⱼ aⱼᵢ fixes the row scaling l along a spanning forest.
//
// Interpolation and its adjoint take the constant to be smooth on both sides: A 1 ≈ 0 and Aᴴ 1 ≈ 0.
// For flow and for systems, where relaxation finds no smooth vector, the diagonal gives the units.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/scaling/potentials.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>

namespace sparloom::detail {

/// b = diag(left) A diag(right).
template <Scalar T>
struct rescaling {
  std::vector<T> left;
  std::vector<T> right;
  setup_matrix<T> b;
};

/// Collective. The links lⱼ = lᵢ |aᵢⱼ| / |aⱼᵢ|, among entries that are not mere rounding.
template <Scalar T>
buffer<potential_link<wide_t<T>>> mirror_links(const setup_matrix<T>& a) {
  const setup_matrix<T> mirror = a.adjoint();
  const local_csr<T>& entries = state_of(a).a.entries;
  const local_index owned = a.local_rows();
  const auto key = [owned](const setup_matrix<T>& m, local_index j) {
    return j < owned ? j : owned + m.global_column(j);
  };
  buffer<potential_link<wide_t<T>>> links(entries.values.size());
  const auto l1_norms = a.l1_norms();
  parallel_for(owned, a.team().threads(), [&](local_index i) {
    const auto [columns, values] = mirror.row(i);
    std::size_t m = 0;
    for (entry_index k = entries.offsets[i]; k < entries.offsets[i + 1]; ++k) {
      const global_index wanted = key(a, entries.columns[k]);
      while (m < columns.size() && key(mirror, columns[m]) < wanted) ++m;
      const double size = std::abs(entries.values[k]);
      const double back =
          m < columns.size() && key(mirror, columns[m]) == wanted ? std::abs(values[m]) : 0;
      const bool counts = back > 0 && size > 1e-10 * l1_norms[i];
      links[k] = {counts ? size / back : 1,
                  counts ? static_cast<float>(std::min(1.0, 100 * size / l1_norms[i])) : 0};
    }
  });
  return links;
}

/// Collective. The row scaling that makes `a` much more nearly Hermitian, if there is one. Constant
/// convection has one too, which grows exponentially downstream and would ruin the residual's norm.
/// So its range may not exceed 10⁴ times the square of the largest step between neighbours.
template <Scalar T>
std::optional<rescaling<T>> symmetrised(const setup_matrix<T>& a) {
  const any_team& team = a.team();
  const matrix_analysis analysis(a);
  if (analysis.hermitian() || !analysis.symmetrisable()) return std::nullopt;
  const auto links = mirror_links(a);
  const auto sizes = potential_forest<T>(a, links).run();
  double step = 1;
  double least = std::numeric_limits<double>::max();
  double most = 0;
  for (const auto& link : links) step = std::max(step, std::abs(link.ratio));
  for (const auto size : sizes) {
    least = std::min(least, std::abs(size));
    most = is_finite(size) ? std::max(most, std::abs(size)) : std::numeric_limits<double>::max();
  }
  const reduction_payload all =
      checked_reduce(team, {.least = {to_key(least)}, .greatest = {to_key(most), to_key(step)}});
  least = from_key(all.least[0]);
  most = from_key(all.greatest[0]);
  step = from_key(all.greatest[1]);
  if (!(most <= least * std::min(1e4 * step * step, 1e16))) return std::nullopt;
  std::vector<T> left(sizes.size(), T{1});
  for (std::size_t i = 0; i < left.size(); ++i) {
    const T d = a.diagonal()[i];
    if (d != T{})
      left[i] = conjugate(d) / std::abs(d) *
                static_cast<real_t<T>>(std::abs(sizes[i]) / std::sqrt(least * most));
  }
  setup_matrix<T> scaled = a.scaled(left, {});
  if (!(asymmetry_of(scaled) < std::min(5 * mild_asymmetry, analysis.asymmetry() / 4)))
    return std::nullopt;
  std::vector<T> ones(left.size(), T{1});
  return rescaling<T>{std::move(left), std::move(ones), std::move(scaled)};
}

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

/// Collective. The best of |D|^(−1/2) A |D|^(−1/2) and, if `one_sided`, of D⁻¹ A and A D⁻¹, where D
/// is the diagonal; or nothing, unless that leaves under a third of the imbalance.
template <Scalar T>
std::optional<rescaling<T>> equilibrated(const setup_matrix<T>& a, bool one_sided) {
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
  std::optional<rescaling<T>> best;
  double least = given / 3;
  const auto consider = [&](const std::vector<T>& left, const std::vector<T>& right) {
    setup_matrix<T> b = a.scaled(left, right);
    const double imbalance = imbalance_of(b);
    if (!(imbalance < least)) return;
    least = imbalance;
    best = rescaling<T>{left, right, std::move(b)};
  };
  consider(root, root);
  if (one_sided) {
    consider(inverse, ones);
    consider(ones, inverse);
  }
  return best;
}

}  // namespace sparloom::detail
