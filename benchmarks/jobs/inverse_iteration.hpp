#pragma once

// The outer loop of the NAS CG benchmark.

#include <algorithm>
#include <cmath>
#include <vector>

namespace bench {

/// Collective. Returns 1 / (x · z) of the last step. `solve(x, z)` takes the benchmark's 25 steps
/// of CG, and makes the product for the true residual.
template <class Solve, class Dot>
double inverse_iteration(int owned, int steps, const Solve& solve, const Dot& dot) {
  std::vector<double> x(owned, 1.0);
  std::vector<double> z(owned);
  double estimate = 0;
  for (int step = 0; step < steps; ++step) {
    std::ranges::fill(z, 0.0);
    solve(x, z);
    estimate = 1 / dot(x, z);
    const double scale = 1 / std::sqrt(dot(z, z));
    std::ranges::transform(z, x.begin(), [=](double value) { return scale * value; });
  }
  return estimate;
}

}  // namespace bench
