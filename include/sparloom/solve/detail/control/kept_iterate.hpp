#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <utility>

#include <sparloom/solve/detail/control/linear_system.hpp>

namespace sparloom::detail {

/// An iterate that a failed solve may go back to. It is zero, and takes no memory, until `keep`.
template <Scalar T>
class kept_iterate {
 public:
  /// Collective.
  void keep(linear_system<T>& system, const T* x) {
    if (!std::exchange(allocated_, true)) {
      values_ = system.make_vector();
      sync_errors(system.team());
    }
    system.copy(x, values_.data());
  }

  void restore(std::span<T> x) const {
    if (!allocated_) std::ranges::fill(x, T{});
    std::ranges::copy(values_, x.begin());
  }

  double residual = std::numeric_limits<double>::infinity();  ///< relative to b

 private:
  bool allocated_ = false;
  std::span<T> values_;
};

}  // namespace sparloom::detail
