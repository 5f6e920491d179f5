#pragma once

// Small systems that every rank holds whole, as references for the solvers.

#include <cmath>
#include <complex>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/storage/csr.hpp>

#include "support/team.hpp"
#include "support/whole_matrix.hpp"

namespace test {

template <class T>
using rows_matrix = sparloom::bra<T, sparloom::csr>;

template <class T>
whole_matrix<T> tridiagonal(global_index n, T below, T diagonal, T above) {
  whole_matrix<T> a{n, n};
  for (global_index i = 0; i < n; ++i) {
    if (i > 0) a.entries.push_back({i, i - 1, below});
    a.entries.push_back({i, i, diagonal});
    if (i + 1 < n) a.entries.push_back({i, i + 1, above});
  }
  return a;
}

/// The Laplacian of paths through the nodes 0, step, 2 step, ... modulo n, of `length` nodes each.
inline whole_matrix<double> paths(global_index n, global_index length, global_index step = 1) {
  whole_matrix<double> a{n, n};
  for (global_index k = 1; k < n; ++k) {
    if (k % length == 0) continue;
    const global_index i = (k - 1) * step % n;
    const global_index j = k * step % n;
    const double w = 1 + 0.1 * static_cast<double>(k % 3);
    a.entries.insert(a.entries.end(), {{i, i, w}, {j, j, w}, {i, j, -w}, {j, i, -w}});
  }
  std::ranges::stable_sort(a.entries, {}, &sparloom::triplet<double>::row);
  return a;
}

/// On several ranks, some own no rows.
template <class T, class Matrix = rows_matrix<T>>
Matrix spread(const whole_matrix<T>& a) {
  return {world(), a.share(ragged(a.rows, world().size(), 1), world().rank())};
}

template <class T>
std::vector<T> mine(const sparloom::basic_matrix<T>& a, const std::vector<T>& whole) {
  return part_of(whole, a.row_owners(), world().rank());
}

template <class T>
std::vector<T> gathered(const std::vector<T>& part) {
  return sparloom::detail::gather_all<T>(world(), part);
}

/// ‖u − v‖ / ‖v‖.
template <class T>
double distance(const std::vector<T>& u, const std::vector<T>& v) {
  double gap = 0;
  double size = 0;
  for (std::size_t i = 0; i < v.size(); ++i) {
    gap += std::norm(u[i] - v[i]);
    size += std::norm(v[i]);
  }
  return std::sqrt(gap / size);
}

}  // namespace test
