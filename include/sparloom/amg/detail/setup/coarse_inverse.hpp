#pragma once

// The last level is solved by multiplying with its inverse, which is just one more matrix.
//
// The ranks that own rows of this level, usually one, each gather it whole and invert it. It has a
// few hundred rows at most. Pivots that are mere rounding error beside the level's `diagonal_scale`
// are dropped, so singular matrices get a generalised inverse.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/formed_level.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/solve/any_operator.hpp>

namespace sparloom::detail {

/// Replaces the Hermitian n × n matrix `a` by a Hermitian generalised inverse. If it is indefinite,
/// returns false and leaves it.
template <Scalar W>
bool invert_semidefinite(std::vector<W>& a, int n, double noise) {
  const auto at = [n](int row, int column) { return std::size_t{1} * column * n + row; };
  double trace = 0;
  double largest = 0;
  for (int i = 0; i < n; ++i) trace += std::real(a[at(i, i)]);
  const double sign = trace < 0 ? -1 : 1;
  std::vector<W> u = a;
  u.resize(lapack::room_for(n));
  for (W& value : u) value *= sign;
  for (int i = 0; i < n; ++i) largest = std::max(largest, std::real(u[at(i, i)]));

  std::vector<int> order(n);
  std::iota(order.begin(), order.end(), 1);
  std::vector<double> work(2 * order.size());
  int rank = 0;
  int info = 0;
  if (largest > noise)
    lapack::pstrf('U', n, u.data(), n, order.data(), rank, noise, work.data(), info);

  // The factor leaves nothing of a semidefinite matrix but rounding error.
  for (int j = rank; j < n; ++j) {
    for (int i = rank; i <= j; ++i) {
      W rest = sign * a[at(order[i] - 1, order[j] - 1)];
      for (int k = 0; k < rank; ++k) rest -= conjugate(u[at(k, i)]) * u[at(k, j)];
      if (std::abs(rest) > std::sqrt(noise)) return false;
    }
  }

  std::ranges::fill(a, W{});
  lapack::potri('U', rank, u.data(), n, info);
  for (int j = 0; j < rank; ++j) {
    for (int i = 0; i <= j; ++i) {
      a[at(order[j] - 1, order[i] - 1)] = sign * conjugate(u[at(i, j)]);
      a[at(order[i] - 1, order[j] - 1)] = sign * u[at(i, j)];
    }
  }
  return true;
}

/// Replaces the n × n matrix `a` by its pseudoinverse.
template <Scalar W>
void invert_general(std::vector<W>& a, int n, double noise) {
  std::vector<W> factors = std::exchange(a, std::vector<W>(a.size()));
  double largest = 0;
  for (const W value : factors) largest = std::max(largest, std::abs(value));
  if (largest <= noise) return;
  for (std::size_t k = 0; k < a.size(); k += n + 1) a[k] = 1;
  const std::size_t size = a.size();
  factors.resize(lapack::room_for(n));
  a.resize(factors.size());
  std::vector<int> order(n);
  const int room = 80 * (n + 1);
  std::vector<W> work(room);
  int rank = 0;
  int info = 0;
  if constexpr (is_complex<W>) {
    std::vector<double> real_work(2 * order.size());
    lapack::gelsy(n, n, n, factors.data(), n, a.data(), n, order.data(), noise / largest, rank,
                  work.data(), room, real_work.data(), info);
  } else {
    lapack::gelsy(n, n, n, factors.data(), n, a.data(), n, order.data(), noise / largest, rank,
                  work.data(), room, info);
  }
  a.resize(size);
}

template <Scalar T>
struct coarse_inverse {
  local_matrix<T> rows;
  double condition_estimate;  ///< from these rows: about 1 / λmin of the finest level's D⁻¹A

  /// Collective.
  [[nodiscard]] any_operator<T> as_operator(const network& net) const {
    const global_index n = rows.rows.owners.size();
    const route halo = halo_route(net, rows.cols.owners, rows.cols.ghosts);
    return operator_of<T>(net, rows, routes_of<T>(net, rows, halo, n * n));
  }
};

/// Collective.
template <Scalar T>
coarse_inverse<T> inverse_of(const level<T>& last) {
  using wide = wide_t<T>;
  const any_team& team = last.team();
  const auto n = static_cast<int>(last.a.rows.owners.size());
  std::vector<triplet<T>> entries;
  last.a.entries.visit([&](local_index i, local_index j, T value) {
    entries.push_back({last.a.rows.global(i), last.a.cols.global(j), value});
  });
  std::vector<int> owners;
  for (int rank = 0; last.size() > 0 && rank < team.size(); ++rank) {
    if (last.a.rows.owners.count(rank) > 0) owners.push_back(rank);
  }
  entries = shared_among<triplet<T>>(team, entries, owners, owners);
  std::vector<double> scale(last.size());
  for (local_index i = 0; i < last.size(); ++i)
    scale[i] = last.scale_of(i) > 0 ? 1 / std::sqrt(double{last.scale_of(i)}) : 0;
  scale = shared_among<double>(team, scale, owners, owners);

  csr_rows<T> mine{n};
  double condition_estimate = 0;
  if (last.size() > 0) {
    std::vector<wide> dense(scale.size() * n);
    for (const auto& [i, j, value] : entries) dense[j * n + i] = scale[i] * wide(value) * scale[j];
    const double noise = 4 * std::numeric_limits<real_t<T>>::epsilon() * (n + 16);
    if (!last.hermitian || !invert_semidefinite(dense, n, noise)) invert_general(dense, n, noise);
    for (global_index i = last.a.rows.first(); mine.size() < last.size(); ++i) {
      double row_sum = 0;
      for (global_index j = 0; j < n; ++j) {
        row_sum += std::abs(dense[j * n + i]);
        mine.columns.push_back(j);
        mine.values.push_back(static_cast<T>(scale[i] * dense[j * n + i] * scale[j]));
      }
      mine.offsets.push_back(std::ssize(mine.values));
      condition_estimate = std::max(condition_estimate, row_sum);
    }
  }
  return {localised(mine.view(), last.a.rows, last.a.rows.owners, 1), condition_estimate};
}

}  // namespace sparloom::detail
