#pragma once

// Counted work. The unit is one entry of a sparse product, about a nanosecond of one core.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/automatic/examine.hpp>
#include <sparloom/pc/api/direct.hpp>

namespace sparloom::detail {

inline constexpr double endless = std::numeric_limits<double>::max();

/// Ordering and symbolic factorisation, which one rank does while the others wait.
inline double analysis_work(const matrix_profile& a) {
  return a.cores * (50 * a.nnz + 1000 * a.rows);
}

/// Numeric factorisation and a solve, as fitted to MUMPS. Dense fronts run at 15 flops a unit.
inline double factor_work(const matrix_profile& a, const direct_cost& cost) {
  return cost.flops / 15 + 5 * cost.factor_entries + 100 * a.nnz + 6000 * a.rows;
}

/// One iteration of `method`, whose preconditioner takes `per_application`.
inline double iteration_work(const matrix_profile& a, krylov_method method, int restart,
                             double per_application) {
  constexpr double latency = 5000;
  const double once = a.nnz + per_application + 6 * a.rows + latency;
  if (method == krylov_method::bicgstab) return 2 * once;
  return method == krylov_method::gmres ? once + 0.5 * std::min(restart, 60) * a.rows : once;
}

/// Extrapolates the residuals of one run of a method.
class convergence_forecast {
 public:
  void add(double residual) {
    lowest_.push_back(lowest_.empty() ? residual : std::min(residual, lowest_.back()));
  }

  /// From the first iteration's residual down to `residual`.
  [[nodiscard]] double digits_to(double residual) const {
    const double digits =
        lowest_.empty() ? 0 : std::log10(lowest_.front() / std::max(residual, 1e-16));
    return digits > 0 ? std::min(digits, 32.0) : 0;
  }

  /// The iterations still needed for `goal`, at the mean rate of the later two thirds so far.
  [[nodiscard]] double remaining(double goal) const {
    const std::size_t window = 2 * lowest_.size() / 3;
    if (window == 0) return endless;
    const double gained = std::log(lowest_[lowest_.size() - 1 - window] / lowest_.back());
    const double needed = std::log(lowest_.back() / std::max(goal, 1e-16));
    return gained > 0 ? static_cast<double>(window) * needed / gained : endless;
  }

 private:
  std::vector<double> lowest_;
};

}  // namespace sparloom::detail
