#include "method.hpp"

#include <fmt/core.h>

#include <sparloom/core/names.hpp>
#include <sparloom/solve/cg.hpp>
#include <sparloom/solve/polynomial.hpp>

#include "multigrid.hpp"

namespace program {
namespace {

void report_hierarchy(context& run, const sl::amg_report& amg) {
  run.out.set("amg/coarsening", amg.coarsening);
  run.out.set("amg/smoother", amg.smoother);
  run.out.set("amg/block_size", amg.block_size);
  run.out.set("amg/modes", amg.modes);
  run.out.set("amg/single_precision", amg.single_precision);
  run.out.set("amg/direct_coarse_solve", amg.direct_coarse_solve);
  run.out.set("amg/operator_complexity", amg.operator_complexity);
  run.out.say("Coarsening", amg.coarsening);
  if (amg.block_size > 1 || amg.modes > 1) {
    run.out.say("", fmt::format("{} in a node, {}", counted(amg.block_size, "unknown"),
                                counted(amg.modes, "near-nullspace vector")));
  }
  run.out.say("Smoother", amg.smoother);
  run.out.say("Cycle",
              fmt::format("{} precision, operator complexity {:.2f}, last level {}",
                          amg.single_precision ? "single" : "double", amg.operator_complexity,
                          amg.direct_coarse_solve ? "solved directly" : "only smoothed"));

  constexpr std::string_view row = "{:>5}{:>13}{:>15}{:>7}{:>10}{:>12}";
  run.out.say("Levels",
              fmt::format(row, "level", "rows", "nonzeros", "ranks", "messages", "words"));
  for (int k = 0; const sl::amg_level& level : amg.levels) {
    run.out.say("",
                fmt::format(row, k++, grouped(level.rows), grouped(level.nnz), level.active_ranks,
                            grouped(level.traffic.messages), grouped(level.traffic.words)));
  }
}

void set_levels(context& run, const std::vector<sl::amg_level>& levels) {
  for (int k = 0; const sl::amg_level& level : levels) {
    const std::string path = fmt::format("levels/{}/", k++);
    run.out.set(path + "rows", level.rows);
    run.out.set(path + "nnz", level.nnz);
    run.out.set(path + "active_ranks", level.active_ranks);
    run.set_traffic(path + "traffic", level.traffic);
  }
}

template <sl::Scalar T>
preconditioner<T> prepare(method& how, context& run, const sl::basic_matrix<T>& a) {
  if (how.preconditioner == "automatic") how.preconditioner = "amg";
  if (how.preconditioner == "amg") {
    how.amg.progress = [&run](int level, sl::global_index rows) {
      run.progress.show(fmt::format("setup: AMG level {}, {}", level, counted(rows, "row")));
    };
    const multigrid<T> built = build_multigrid(a, how.amg);
    report_hierarchy(run, built.report);
    set_levels(run, built.report.levels);
    return built.cycle;
  }
  const auto active = static_cast<int>(sl::detail::sum_all(run.team, a.local_rows() > 0));
  set_levels(run, {{a.rows(), a.nnz(), active, a.traffic()}});
  const auto relaxed = [&](const auto& smoother) { return erased<T>(sl::relaxation(a, smoother)); };
  const int sweeps = how.amg.sweeps.value_or(1);
  if (how.preconditioner == "jacobi") return relaxed(sl::jacobi{sweeps});
  if (how.preconditioner == "l1-jacobi") return relaxed(sl::l1_jacobi{sweeps});
  if (how.preconditioner == "chebyshev") return relaxed(sl::chebyshev{how.amg.sweeps.value_or(2)});
  return {};
}

}  // namespace

void check_names(const method& how) {
  sl::detail::position_of(how.solver, {"automatic", "cg"}, "solver");
  sl::detail::position_of(how.preconditioner,
                          {"automatic", "amg", "jacobi", "l1-jacobi", "chebyshev", "none"},
                          "preconditioner");
}

template <sl::Scalar T>
sl::solve_result solve_by(method how, context& run, const sl::basic_matrix<T>& a,
                          const std::vector<T>& b, std::vector<T>& x) {
  if (how.solver == "automatic") how.solver = "cg";
  const preconditioner<T> m = prepare(how, run, a);
  run.end_stage("setup");

  how.solve.monitor = [&run](const sl::iteration& now) {
    if (run.progress.due()) {
      run.progress.show(
          fmt::format("solving: iteration {}, residual {:.1e}", now.number, now.relative_residual));
    }
    return true;
  };
  a.time_phases(run.options.phases);
  const sl::solve_result result =
      m.apply ? sl::cg(a, b, x, m, how.solve) : sl::cg(a, b, x, how.solve);
  run.end_stage("solve");
  run.report_phases(a.phase_times());
  run.out.set("solver", how.solver);
  run.out.set("preconditioner", how.preconditioner);
  run.out.say("Solver", fmt::format("{}, preconditioner {}", how.solver, how.preconditioner));
  return result;
}

template sl::solve_result solve_by(method, context&, const sl::basic_matrix<double>&,
                                   const std::vector<double>&, std::vector<double>&);
template sl::solve_result solve_by(method, context&, const sl::basic_matrix<complex>&,
                                   const std::vector<complex>&, std::vector<complex>&);

}  // namespace program
