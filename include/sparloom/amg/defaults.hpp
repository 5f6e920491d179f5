#pragma once

// Choosing what the options leave open, from the matrix alone.

#include <sparloom/amg/aggregation.hpp>
#include <sparloom/amg/method.hpp>
#include <sparloom/solve/polynomial.hpp>

namespace sparloom::detail {

template <Scalar T>
amg_coarsening<T> chosen_coarsening(const level<T>& /*finest*/, const amg_options& options) {
  return amg_coarsening<T>(aggregation{options.strength.value_or(0.1)});
}

template <Scalar T>
amg_smoothing<T> chosen_smoothing(const level<T>& /*finest*/, const amg_options& options) {
  const int degree = options.sweeps.value_or(2);
  return {chebyshev{degree, 0.2}, text("Chebyshev, degree ", degree)};
}

}  // namespace sparloom::detail
