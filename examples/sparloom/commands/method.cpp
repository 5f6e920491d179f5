#include "method.hpp"

#include <fmt/format.h>

#include <sparloom/amg/adaptive.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/solve/bicgstab.hpp>
#include <sparloom/solve/cg.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/gmres.hpp>
#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/pipelined_cg.hpp>
#include <sparloom/solve/polynomial.hpp>
#include <sparloom/solve/richardson.hpp>

#include "../report/diagnosis.hpp"
#include "../report/levels.hpp"
#include "multigrid.hpp"

namespace program {
namespace {

template <sl::Scalar T>
using solver = sl::solve_result (*)(const sl::basic_matrix<T>&, const std::vector<T>&,
                                    std::vector<T>&, const preconditioner<T>&,
                                    const sl::solve_options&);

template <sl::Scalar T, const auto& Solver>
sl::solve_result call(const sl::basic_matrix<T>& a, const std::vector<T>& b, std::vector<T>& x,
                      const preconditioner<T>& m, const sl::solve_options& options) {
  return m.apply ? Solver(a, b, x, m, options) : Solver(a, b, x, options);
}

template <sl::Scalar T>
solver<T> solver_named(std::string_view name) {
  return sl::detail::named<solver<T>>(name,
                                      {{"automatic", nullptr},
                                       {"cg", call<T, sl::cg>},
                                       {"flexible-cg", call<T, sl::flexible_cg>},
                                       {"single-reduction-cg", call<T, sl::single_reduction_cg>},
                                       {"pipelined-cg", call<T, sl::pipelined_cg>},
                                       {"gmres", call<T, sl::gmres>},
                                       {"bicgstab", call<T, sl::bicgstab>},
                                       {"richardson", call<T, sl::richardson>}},
                                      "solver");
}

bool rules_out_cg(sl::status s) {
  return s == sl::status::indefinite_matrix || s == sl::status::indefinite_preconditioner ||
         s == sl::status::nonhermitian_matrix || s == sl::status::nonhermitian_preconditioner;
}

/// What the library's explanation comes to on the command line.
std::string advice(sl::status s, const method& how) {
  if (rules_out_cg(s)) return "Use --solver gmres.";
  if (s == sl::status::inconsistent)
    return "--write-unconverged writes the least-squares solution.";
  if (s == sl::status::stopped) return "Leave out fixed_steps to iterate until --rtol is met.";
  if (s == sl::status::non_finite) {
    return how.preconditioner == "none"
               ? "The input is finite, so a product overflowed. Scale the system."
               : "The input is finite, so the preconditioner probably overflowed. Try "
                 "--preconditioner l1-jacobi or none. Some matrices need a direct solver.";
  }
  std::string tries =
      s == sl::status::iteration_limit ? "Try a higher --max-iterations" : "Try a larger --rtol";
  if (how.solver == "gmres")
    tries += fmt::format(", a longer restart (--set restart={})",
                         std::min(20 * how.solve.restart, 10000));
  if (how.solver == "bicgstab" || how.solver == "richardson") tries += ", --solver gmres";
  if (how.amg.sparsify != sl::amg_sparsify::none && !how.adaptive)
    tries += ", smaller drop_tolerances";
  if (how.solver.ends_with("cg") && how.preconditioner == "amg") {
    return tries + ", --set sweeps=6, or for elasticity --coordinates or --modes.";
  }
  return tries + ", or another --preconditioner. Some matrices need a direct solver.";
}

/// One solve, from the choices that are left open to the report. Everything is collective.
template <sl::Scalar T>
class attempt {
 public:
  attempt(method how, context& run, const sl::basic_matrix<T>& a)
      : how_(std::move(how)), automatic_(how_.solver == "automatic"), run_(run), a_(a) {
    if (how_.solver.ends_with("cg") && !sl::is_hermitian(a)) {
      fail("--solver ", how_.solver, " needs a symmetric (Hermitian) matrix, and this one is not; ",
           "use --solver gmres or --solver bicgstab");
    }
    if (how_.nullspace == "automatic") how_.solve.nullspace = nullspace_of(a);
    if (how_.preconditioner == "automatic" || how_.preconditioner == "amg") prepare_multigrid();
    if (how_.preconditioner != "amg") prepare_one_level();
    if (how_.solver == "automatic") how_.solver = sl::is_hermitian(a) ? "cg" : "gmres";
  }

  sl::solve_result solve(const std::vector<T>& b, std::vector<T>& x) {
    run_.progress.show("solving");
    const sl::solve_result first = iterate(b, x, 0);
    if (!automatic_ || how_.solver != "cg" || !rules_out_cg(first.status)) return first;
    notes_.push_back(fmt::format("CG stopped with {} after {}, so GMRES went on from there.",
                                 to_string(first.status), counted(first.iterations, "iteration")));
    how_.solver = "gmres";
    return iterate(b, x, first.iterations);
  }

  void report(const sl::solve_result& result) const {
    if (amg_) report_hierarchy(run_, amg_->report());
    if (amg_ && how_.amg.profile) report_profile(run_, amg_->profile());
    if (how_.adaptive) {
      run_.out.set("restarts", restarts_);
      run_.out.say("Adaptive", counted(restarts_, "restart") + " with entries restored");
    }
    const sl::global_index floating = how_.solve.nullspace.dimension();
    run_.out.set("solver", how_.solver);
    run_.out.set("preconditioner", how_.preconditioner);
    run_.out.set("nullspace_dimension", floating);
    run_.out.set("notes", notes_);
    run_.out.set("status", std::string(to_string(result.status)));
    run_.out.set("iterations", result.iterations);
    run_.out.set("relative_residual", result.relative_residual);
    if (floating > 0) {
      run_.out.say("Nullspace", counted(floating, "floating component") + ", so x is not unique");
    }
    for (const std::string& note : notes_) run_.out.explain("Note", note);
    run_.out.say("Solver", fmt::format("{}, preconditioner {}", how_.solver, how_.preconditioner));
    run_.out.say("Status",
                 fmt::format("{}{} after {}, true relative residual {:.2e}",
                             result.converged() ? "" : "NOT converged: ", to_string(result.status),
                             counted(result.iterations, "iteration"), result.relative_residual));
    if (result.converged()) return;
    run_.out.set("reason", std::string(explain(result.status)));
    run_.out.set("advice", advice(result.status, how_));
    run_.out.explain("Reason", explain(result.status));
    run_.out.explain("Advice", advice(result.status, how_));
    report_diagnosis(run_, a_);
  }

 private:
  void prepare_multigrid() {
    how_.amg.progress = [this](int level, sl::global_index rows) {
      run_.progress.show(fmt::format("setup: AMG level {}, {}", level, counted(rows, "row")));
    };
    how_.amg.profile = run_.options.phases;
    try {
      amg_ = build_multigrid(a_, how_.amg);
    } catch (const sl::error&) {
      if (how_.preconditioner == "amg" || !has_zero_diagonal(a_)) throw;
      notes_.emplace_back(
          "AMG cannot work with zeros on the diagonal, so there is no preconditioner.");
      how_.preconditioner = "none";
      if (automatic_) avoid_restarts();
      return;
    }
    how_.preconditioner = "amg";
    if (automatic_) how_.solver = amg_->hermitian ? "cg" : "gmres";
    m_ = amg_->cycle;
  }

  /// Unrestarted GMRES ends within as many steps as there are rows, which a small system can
  /// afford.
  void avoid_restarts() {
    constexpr int affordable = 1000;
    int& restart = how_.solve.restart;
    if (a_.rows() <= affordable && restart == sl::solve_options{}.restart) {
      restart = std::max(restart, static_cast<int>(a_.rows()));
    }
  }

  void prepare_one_level() {
    const auto active = static_cast<int>(sl::detail::sum_all(run_.team, a_.local_rows() > 0));
    set_levels(run_, {{a_.rows(), a_.nnz(), active, a_.traffic()}});
    const auto relax = [&](const auto& smoother) { m_ = erased<T>(sl::relaxation(a_, smoother)); };
    const std::string& name = how_.preconditioner;
    const int sweeps = how_.amg.sweeps.value_or(1);
    if (name == "jacobi") relax(sl::jacobi{.sweeps = sweeps});
    if (name == "l1-jacobi") relax(sl::l1_jacobi{.sweeps = sweeps});
    if (name == "gauss-seidel") relax(sl::gauss_seidel{.sweeps = sweeps});
    if (name == "chebyshev") relax(sl::chebyshev{.degree = how_.amg.sweeps.value_or(2)});
  }

  /// Goes on after the iterations that are `done`.
  sl::solve_result iterate(const std::vector<T>& b, std::vector<T>& x, int done) {
    sl::solve_options options = how_.solve;
    options.max_iterations -= done;
    options.monitor = [this, done](const sl::iteration& now) {
      if (how_.solve.monitor) how_.solve.monitor({done + now.number, now.relative_residual});
      if (!run_.progress.due()) return;
      run_.progress.show(fmt::format("solving: iteration {}, residual {:.1e}", done + now.number,
                                     now.relative_residual));
    };
    int runs = 0;
    const auto solve = [&](const sl::solve_options& with) {
      ++runs;
      return solver_named<T>(how_.solver)(a_, b, x, m_, with);
    };
    sl::solve_result result = how_.adaptive && amg_
                                  ? sl::detail::adapt(run_.team, *amg_, solve, options, how_.limits)
                                  : solve(options);
    restarts_ += runs - 1;
    result.iterations += done;
    return result;
  }

  method how_;
  bool automatic_;  // whether the solver is ours to choose
  context& run_;
  sl::basic_matrix<T> a_;
  std::optional<multigrid<T>> amg_;
  preconditioner<T> m_;
  int restarts_ = 0;
  std::vector<std::string> notes_;
};

}  // namespace

void check_names(const method& how) {
  solver_named<double>(how.solver);
  sl::detail::position_of(
      how.preconditioner,
      {"automatic", "amg", "jacobi", "l1-jacobi", "chebyshev", "gauss-seidel", "none"},
      "preconditioner");
  sl::detail::position_of(how.nullspace, {"automatic", "none"}, "nullspace");
}

template <sl::Scalar T>
sl::solve_result solve_by(method how, context& run, const sl::basic_matrix<T>& a,
                          const std::vector<T>& b, std::vector<T>& x) {
  attempt<T> prepared(std::move(how), run, a);
  run.end_stage("setup");
  a.time_phases(run.options.phases);
  const sl::solve_result result = prepared.solve(b, x);
  run.end_stage("solve");
  run.report_phases(a.phase_times());
  prepared.report(result);
  return result;
}

template sl::solve_result solve_by(method, context&, const sl::basic_matrix<double>&,
                                   const std::vector<double>&, std::vector<double>&);
template sl::solve_result solve_by(method, context&, const sl::basic_matrix<complex>&,
                                   const std::vector<complex>&, std::vector<complex>&);

}  // namespace program
