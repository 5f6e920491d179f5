#pragma once

// The report's sentences: what was chosen and why, the likely cause of a failure or of slowness,
// and one thing to try that has not been tried. Nothing else of `solve` makes or reads a sentence.

#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sparloom/amg/amg.hpp>
#include <sparloom/automatic/detail/decide.hpp>
#include <sparloom/automatic/detail/system.hpp>

namespace sparloom::detail {

/// Local. `given` is the caller's name for its own.
constexpr std::string_view name_of(pc_kind kind, std::string_view given) {
  switch (kind) {
    case pc_kind::none: return "none";
    case pc_kind::jacobi: return "jacobi";
    case pc_kind::amg:
    case pc_kind::flow_amg:
    case pc_kind::penalty_amg:
    case pc_kind::wave_amg: return "amg";
    case pc_kind::ilu:
    case pc_kind::threshold_ilu:
    case pc_kind::gathered_ilu: return "ilu";
    case pc_kind::cpr: return "cpr";
    case pc_kind::field_split:
    case pc_kind::diagonal_split: return "field_split";
    case pc_kind::ams: return "ams";
    case pc_kind::direct: return "direct";
    case pc_kind::given: break;
  }
  return given;
}

/// Local. Why the step is taken. A direct one has factors of so many `entries`.
inline std::string sentence_for(const step& s, double entries) {
  switch (s.why) {
    case reason::named: return "it is named";
    case reason::tuned: return "its options are given";
    case reason::gradient: return "a discrete gradient is given";
    case reason::wave: return "the row sums are those of a wave, whose damped form AMG can solve";
    case reason::penalties: return "a few links are penalties, whose rows are solved exactly";
    case reason::expander: return "the graph is like a random one, which has little smooth error";
    case reason::definite: return "the matrix is symmetric, with a diagonal of one sign";
    case reason::nearly_definite:
      return "the matrix is nearly symmetric, but for the scale of its rows or for noise";
    case reason::cg_failed:
      return "CG has found the matrix or the preconditioner not to be definite or symmetric";
    case reason::fields: return "its fields are given";
    case reason::saddle_point: return "the matrix is a saddle point";
    case reason::not_definite:
      return "the matrix is not symmetric and definite, and ILU(0) is cheap";
    case reason::cells: return "the first unknown of each cell may be a pressure";
    case reason::wide_graph: return "the matrix is not symmetric, and its graph is wide";
    case reason::no_structure: return "threshold ILU with pivoting assumes no structure";
    case reason::whole_matrix:
      return text("threshold ILU of the whole matrix, down to ", s.drop_tolerance,
                  ", leaves out least");
    case reason::nothing_definite: return "no definite preconditioner is known for this matrix";
    case reason::small: return "the matrix is small";
    case reason::reused:
      return text("factors of ", std::llround(entries), " entries are cheaper for so many solves");
    case reason::cheaper:
      return text("factors of ", std::llround(entries), " entries are cheaper than iterating");
    case reason::last_resort:
      return text("factors of ", std::llround(entries), " entries are the last resort");
    case reason::least_slow: break;
  }
  return "it was slow, but the best so far";
}

/// Local. Puts the `method`, and what the analysis has found, into the `report`.
template <Scalar T>
void name_findings(const solve_attempt& method, const analysed_system<T>& system,
                   const any_nullspace& nullspace, solve_report& report) {
  const matrix_profile& a = system.profile;
  report.solver = method.solver;
  report.preconditioner = method.preconditioner;
  report.reason = method.reason;
  report.prescribed_rows = system.dirichlet.count();
  report.nullspace_dimension = nullspace.dimension();
  report.notes.clear();
  report.asymmetry = a.asymmetry;
  if (report.prescribed_rows > 0)
    report.notes.push_back(text("The rows that hold only their diagonal, ", report.prescribed_rows,
                                " in all, are solved first and eliminated."));
  if (a.zero_diagonal)
    report.notes.emplace_back(
        "The diagonal has zeros, so AMG and relaxation do not apply to the whole matrix.");
  if (a.hermitian && a.mixed_signs)
    report.notes.emplace_back(
        "The diagonal has both signs, so the matrix is indefinite: GMRES applies, and CG does "
        "not.");
  if (a.triangular)
    report.notes.emplace_back(
        "The matrix is triangular. If it is meant to be symmetric, it lacks a triangle: a file's "
        "banner may wrongly say general.");
}

struct advice {
  std::string cause{};
  sparloom::remedy remedy = remedy::none;
};

/// Local. What the caller could tell the solver about a matrix like this.
inline advice missing_hint(const matrix_profile& a, const resources& c) {
  if (a.hermitian && a.nearly_definite() && a.block_size > 1 && !c.has_modes) {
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
inline advice stronger_method(const matrix_profile& a, const resources& c, const obstacles& met,
                              const solve_report& report) {
  std::string cause = "The matrix is far from symmetric, or badly conditioned.";
  if (a.hermitian)
    cause = a.mixed_signs ? "The matrix is indefinite."
                          : "The matrix is badly conditioned or indefinite, and unlike diffusion.";
  if (a.weak_diagonal) cause = "The diagonal has zeros or tiny entries, which defeat relaxation.";
  if (report.status == status::non_finite)
    cause = "The input is finite, so the preconditioner probably overflowed.";
  if (c.preconditioner_named()) return {cause, remedy::automatic_preconditioner};
  if (c.method) return {cause, remedy::automatic_method};
  if (advice hint = missing_hint(a, c); !hint.cause.empty()) return hint;
  if (!c.direct_present) return {cause, remedy::install_direct};
  if (!c.direct_allowed) return {cause, remedy::allow_direct};
  if (met.unmet_bytes > 0)
    return {text(cause, " A direct solver would have needed ",
                 std::ceil(met.unmet_bytes / 1e8) / 10, " GB."),
            remedy::more_memory};
  if (report.succeeded()) return {cause};
  return {"Even an exact factorisation leaves a residual, so the matrix is singular, or nearly.",
          remedy::nullspace};
}

/// Local.
inline advice advise(const matrix_profile& a, const resources& c, const obstacles& met,
                     const solve_report& report, double rtol) {
  constexpr int slow = 100;
  const int iterations = report.attempts.empty() ? 0 : report.attempts.back().iterations;
  switch (report.status) {
    case status::converged:
    case status::rounding_limited:
      if (iterations > slow) return stronger_method(a, c, met, report);
      return iterations > slow / 3 && report.preconditioner == "amg" ? missing_hint(a, c)
                                                                     : advice{};
    case status::stopped: return {"The caller ended the iteration.", remedy::no_fixed_steps};
    case status::inconsistent:
      return {"The matrix is singular, and b is not in its range.", remedy::consistent_right_side};
    case status::indefinite_matrix:
    case status::indefinite_preconditioner:
    case status::nonhermitian_matrix:
    case status::nonhermitian_preconditioner:
      return {"The method needs a symmetric and definite system, and this is none.",
              remedy::automatic_method};
    default: break;
  }
  if (met.bad_input || !is_finite(report.relative_residual))
    return {"b, the first x or their product with A is not finite.", remedy::finite_input};
  if (met.at_rounding)
    return {text("The matrix is so badly conditioned that rounding leaves a residual of ",
                 report.relative_residual, ", and an error of about ", report.error_estimate, "."),
            remedy::larger_tolerance};
  if (report.status == status::iteration_limit &&
      (report.iterations <= slow || report.relative_residual < std::sqrt(rtol))) {
    return {"The iteration limit came while the residual could still fall.",
            remedy::more_iterations};
  }
  return stronger_method(a, c, met, report);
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
  if (!report.succeeded() && report.status != status::stopped &&
      report.status != status::inconsistent && report.relative_residual <= rtol) {
    return "|b - A x| meets the tolerance, but x is not shown to be right: some small rows are "
           "unsolved, or the estimated error is too large";
  }
  const std::string_view words = explain(report.status);
  return std::string(report.succeeded() ? words : words.substr(0, words.find(';')));
}

/// Completes the `report` of a solve that ended with the preconditioner `m`. Collective if AMG is
/// `profiled`, and otherwise local.
template <Scalar T>
void describe(const analysed_system<T>& system, const resources& c, const obstacles& met,
              const any_operator<T>& m, bool profiled, const solve_options& options,
              solve_report& report) {
  name_findings(report.attempts.back(), system, options.nullspace, report);
  const std::optional<amg<T>> cycle = amg<T>::held_by(m);
  report.amg = cycle ? std::optional(cycle->report()) : std::nullopt;
  report.profile = cycle && profiled ? std::optional(cycle->profile()) : std::nullopt;
  if (cycle)
    report.notes.insert(report.notes.end(), report.amg->notes.begin(), report.amg->notes.end());
  if (m && !state_of(m)->info.description.empty())
    report.notes.push_back("Field split: " + state_of(m)->info.description + ".");
  report.explanation = explanation_of(report, options.rtol);
  give_advice(advise(system.profile, c, met, report, options.rtol), system.scattered, report);
}

}  // namespace sparloom::detail
