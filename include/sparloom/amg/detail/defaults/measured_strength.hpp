#pragma once

// The strength threshold, from algebraic distances (Ron, Safro and Brandt, 2011).

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include <sparloom/amg/detail/level.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>

namespace sparloom::detail {

/// Collective. Hashed values after `steps` Jacobi sweeps on A x = 0, whose weights are the
/// reciprocal roots of Chebyshev's polynomial on [4 λmax / steps², λmax], with their ghosts.
template <Scalar T, Scalar L>
buffer<L> smooth_error(const level<T>& fine, const setup_product<L>& multiply,
                       std::span<const L> diagonal, int steps) {
  buffer<L> inverse(fine.size());
  buffer<L> x(fine.a.cols.size());
  buffer<L> next(x.size());
  parallel_for(fine.size(), fine.team().threads(), [&, first = fine.a.rows.first()](local_index i) {
    inverse[i] = diagonal[i] == L{} ? L{} : L{1} / diagonal[i];
    x[i] = diagonal[i] == L{} ? 0 : static_cast<real_t<L>>(uniform(first + i) - 0.5);
  });
  sync_errors(fine.team());
  const double lower = 4.0 / (steps * steps);
  for (int k = 0; k < steps; ++k, std::swap(x, next)) {
    const double root =
        (1 + lower + (1 - lower) * std::cos(std::numbers::pi * (k + 0.5) / steps)) / 2;
    multiply(x.data(), next.data(),
             {.omega = static_cast<real_t<L>>(-1 / (root * fine.lambda_max)),
              .d = inverse.data(),
              .u = x.data()});
  }
  fetch_ghosts<L>(fine.team(), fine.halo, x);
  return x;
}

/// Collective. In an M-matrix a large entry is a strong connection. With positive off-diagonals it
/// need not be: finite elements for anisotropy have sizeable entries across the weak direction. So
/// this sorts the entries into classes by size, and takes the lowest threshold above which smooth
/// error varies about as little, in the mean of |xᵢ − xⱼ|², as it does along the largest entries.
/// `x(j)` is that error in a local column.
template <Scalar T, class Error>
double strength_shown_by(const level<T>& fine, int sampled_rows, const Error& x) {
  static constexpr std::array thresholds{0.7, 0.4, 0.25, 0.1};
  constexpr std::size_t classes = thresholds.size();
  std::array<double, 2 * classes> sums{};  // of the squares, and then of the entries
  const global_index first = fine.a.rows.first();
  const global_index stride = 1 + fine.matrix.rows() / sampled_rows;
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
      sums[c] += std::norm(x(i) - x(j));
      sums[classes + c] += 1;
    });
  }
  sum_each(fine.team(), sums);
  constexpr std::array as_little{1.0, 1.6, 1.9, 1.9};  // smaller entries also span longer distances
  double threshold = thresholds[0];
  for (std::size_t c = 1; c < classes; ++c) {
    if (100 * sums[classes + c] < sums[classes]) continue;  // too few to tell
    if (sums[c] * sums[classes] > as_little[c] * sums[0] * sums[classes + c]) break;
    threshold = thresholds[c];
  }
  return threshold;
}

/// Collective.
template <Scalar T>
double measured_strength(const level<T>& fine, row_statistics rows) {
  if (fine.unknowns.block_size > 1 || fine.unknowns.modes.cols > 1) return 0.1;
  if (!rows.positive_off_diagonals()) return 0.25;
  const buffer<T> x =
      with_fastest_product(fine.matrix, fine.single, [&](const auto& multiply, auto diagonal) {
        const auto error = smooth_error(fine, multiply, diagonal, 6);
        return buffer<T>(error.begin(), error.end());
      });
  return strength_shown_by(fine, 8192, [&](local_index j) { return x[j]; });
}

}  // namespace sparloom::detail
