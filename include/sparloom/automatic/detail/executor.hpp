#pragma once

// The loop of `solve`: build a step, iterate, judge the attempt, and ask `decide`.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/adaptive.hpp>
#include <sparloom/automatic/detail/inconsistency.hpp>
#include <sparloom/automatic/detail/reuse.hpp>
#include <sparloom/automatic/detail/steps.hpp>
#include <sparloom/core/detail/meter.hpp>

namespace sparloom::detail {

/// One solve. Every function is collective unless it says otherwise.
template <Scalar T>
class plan_executor {
 public:
  /// Local. It borrows the `steps` and the `report`, and goes on from the attempts and iterations
  /// that are in that. With a `budget` it makes one attempt.
  plan_executor(step_builder<T>& steps, solve_options options, solve_report& report,
                std::optional<iteration_budget> budget = {})
      : s_(steps), options_(std::move(options)), report_(report), budget_(budget) {
    if (options_.nullspace.dimension() == 0) options_.nullspace = s_.system.nullspace;
  }

  void solve(std::span<const T> b, std::span<T> x) {
    const auto run = [&](std::span<const T> right_side) {
      stopwatch clock;
      s_.begin(options_);
      report_.setup_seconds += clock.lap();
      while (!run_step(right_side, x) && !budget_ && s_.take(s_.next_step())) {
      }
    };
    if (options_.trans == transposition::none) {
      s_.system.dirichlet.solve(b, x, facts_, options_.nullspace.dimension() > 0, report_, run);
    } else {
      s_.system.dirichlet.solve_adjoint(b, x, report_, run);
    }
    ++s_.solves;
    describe(s_.system, s_.means, s_.met, s_.m, s_.given.amg.profile, options_, report_);
    s_.system.forget_rows();
    if (s_.latest.final || budget_ || s_.current().kind == pc_kind::direct) return;
    s_.past.clear();  // another b may do better with the first step
    s_.in_use.reset();
  }

  /// As `solver::preconditioner`. The options are those of its trial solve.
  any_operator<T> preconditioner() {
    const analysed_system<T>& system = s_.system;
    const local_index n = system.a.local_rows();
    s_.begin(options_);
    if (!s_.m &&
        (!(s_.plan.resumed || is_sure(s_.current(), system.profile, s_.means)) || s_.build())) {
      std::vector<T> x(n);
      std::vector<T> b(n);
      const global_index first = system.a.row_owners().begin(s_.team().rank());
      for (local_index i = 0; i < n; ++i) x[i] = uniform(first + i) - 0.5;
      system.dirichlet.clear_eliminated(x);
      system.a.apply(x, b);
      std::ranges::fill(x, T{});
      solve(b, x);
      s_.begin(options_);
    } else {
      report_.attempts = {s_.attempt_of(s_.current())};
      describe(system, s_.means, s_.met, s_.m, false, options_, report_);
      report_.explanation.clear();
      give_advice(missing_hint(system.profile, s_.means), {}, report_);
    }
    if (const std::optional<std::string> refusal = s_.build()) fail(*refusal);
    s_.system.forget_rows();
    any_operator<T> m = s_.m ? s_.m : any_operator<T>(s_.team(), n, identity{});
    // Factors magnify the rounding along a nullspace without bound.
    if (s_.current().kind == pc_kind::direct && options_.nullspace.dimension() > 0) {
      const any_operator<T> project = without_nullspace<T>(s_.team(), n, options_.nullspace);
      m = chained<T>({project, m, project}, true);
    }
    return system.dirichlet.around(m);
  }

 private:
  /// These two are local.
  [[nodiscard]] double weight() const { return s_.m ? state_of(s_.m)->info.weight : 1; }

  [[nodiscard]] double work_of_an_iteration(int restart) const {
    const matrix_profile& a = s_.system.profile;
    const auto cycle = s_.multigrid();
    double entries = s_.current().application * a.nnz *
                     (cycle ? 0.7 * weight() * cycle->report().operator_complexity : 1);
    if (s_.m && state_of(s_.m)->info.factor_entries > 0)
      entries = 1.5 * static_cast<double>(state_of(s_.m)->info.factor_entries);
    return iteration_work(a, s_.current().method, restart, entries);
  }

  /// Builds the step and iterates with it. Returns whether no other could do better.
  bool run_step(std::span<const T> b, std::span<T> x) {
    stopwatch clock;
    const std::optional<std::string> refusal = s_.build();
    const step& taken = s_.current();
    solve_attempt made = s_.attempt_of(taken);
    report_.setup_seconds += made.seconds = clock.lap();
    s_.latest = {};
    if (refusal) {
      made.end = "setup_failed: " + *refusal;
      made.relative_residual = report_.relative_residual;
      report_.attempts.push_back(std::move(made));
      if (report_.iterations == 0) report_.status = status::breakdown;
      s_.past.push_back({*s_.in_use, ending::setup_failed});
      return false;
    }
    solve_options options = options_;
    options.max_iterations -= report_.iterations;
    const bool cycles = s_.multigrid().has_value();
    options.restart = options.restart.value_or(taken.restart_for(cycles));
    facts_.doubtful = !s_.past.empty() || !taken.is_trusted(cycles);
    facts_.current = !s_.lags;
    // Factors of a singular matrix can leave a huge x, whose rounding would defeat the next step.
    const bool undoes = taken.kind == pc_kind::direct && (budget_ || taken.is_by_choice());
    const std::vector<T> start(x.begin(), undoes ? x.end() : x.begin());
    convergence_forecast forecast(options.max_iterations);
    s_.past.push_back({*s_.in_use, ending::running});
    solve_result end;
    try {
      end = iterate(b, x, options, forecast);
    } catch (...) {
      s_.past.pop_back();
      throw;
    }

    const bool too_slow = s_.past.back().end == ending::too_slow;
    if (!too_slow) s_.past.back().end = ending_of(end.status);
    s_.met.at_rounding = facts_.at_rounding && is_finite(end.error_estimate);
    s_.met.bad_input = end.status == status::non_finite &&
                       on_any_rank(s_.team(), !std::ranges::all_of(b, is_finite<T>) ||
                                                  !std::ranges::all_of(x, is_finite<T>));
    bool& final = s_.latest.final;
    final = !too_slow && is_final(end, options, s_.met, s_.means);
    if (too_slow) end.status = status::stagnation;
    const bool may_be_singular =
        forecast.stalled() || end.relative_residual > 100 * forecast.lowest();
    if (!final && !budget_ && may_be_singular && is_inconsistent(b, x, options)) {
      end.status = status::inconsistent;
      final = true;
    }
    if (final || budget_) s_.past.pop_back();
    if (!final) std::ranges::copy(start, x.begin());

    made.seconds += clock.lap();
    made.iterations = end.iterations;
    made.relative_residual = end.relative_residual;
    made.end = too_slow && !final ? "too_slow" : to_string(end.status);
    report_.attempts.push_back(std::move(made));
    end.iterations += report_.iterations;
    static_cast<solve_result&>(report_) = end;
    return final;
  }

  /// Marks the running attempt as too slow if it leaves it.
  solve_result iterate(std::span<const T> b, std::span<T> x, solve_options options,
                       convergence_forecast& forecast) {
    constexpr int soonest = 12;
    const double work = work_of_an_iteration(*options.restart);
    attempt_summary& summary = s_.latest;
    attempt& running = s_.past.back();
    bool leaves = false;
    bool cancelled = false;
    facts_.proceed = [&](const iteration& now, double goal) {
      if (now.number == 1) {
        summary.digits += forecast.digits();
        forecast.restart();
      }
      forecast.add(now.relative_residual);
      ++summary.iterations;
      if (options.fixed_steps || now.relative_residual <= goal) return true;
      const double needed = forecast.remaining(goal);
      if (budget_) {
        leaves = summary.iterations + (now.number < 5 ? 0 : needed / 1.5) >
                 budget_->for_digits(summary.digits + forecast.digits(goal));
      } else if (now.number >= soonest && summary.iterations < options.max_iterations) {
        running.spent = summary.iterations * work;
        running.remaining = std::min(needed, 1e6) * work;
        leaves = s_.next_step().action != action::proceed;
        if (needed > solve_options{}.max_iterations && s_.current().method != krylov_method::cg)
          running.remaining = infinite_work;
      }
      return !leaves;
    };
    if (options.monitor) {
      options.monitor = [&, watch = options.monitor](const iteration& now) {
        cancelled |= !watch({report_.iterations + now.number, now.relative_residual, now.form});
        return !cancelled;
      };
    }
    int runs = 0;
    const auto run = [&](const solve_options& rest) {
      ++runs;
      return s_.method->solve(b, x, rest, facts_);
    };
    auto cycle = s_.multigrid();
    const solve_result end = s_.given.adaptive && cycle
                                 ? adapt(s_.team(), *cycle, run, options, *s_.given.adaptive)
                                 : run(options);
    facts_.proceed = {};
    report_.restorations += runs - 1;
    summary.digits += forecast.digits();
    summary.work = summary.iterations * work;
    summary.setup = 0.4 * weight() * s_.current().work.value_or(0) / work;
    if (leaves && end.status == status::stopped && !on_any_rank(s_.team(), cancelled))
      running.end = ending::too_slow;
    return end;
  }

  bool is_inconsistent(std::span<const T> b, std::span<const T> x, const solve_options& options) {
    const step& next = s_.plan.steps[decide(s_.plan, s_.past).step];
    if (s_.means.preconditioner_named() || next.when == condition::cg_failed) return false;
    return shows_inconsistency(s_.system, *s_.method, b, x, options, facts_.reference,
                               2 * s_.latest.iterations + 50);
  }

  step_builder<T>& s_;
  solve_options options_;
  solve_report& report_;
  std::optional<iteration_budget> budget_;
  system_facts<T> facts_ = s_.system.facts(options_.trans);
};

}  // namespace sparloom::detail
