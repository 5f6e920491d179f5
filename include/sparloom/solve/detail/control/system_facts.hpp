#pragma once

#include <functional>
#include <optional>
#include <span>

#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom::detail {

/// The steps in which a method gained its last two digits. They are a correction to the iterate
/// before them, so their length is about that iterate's error.
struct last_stretch {
  static constexpr double span = 100;  ///< it begins where the residual is so many times the goal

  double length;     ///< ‖Δx‖
  double reduction;  ///< of the residual
};

/// What `solve` knows of a system, and a Krylov method that is called by name does not. All is
/// optional, and borrowed.
template <Scalar T>
struct system_facts {
  /// A, if the method's operator lacks the `eliminated` rows and columns, where x is already right.
  any_operator<T> whole{};
  std::span<const local_index> eliminated{};
  double reference = 1;  ///< rtol is relative to this part of ‖b‖
  std::optional<std::span<const real_t<T>>> row_norms{};
  int field_count = 1;
  std::span<const int> fields{};  ///< of each row, if there are several
  bool doubtful = false;  ///< whether the last stretch is no proof, so that x is always checked
  bool current = false;   ///< whether the preconditioner was made of these very values
  /// Sees each iteration of a pass or a check, with its goal, and returns false to stop.
  std::function<bool(const iteration&, double)> proceed{};

  /// The solve sets this if it fails although its backward error is at rounding level.
  bool at_rounding = false;
};

}  // namespace sparloom::detail
