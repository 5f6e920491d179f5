#include "outcome.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "../input/numbering.hpp"
#include "../shell/hyphenated.hpp"

namespace program {
namespace {

/// The remedy in the terms of the command line.
std::string flags_for(sl::remedy remedy) {
  switch (remedy) {
    case sl::remedy::more_iterations: return "Try a higher --max-iterations.";
    case sl::remedy::no_fixed_steps: return "Leave out fixed_steps to iterate until --rtol is met.";
    case sl::remedy::larger_tolerance: return "Give an --rtol or an --atol that allows that.";
    case sl::remedy::consistent_right_side:
      return "Check the sources; --write-unconverged writes the least-squares solution.";
    case sl::remedy::automatic_method: return "Leave out --solver.";
    case sl::remedy::automatic_preconditioner:
      return "Leave out --preconditioner and AMG's options.";
    case sl::remedy::coordinates: return "Give --coordinates or --modes.";
    case sl::remedy::gradient: return "If so, give --gradient and --coordinates.";
    case sl::remedy::allow_direct: return "Leave out --no-direct.";
    case sl::remedy::install_direct: return "Build the program with SuperLU or MUMPS.";
    case sl::remedy::repartition: return fmt::format("Try --reorder {}.", best_reordering());
    default: return std::string(explain(remedy));
  }
}

void report_notes(context& run, const sl::solve_report& result) {
  run.out.set("notes", result.notes);
  for (const std::string& note : result.notes) run.out.explain("Note", note);
}

void report_attempts(context& run, const std::vector<sl::solve_attempt>& attempts) {
  for (std::size_t k = 0; k < attempts.size(); ++k) {
    const sl::solve_attempt& a = attempts[k];
    const auto set = [&](std::string_view key, report::value value) {
      run.out.set(fmt::format("attempts/{}/{}", k, key), std::move(value));
    };
    const std::string name =
        fmt::format("{} with {}", hyphenated(a.solver), hyphenated(a.preconditioner));
    set("name", name);
    set("solver", hyphenated(a.solver));
    set("preconditioner", hyphenated(a.preconditioner));
    set("reason", a.reason);
    set("iterations", a.iterations);
    set("seconds", a.seconds);
    set("end", a.end);
    if (attempts.size() == 1) return run.out.explain("Choice", a.reason);
    run.out.explain(k == 0 ? "Attempts" : "",
                    fmt::format("{}. {} ({}): {} after {}, {}", k + 1, name, a.reason, a.end,
                                counted(a.iterations, "iteration"), duration(a.seconds)));
  }
}

}  // namespace

void report_advice(context& run, std::string_view cause, sl::remedy remedy) {
  if (cause.empty()) return;
  const std::string flags = flags_for(remedy);
  const std::string advice = fmt::format("{}{}{}", cause, flags.empty() ? "" : " ", flags);
  run.out.set("advice", advice);
  run.out.explain("Advice", advice);
}

void report_plan(context& run, const sl::solve_report& plan) {
  run.out.set("plan/solver", hyphenated(plan.solver));
  run.out.set("plan/preconditioner", hyphenated(plan.preconditioner));
  run.out.set("plan/reason", plan.reason);
  run.out.explain("Plan", fmt::format("{} with {}: {}", hyphenated(plan.solver),
                                      hyphenated(plan.preconditioner), plan.reason));
  report_notes(run, plan);
  report_advice(run, plan.cause, plan.remedy);
}

void report_outcome(context& run, const sl::solve_report& result) {
  run.out.set("solver", hyphenated(result.solver));
  run.out.set("preconditioner", hyphenated(result.preconditioner));
  run.out.set("nullspace_dimension", result.nullspace_dimension);
  run.out.set("prescribed_rows", result.prescribed_rows);
  run.out.set("status", std::string(to_string(result.status)));
  run.out.set("iterations", result.iterations);
  run.out.set("relative_residual", result.relative_residual);
  run.out.set("error_estimate", result.error_estimate);
  if (result.nullspace_dimension > 0) {
    run.out.say("Nullspace",
                counted(result.nullspace_dimension, "floating component") + ", so x is not unique");
  }
  report_notes(run, result);
  report_attempts(run, result.attempts);
  run.out.say("Solver", fmt::format("{}, preconditioner {}", hyphenated(result.solver),
                                    hyphenated(result.preconditioner)));
  run.out.say("Status",
              fmt::format("{}{} after {}, true relative residual {:.2e}",
                          result.succeeded() ? "" : "NOT converged: ", to_string(result.status),
                          counted(result.iterations, "iteration"), result.relative_residual));
  if (std::isfinite(result.error_estimate))
    run.out.say("Error", fmt::format("about {:.0e} of x, estimated", result.error_estimate));
  if (!result.converged()) {
    run.out.set("reason", result.explanation);
    run.out.explain("Reason", result.explanation);
  }
  report_advice(run, result.cause, result.remedy);
}

}  // namespace program
