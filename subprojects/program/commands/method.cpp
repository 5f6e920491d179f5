#include "method.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "../report/diagnosis.hpp"
#include "../report/levels.hpp"
#include "../report/outcome.hpp"

namespace program {
namespace {

template <sl::Scalar T>
sl::solver<T> solver_for(sl::solver_settings how, context& run, const sl::basic_matrix<T>& a,
                         sl::setup_context<T> known) {
  how.amg.progress = [&run](int level, sl::global_index rows) {
    run.progress.show(fmt::format("setup: AMG level {}, {}", level, counted(rows, "row")));
  };
  how.amg.profile = run.options.phases;
  sl::solver_options<T> options = how.for_scalar<T>();
  options.context = std::move(known);
  options.progress = [&run](std::string_view name) {
    run.progress.show(fmt::format("setup: {}", name));
  };
  sl::solver<T> made(a, options);
  constexpr double bearable = 1e-6;
  const bool needs_symmetry =
      how.solver == "minres" || (how.solver.ends_with("cg") && how.solver != "flexible-cg");
  if (needs_symmetry && made.report().asymmetry >= bearable) {
    fail("--solver ", how.solver,
         " needs a symmetric (Hermitian) matrix, and this one differs from its transpose by ",
         fmt::format("{:.1e}", made.report().asymmetry),
         " of its size; use --solver gmres or --solver bicgstab, or insist with --solver "
         "flexible-cg");
  }
  return made;
}

/// Local. The first failure stands for all columns, or else the last solve.
void merge(std::optional<sl::solve_report>& all, sl::solve_report next) {
  if (!all) {
    all = std::move(next);
    return;
  }
  const bool keeps = !all->succeeded() || (!all->converged() && next.converged());
  sl::solve_report both = keeps ? *all : next;
  both.iterations = all->iterations + next.iterations;
  both.restorations = all->restorations + next.restorations;
  both.setup_seconds = all->setup_seconds + next.setup_seconds;
  both.relative_residual = std::max(all->relative_residual, next.relative_residual);
  both.error_estimate = std::max(all->error_estimate, next.error_estimate);
  both.profile = next.profile;
  both.attempts = all->attempts;
  sl::solve_attempt& resumed = next.attempts.front();
  resumed.iterations += both.attempts.back().iterations;
  resumed.seconds += both.attempts.back().seconds;
  both.attempts.pop_back();
  both.attempts.insert(both.attempts.end(), next.attempts.begin(), next.attempts.end());
  all = std::move(both);
}

/// Local. Of a table with runs of `width` values.
template <sl::Scalar T>
std::vector<T> transposed(const std::vector<T>& table, std::size_t width) {
  std::vector<T> out(table.size());
  for (std::size_t k = 0; k < table.size(); ++k)
    out[k % width * (table.size() / width) + k / width] = table[k];
  return out;
}

template <sl::Scalar T>
void report_levels(context& run, const sl::basic_matrix<T>& a, const sl::solve_report& result) {
  if (result.amg) report_hierarchy(run, *result.amg);
  if (result.profile) report_profile(run, *result.profile);
  if (result.amg) return;
  const auto active = static_cast<int>(sl::sum_over_ranks(run.team, a.local_rows() > 0));
  set_levels(run, {{a.rows(), a.nnz(), active, a.traffic()}});
}

}  // namespace

template <sl::Scalar T>
bool solve_by(method how, context& run, const sl::basic_matrix<T>& a, sl::setup_context<T> known,
              const sl::dense_rows<T>& b, sl::dense_rows<T>& x) {
  const double composing = run.lap();
  sl::solver<T> solver = solver_for(how, run, a, std::move(known));
  sl::solve_options options = how.solve;
  std::optional<sl::solve_report> result;
  int number = 0;
  options.monitor = [&](const sl::iteration& now) {
    ++number;
    if (how.solve.monitor) how.solve.monitor({number, now.relative_residual});
    if (number == 1 || run.progress.due())
      run.progress.show(
          fmt::format("solving: iteration {}, residual {:.1e}", number, now.relative_residual));
  };
  a.time_phases(run.options.phases);
  if (b.cols == 1) {
    result = solver.solve(b.values, x.values, options);
  } else {
    std::vector<T> by_column = transposed(x.values, b.cols);
    for (sl::solve_report& next :
         solver.solve_columns(transposed(b.values, b.cols), by_column, b.cols, options))
      merge(result, std::move(next));
    x.values = transposed(by_column, a.local_rows());
  }
  const double both = run.lap();
  const double setting_up = std::min(both, sl::max_over_ranks(run.team, result->setup_seconds));
  run.report_stage("setup", composing + setting_up);
  run.report_stage("solve", both - setting_up);
  run.report_phases(a.phase_times());
  report_levels(run, a, *result);
  if (how.adaptive) {
    run.out.set("restarts", result->restorations);
    run.out.say("Adaptive", counted(result->restorations, "restart") + " with entries restored");
  }
  report_outcome(run, *result);
  if (!result->succeeded()) report_diagnosis(run, a);
  return result->succeeded();
}

template bool solve_by(method, context&, const sl::basic_matrix<double>&, sl::setup_context<double>,
                       const sl::dense_rows<double>&, sl::dense_rows<double>&);
template bool solve_by(method, context&, const sl::basic_matrix<complex>&,
                       sl::setup_context<complex>, const sl::dense_rows<complex>&,
                       sl::dense_rows<complex>&);

}  // namespace program
