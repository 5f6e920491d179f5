#pragma once

#include <concepts>
#include <functional>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include <sparloom/core/operator.hpp>
#include <sparloom/core/option_table.hpp>
#include <sparloom/solve/any_nullspace.hpp>

namespace sparloom {

/// Why a solver stopped.
enum class status {
  converged,        ///< the true residual meets the tolerance, and x passes the acceptance test
  iteration_limit,  ///< `max_iterations` were not enough
  stagnation,       ///< the residual has stopped falling
  indefinite_matrix,
  indefinite_preconditioner,
  non_finite,    ///< a NaN or an infinity turned up
  stopped,       ///< by the monitor, or after `fixed_steps`
  breakdown,     ///< the method would divide by zero
  divergence,    ///< the residual has grown beyond hope
  inconsistent,  ///< A is singular, and b is not in its range
  nonhermitian_matrix,
  nonhermitian_preconditioner,
  /// A success: the residual is above the tolerance, but every row's is as small as rounding
  /// allows, and the estimated error is small.
  rounding_limited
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
    case status::breakdown: return "breakdown";
    case status::divergence: return "divergence";
    case status::inconsistent: return "inconsistent";
    case status::nonhermitian_matrix: return "nonhermitian_matrix";
    case status::nonhermitian_preconditioner: return "nonhermitian_preconditioner";
    case status::rounding_limited: return "rounding_limited";
  }
  return "unknown";
}

/// What happened, and what to try, for a person. Local.
constexpr std::string_view explain(status s) {
  switch (s) {
    case status::converged: return "the true residual meets the tolerance";
    case status::iteration_limit: return "the iteration limit came first; raise it to go on";
    case status::stagnation:
      return "the residual has stopped falling; rounding may not allow this tolerance, or the "
             "method may need a stronger preconditioner or a longer restart";
    case status::indefinite_matrix:
      return "the matrix is not definite, as CG needs it to be; try GMRES";
    case status::indefinite_preconditioner:
      return "the preconditioner is not definite, as CG needs it to be; the matrix may not be "
             "either. Try GMRES";
    case status::non_finite:
      return "a NaN or an infinity turned up; it was in b or the initial x, or else a product or "
             "the preconditioner overflowed";
    case status::stopped: return "the caller ended the iteration";
    case status::breakdown:
      return "the method would divide by zero; if the matrix is singular, give its nullspace, and "
             "otherwise try GMRES or another preconditioner";
    case status::divergence:
      return "the residual keeps growing; if the matrix is singular, give its nullspace, and "
             "otherwise try GMRES or another preconditioner";
    case status::inconsistent:
      return "the matrix is singular and b is not in its range, so there is no solution; check the "
             "sources and the boundary conditions";
    case status::nonhermitian_matrix:
      return "the matrix is not symmetric (Hermitian), as CG needs it to be; use GMRES or BiCGStab";
    case status::nonhermitian_preconditioner:
      return "the preconditioner is not symmetric (Hermitian), as CG needs it to be; use flexible "
             "CG or GMRES";
    case status::rounding_limited:
      return "x is as accurate as this precision allows; b is so small beside |A| |x| that "
             "rounding keeps the residual above the tolerance";
  }
  return "unknown";
}

/// What a monitor sees after each iteration. The numbers are the same on every rank.
struct iteration {
  int number;
  double relative_residual;  ///< the solver's recursive value, not the true one

  /// Forms this rank's part of the iterate, which costs a few passes over it.
  /// Local, until the monitor returns. Throws `error` if `x` has another length or scalar than b.
  template <Vector X>
  void solution(X&& x) const {
    form(typeid(std::ranges::range_value_t<X>), std::ranges::data(x), std::ranges::size(x));
  }

  /// The work behind `solution`. A `std::cref` in it takes no allocation.
  std::function<void(const std::type_info& scalar, void* x, std::size_t size)> form{};
};

/// Holds a callable that takes an `iteration` and returns nothing, or false to stop the solve.
class iteration_monitor : public std::function<bool(const iteration&)> {
 public:
  using function::function;

  template <std::invocable<const iteration&> F>
  requires std::is_void_v<std::invoke_result_t<F&, const iteration&>>
  // NOLINTNEXTLINE(google-explicit-constructor): it converts as a std::function does
  iteration_monitor(F watch)
      : function([watch = std::move(watch)](const iteration& now) mutable {
          watch(now);
          return true;
        }) {}
};

namespace detail {

/// Shows a `monitor` the iteration `now` with another number and residual, and with `change(x)`
/// done to its solution.
template <Scalar T, class Change>
bool show(const iteration_monitor& monitor, const iteration& now, int number, double residual,
          const Change& change) {
  const auto form = [&](const std::type_info& scalar, void* x, std::size_t size) {
    now.form(scalar, x, size);
    change(std::span(static_cast<T*>(x), size));
  };
  return !monitor || monitor({number, residual, std::cref(form)});
}

}  // namespace detail

/// Which system is solved: A x = b, Aᵀ x = b or Aᴴ x = b.
enum class transposition { none, transpose, adjoint };

/// All but the monitor must be the same on every rank.
struct solve_options {
  double rtol = 1e-8;  ///< converged means ‖b − A x‖ ≤ rtol ‖b‖
  int max_iterations = 10000;
  /// Take exactly this many steps, even on an indefinite matrix, as the NAS benchmark does.
  std::optional<int> fixed_steps{};
  /// Called after each iteration on the ranks that give one. Returning false stops all ranks.
  iteration_monitor monitor{};
  /// The iterations after which GMRES starts again: 30, or what `solve` finds suitable.
  std::optional<int> restart{};
  any_nullspace nullspace{};  ///< a `nullspace<T>`, for a singular matrix
  double atol = 0;            ///< ‖b − A x‖ ≤ atol counts as converged too
  /// Another than `none` uses the `adjoint()` of A and of its preconditioner.
  transposition trans = transposition::none;

  static void list(auto& self, auto& table) {
    table.number("rtol", self.rtol, {0}, "the relative residual to reach");
    table.number("max_iterations", self.max_iterations, {0}, "the iterations to allow");
    table.number("fixed_steps", self.fixed_steps, {0},
                 "take exactly this many steps, whatever the residual", "none");
    table.number("restart", self.restart, {1, 10000},
                 "the iterations after which GMRES starts again", "automatic");
    table.number("atol", self.atol, {0}, "the absolute residual at which to stop too");
    table.choice("trans", self.trans, {"n", "t", "h"},
                 "solve with A, its transpose or its adjoint");
  }
};

/// The same on every rank.
struct [[nodiscard]] solve_result {
  sparloom::status status = status::stopped;
  int iterations = 0;
  double relative_residual = 0;  ///< ‖b − A x‖ / ‖b‖, computed afresh from the x returned
  /// Of ‖x − A⁻¹b‖ / ‖x‖, in the worst field. It is infinite if the solve did not get that far.
  double error_estimate = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool converged() const { return status == status::converged; }

  /// Whether x is the answer: `converged`, or `rounding_limited`.
  [[nodiscard]] bool succeeded() const { return converged() || status == status::rounding_limited; }
};

}  // namespace sparloom
