#pragma once

// A matrix that is symmetric but for the units, signs or phases of its rows gets them back: lᵢ aᵢⱼ
// = lⱼ aⱼᵢ fixes the row scaling l along a spanning forest.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include <sparloom/amg/detail/scaling/potentials.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>

namespace sparloom::detail {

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
std::optional<std::pair<std::vector<T>, setup_matrix<T>>> symmetrised(const setup_matrix<T>& a) {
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
  return std::pair{std::move(left), std::move(scaled)};
}

}  // namespace sparloom::detail
