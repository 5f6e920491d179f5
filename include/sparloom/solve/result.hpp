#pragma once

#include <functional>
#include <optional>
#include <string_view>

namespace sparloom {

/// Why a solver stopped.
enum class status {
  converged,        ///< the true residual meets the tolerance
  iteration_limit,  ///< `max_iterations` were not enough
  stagnation,       ///< the residual has stopped falling
  indefinite_matrix,
  indefinite_preconditioner,
  non_finite,  ///< a NaN or an infinity turned up
  stopped      ///< by the monitor, or after `fixed_steps`
};

/// The enumerator's name. Local.
constexpr std::string_view to_string(status s) {
  switch (s) {
    case status::converged: return "converged";
    case status::iteration_limit: return "iteration_limit";
    case status::stagnation: return "stagnation";
    case status::indefinite_matrix: return "indefinite_matrix";
    case status::indefinite_preconditioner: return "indefinite_preconditioner";
    case status::non_finite: return "non_finite";
    case status::stopped: return "stopped";
  }
  return "unknown";
}

/// What happened, and what to try, for a person. Local.
constexpr std::string_view explain(status s) {
  switch (s) {
    case status::converged: return "the true residual meets the tolerance";
    case status::iteration_limit: return "the iteration limit came first; raise it to go on";
    case status::stagnation:
      return "the residual has stopped falling; rounding may not allow this tolerance";
    case status::indefinite_matrix: return "the matrix is not definite, as CG needs it to be";
    case status::indefinite_preconditioner:
      return "the preconditioner is not definite, as CG needs it to be; the matrix may not be "
             "either";
    case status::non_finite: return "a NaN or an infinity turned up; check b and the initial x";
    case status::stopped: return "the caller ended the iteration";
  }
  return "unknown";
}

/// What a monitor sees after each iteration. It is the same on every rank.
struct iteration {
  int number;
  double relative_residual;  ///< the solver's running value, not the true one
};

/// All but the monitor must be the same on every rank.
struct solve_options {
  double rtol = 1e-8;  ///< converged means ‖b − A x‖ ≤ rtol ‖b‖
  int max_iterations = 10000;
  /// Take exactly this many steps, even on an indefinite matrix, as the NAS benchmark does.
  std::optional<int> fixed_steps{};
  /// Called after each iteration on the ranks that give one. Returning false stops all ranks.
  std::function<bool(const iteration&)> monitor{};
};

/// The same on every rank.
struct [[nodiscard]] solve_result {
  sparloom::status status = status::stopped;
  int iterations = 0;
  double relative_residual = 0;  ///< ‖b − A x‖ / ‖b‖, computed afresh from the x returned

  [[nodiscard]] bool converged() const { return status == status::converged; }
};

}  // namespace sparloom
