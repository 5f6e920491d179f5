#pragma once

// How a matrix falls short of being symmetric and definite.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparloom/matrix/detail/setup_matrix.hpp>

namespace sparloom::detail {

/// Local. Kolmogorov's criterion on one cycle i, j, m, k or i, j, k: the entries' product is as
/// large one way round as the other, to 1%. True if no such cycle is found among the owned rows.
template <Scalar T>
bool closes_a_cycle(const setup_matrix<T>& a, local_index i) {
  constexpr std::size_t long_row = 256;
  const local_index owned = a.local_rows();
  const auto linked = [&](local_index u, local_index v) {
    return v != u && v < owned && a.row(v).size() < long_row &&
           std::abs(state_of(a).a.entries.at(u, v)) > 1e-8 * a.l1_norms()[u];
  };
  const auto ratio = [&](local_index u, local_index v) {
    return std::abs(state_of(a).a.entries.at(v, u)) / std::abs(state_of(a).a.entries.at(u, v));
  };
  const auto neighbours = a.row(i).columns;
  const auto j = std::ranges::find_if(neighbours, [&](local_index v) { return linked(i, v); });
  if (j == neighbours.end() || neighbours.size() >= long_row) return true;
  if (ratio(i, *j) == 0) return false;
  for (const local_index m : a.row(*j).columns) {
    if (m == i || !linked(*j, m)) continue;
    for (const local_index k : neighbours) {
      if (k == *j || !linked(i, k) || (k != m && !linked(k, m))) continue;
      const double other_way = ratio(i, k) * (k == m ? 1 : ratio(k, m));
      return std::abs(ratio(i, *j) * ratio(*j, m) - other_way) < 0.01 * other_way;
    }
  }
  return true;
}

/// Collective. Whether all nonzeros off the diagonal are on one side of it.
template <Scalar T>
bool is_triangular(const setup_matrix<T>& a) {
  const global_index first = a.row_owners().begin(a.team().rank());
  std::array<std::int64_t, 2> sides{};
  for (local_index i = 0, n = a.local_rows(); i < n && sides[0] + sides[1] < 2; ++i) {
    state_of(a).a.entries.for_row(i, [&](local_index j, T value) {
      if (j != i && value != T{}) sides[a.global_column(j) < first + i ? 0 : 1] = 1;
    });
  }
  max_each(a.team(), sides);
  return sides[0] + sides[1] == 1;
}

/// Collective. Whether more than one row in a hundred has an |aᵢⱼ| above 100 √|aᵢᵢ aⱼⱼ|, which no
/// definite matrix has.
template <Scalar T>
bool has_tiny_pivots(const setup_matrix<T>& a) {
  std::vector<double> roots;
  for (const T value : a.diagonal()) roots.push_back(std::sqrt(std::abs(value)));
  roots = a.with_ghosts(roots);
  global_index weak = 0;
  for (local_index i = 0; i < a.local_rows(); ++i) {
    const sparse_row<T> row = a.row(i);
    bool found = false;
    for (std::size_t k = 0; k < row.size() && !found; ++k) {
      found = std::abs(row.values[k]) > 100 * roots[i] * roots[row.columns[k]];
    }
    if (found) ++weak;
  }
  return 100 * sum_all(a.team(), weak) > a.rows();
}

}  // namespace sparloom::detail
