#pragma once

// The strength threshold, from algebraic distances (Ron, Safro and Brandt, 2011).

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include <sparloom/amg/defaults/row_statistics.hpp>
#include <sparloom/amg/level.hpp>

namespace sparloom::detail {

/// Collective. Hashed values after `steps` Jacobi sweeps on A x = 0, whose weights are the
/// reciprocal roots of Chebyshev's polynomial on [λmax / steps², λmax].
template <Scalar T>
buffer<T> smooth_error(const level<T>& fine, int steps) {
  vector_loops loops(fine.size(), fine.team().threads());
  buffer<T> inverse(fine.size());
  buffer<T> x(fine.size());
  buffer<T> next(fine.size());
  parallel_for(fine.size(), fine.team().threads(), [&](local_index i) {
    const T d = fine.norms.diagonal[i];
    inverse[i] = d == T{} ? T{} : T{1} / d;
    x[i] = d == T{} ? 0 : static_cast<real_t<T>>(uniform(fine.a.rows.first() + i) - 0.5);
  });
  setup_product<T> multiply(fine.matrix);
  sync_errors(fine.team());
  const double lower = 4.0 / (steps * steps);
  for (int k = 0; k < steps; ++k, std::swap(x, next)) {
    const double root =
        (1 + lower + (1 - lower) * std::cos(std::numbers::pi * (k + 0.5) / steps)) / 2;
    multiply(x.data(), next.data(),
             {.omega = static_cast<real_t<T>>(-1 / (root * fine.lambda_max)),
              .d = inverse.data(),
              .u = x.data()});
  }
  return x;
}

/// Collective. In an M-matrix a large entry is a strong connection. With positive off-diagonals it
/// need not be: finite elements for anisotropy have sizeable entries across the weak direction. So
/// this sorts the entries into classes by size, and takes the lowest threshold above which smooth
/// error varies about as little, in the mean of |xᵢ − xⱼ|², as it does along the largest entries.
template <Scalar T>
double measured_strength(const level<T>& fine) {
  if (fine.unknowns.block_size > 1 || fine.unknowns.modes.cols > 1) return 0.1;
  if (!row_statistics_of(fine.matrix).positive_off_diagonals) return 0.25;
  static constexpr std::array thresholds{0.7, 0.4, 0.25, 0.1};
  constexpr std::size_t classes = thresholds.size();
  buffer<T> x = smooth_error(fine, 6);
  x.resize(fine.a.cols.size());
  fetch_ghosts<T>(fine.team(), fine.halo, x);
  std::array<double, 2 * classes> sums{};  // of the squares, and then of the entries
  const global_index first = fine.a.rows.first();
  const global_index stride = 1 + fine.matrix.rows() / 8192;
  for (global_index run = first / stride; run * stride < first + fine.size(); ++run) {
    const global_index row = run * stride + static_cast<global_index>(hash(run) % stride);
    if (!fine.a.rows.owns(row)) continue;
    const auto i = static_cast<local_index>(row - first);
    const double sign = std::real(fine.norms.diagonal[i]) < 0 ? 1 : -1;
    double largest = 0;
    fine.a.entries.for_row(
        i, [&](local_index, T value) { largest = std::max(largest, sign * std::real(value)); });
    fine.a.entries.for_row(i, [&](local_index j, T value) {
      const auto reached = [&](double threshold) {
        return sign * std::real(value) > 0.9999 * threshold * largest;
      };
      const std::size_t c = std::ranges::find_if(thresholds, reached) - thresholds.begin();
      if (c == classes) return;
      sums[c] += std::norm(x[i] - x[j]);
      sums[classes + c] += 1;
    });
  }
  sync_errors(fine.team());
  fine.team().reduce(sums, reduction::sum);
  constexpr double as_little = 1.6;
  double threshold = thresholds[0];
  for (std::size_t c = 1; c < classes; ++c) {
    if (100 * sums[classes + c] < sums[classes]) continue;  // too few to tell
    if (sums[c] * sums[classes] > as_little * sums[0] * sums[classes + c]) break;
    threshold = thresholds[c];
  }
  return threshold;
}

}  // namespace sparloom::detail
