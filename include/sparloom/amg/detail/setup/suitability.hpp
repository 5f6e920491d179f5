#pragma once

// Whether an interpolation still suits a matrix that has new values.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparloom/amg/detail/setup/hierarchy.hpp>

namespace sparloom::detail {

/// Local. The weights aᵢⱼ / aᵢᵢ in some rows of the relaxable `a`: what a coarsening sees of it.
template <Scalar T>
std::vector<T> sampled_weights(const setup_matrix<T>& a) {
  constexpr local_index samples = 1024;
  const local_index n = a.local_rows();
  std::vector<T> weights;
  for (local_index s = 0; s < std::min(samples, n); ++s) {
    const auto i = n <= samples ? s : static_cast<local_index>(hash(s) % n);
    state_of(a).a.entries.for_row(i, [&](local_index j, T value) {
      if (j != i) weights.push_back(value == T{} ? T{} : value / a.diagonal()[i]);
    });
  }
  return weights;
}

/// Collective. Σ|v − w| / max(Σ|v|, Σ|w|), for the same pattern. A time step that grows a
/// thousandfold gives nearly 1, and so does anisotropy that turns by a right angle.
template <Scalar T>
double change_of_weights(const any_team& team, const std::vector<T>& v, const std::vector<T>& w) {
  std::array<double, 3> sums{};
  for (std::size_t k = 0; k < v.size(); ++k) {
    sums[0] += std::abs(v[k] - w[k]);
    sums[1] += std::abs(v[k]);
    sums[2] += std::abs(w[k]);
  }
  sum_each(team, sums);
  return sums[0] == 0 ? 0 : sums[0] / std::max(sums[1], sums[2]);
}

/// Collective. The largest share of any level's rows that are left to the smoother, although their
/// diagonal does not dominate. The last level counts unless it is solved `exactly`.
template <Scalar T>
double uninterpolated_fraction(const hierarchy<T>& h, bool exactly) {
  std::vector<double> shares(h.outline.levels);
  for (std::size_t depth = 0; depth < (exactly ? h.transfers.size() : h.levels.size()); ++depth) {
    const level<T>& l = *h.levels[depth];
    const entry_index* p =
        depth < h.transfers.size() ? h.transfers[depth]->p.entries.offsets.data() : nullptr;
    local_index count = 0;
    for (local_index i = 0; i < l.size(); ++i) {
      if (p != nullptr && p[i + 1] > p[i]) continue;
      count += l.norms.diagonal[i] == T{} || is_dominated(l, i) ? 0 : 1;
    }
    shares[depth] = count / std::max(static_cast<double>(l.matrix.rows()), 1.0);
  }
  const metering charged = h.charge_last();
  sum_each(h.team, shares);
  return std::ranges::max(shares);
}

}  // namespace sparloom::detail
