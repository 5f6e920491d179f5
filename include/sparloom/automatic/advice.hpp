#pragma once

// The likely cause of a failure or of slowness, and one thing to try that has not been tried.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include <sparloom/automatic/api/solve.hpp>
#include <sparloom/automatic/examine.hpp>
#include <sparloom/matrix/scattering.hpp>

namespace sparloom::detail {

struct advice {
  std::string cause{};
  sparloom::remedy remedy = remedy::none;
};

/// What the advice depends on, besides the matrix and the report.
struct circumstances {
  bool method_named = false;
  bool preconditioner_named = false;
  bool has_modes = false;  ///< or coordinates
  bool has_gradient = false;
  bool direct_allowed = false;
  bool direct_present = false;
  double unmet_bytes = 0;  ///< of factors that do not fit
  bool at_rounding = false;
  double rtol = 0;
};

/// Local. What the caller could tell the solver about a matrix like this.
inline advice missing_hint(const matrix_profile& a, const circumstances& c) {
  if (a.hermitian && a.diffusive() && a.block_size > 1 && !c.has_modes) {
    return {text("The matrix has nodes of ", a.block_size,
                 " unknowns, as in elasticity, and AMG does not know their rotations."),
            remedy::coordinates};
  }
  if (a.curl_like && !c.has_gradient && !c.has_modes) {
    return {
        "The off-diagonal entries have both signs alike, as those of edge elements do, whose "
        "gradients AMG cannot see.",
        remedy::gradient};
  }
  return {};
}

/// Local. Why no method has done well, and what stronger one there is.
inline advice stronger_method(const matrix_profile& a, const circumstances& c,
                              const solve_report& report) {
  std::string cause = "The matrix is far from symmetric, or badly conditioned.";
  if (a.hermitian)
    cause = a.mixed_signs ? "The matrix is indefinite."
                          : "The matrix is badly conditioned or indefinite, and unlike diffusion.";
  if (a.weak_diagonal) cause = "The diagonal has zeros or tiny entries, which defeat relaxation.";
  if (report.status == status::non_finite)
    cause = "The input is finite, so the preconditioner probably overflowed.";
  if (c.preconditioner_named) return {cause, remedy::automatic_preconditioner};
  if (c.method_named) return {cause, remedy::automatic_method};
  if (advice hint = missing_hint(a, c); !hint.cause.empty()) return hint;
  if (!c.direct_present) return {cause, remedy::install_direct};
  if (!c.direct_allowed) return {cause, remedy::allow_direct};
  if (c.unmet_bytes > 0)
    return {text(cause, " A direct solver would have needed ", std::ceil(c.unmet_bytes / 1e8) / 10,
                 " GB."),
            remedy::more_memory};
  if (report.succeeded()) return {cause + " A direct solver would have been slower still."};
  return {"Even an exact factorisation leaves a residual, so the matrix is singular, or nearly.",
          remedy::nullspace};
}

/// Local.
inline advice advise(const matrix_profile& a, const circumstances& c, const solve_report& report) {
  constexpr int slow = 100;
  const int iterations = report.attempts.empty() ? 0 : report.attempts.back().iterations;
  switch (report.status) {
    case status::converged:
    case status::rounding_limited:
      if (iterations > slow) return stronger_method(a, c, report);
      return iterations > slow / 3 && report.preconditioner == "amg" ? missing_hint(a, c)
                                                                     : advice{};
    case status::stopped: return {"The caller ended the iteration.", remedy::no_fixed_steps};
    case status::inconsistent:
      return {"The matrix is singular, and b has a part in its nullspace.",
              remedy::consistent_right_side};
    case status::indefinite_matrix:
    case status::indefinite_preconditioner:
    case status::nonhermitian_matrix:
    case status::nonhermitian_preconditioner:
      return {"The method needs a symmetric and definite system, and this is none.",
              remedy::automatic_method};
    default: break;
  }
  if (!is_finite(report.relative_residual))
    return {"b, the first x or their product with A is not finite.", remedy::finite_input};
  if (c.at_rounding)
    return {text("Rounding allows no smaller residual than about ", report.relative_residual,
                 ", because |A| |x| is so large beside b."),
            remedy::larger_tolerance};
  if (report.status == status::iteration_limit &&
      (report.iterations <= slow || report.relative_residual < std::sqrt(c.rtol))) {
    return {"The iteration limit came while the residual could still fall.",
            remedy::more_iterations};
  }
  return stronger_method(a, c, report);
}

/// Local. Puts the advice into the `report`. A scattered numbering costs only time, so it yields to
/// any `other` cause.
inline void give_advice(advice other, const std::optional<scattering>& scattered,
                        solve_report& report) {
  if (scattered && other.cause.empty()) {
    other = {scattered->describe(), remedy::repartition};
  } else if (scattered) {
    report.notes.push_back(scattered->describe());
  }
  report.cause = std::move(other.cause);
  report.remedy = other.remedy;
}

/// Local. What happened, without the remedies that `explain` adds for a method that is named.
inline std::string explanation_of(const solve_report& report, double rtol) {
  if (!report.succeeded() && report.status != status::stopped && report.relative_residual <= rtol) {
    return "|b - A x| meets the tolerance, but the test with every row scaled to one size fails: "
           "some small rows are unsolved";
  }
  const std::string_view words = explain(report.status);
  return std::string(report.succeeded() ? words : words.substr(0, words.find(';')));
}

}  // namespace sparloom::detail
