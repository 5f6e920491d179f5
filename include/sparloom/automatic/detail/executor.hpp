#pragma once

// The loop of `solve`: build a step, iterate, and ask `decide`. Every decision rests on reduced
// values, so all ranks make it alike.

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/adaptive.hpp>
#include <sparloom/automatic/detail/inconsistency.hpp>
#include <sparloom/automatic/detail/preconditioners.hpp>
#include <sparloom/automatic/detail/report.hpp>
#include <sparloom/core/detail/meter.hpp>

namespace sparloom::detail {

/// How the latest attempt went.
struct attempt_summary {
  bool final = false;  ///< no other method could have done better
  int iterations = 0;
  double digits = 0;  ///< gained after the first iteration
  double work = 0;    ///< of the iterations, in products with A
  double setup = 0;   ///< the work of building the preconditioner, in iterations
};

/// The iterations that a kept preconditioner may take for so many digits.
using iteration_budget = std::function<int(double)>;

/// One analysis of a matrix, its plan, and the step that is in use. Every function is collective
/// unless it says otherwise.
template <Scalar T>
class plan_executor {
 public:
  /// It borrows `given`. It begins with a step that has `served`, if that was for the same kind of
  /// matrix.
  plan_executor(const basic_matrix<T>& a, const solver_options<T>& given,
                const std::optional<std::pair<step, reason>>& served = {})
      : system_(a, given),
        given_(given),
        resources_(resources_of(team(), system_.profile, given)),
        plan_(make_plan(system_.profile, resources_)),
        first_reason_(plan_.steps.front().why) {
    if (served && served->second == first_reason_) resume_at(served->first, plan_);
  }

  /// Goes on from the attempts and iterations that are in the `report`. With a `budget` it makes
  /// one attempt.
  void solve(std::span<const T> b, std::span<T> x, solve_options options, solve_report& report,
             const iteration_budget& budget = {}) {
    if (options.nullspace.dimension() == 0) options.nullspace = system_.nullspace;
    system_facts<T> facts = system_.facts(options.trans);
    const auto run = [&](std::span<const T> right_side) {
      stopwatch clock;
      begin(options);
      report.setup_seconds += clock.lap();
      while (!run_step(right_side, x, options, facts, budget, report) && !budget &&
             take(next_step())) {
      }
    };
    if (options.trans == transposition::none) {
      system_.dirichlet.solve(b, x, facts, options.nullspace.dimension() > 0, report, run);
    } else {
      system_.dirichlet.solve_adjoint(b, x, report, run);
    }
    ++solves_;
    describe(system_, resources_, met_, m_, given_.amg.profile, options, report);
    system_.forget_rows();
    if (summary.final || budget || current().kind == pc_kind::direct) return;
    past_.clear();  // another b may do better with the first step
    current_.reset();
  }

  /// Before a solve, which so many others are known to follow. Returns whether it has moved to the
  /// direct step.
  bool factors_for_reuse(int following) {
    if (!current_ || current().kind == pc_kind::direct || solves_ == 0) return false;
    const decision next = analysed([&] {
      return decide_on_reuse(plan_, past_, std::max(solves_, following + 1), summary.work);
    });
    if (next.action == action::take) return take(next);
    direct_.factor = {};  // which holds a copy of the matrix
    return false;
  }

  /// As `solver::preconditioner`.
  any_operator<T> preconditioner(const any_nullspace& given, solve_report& report) {
    solve_options trial{.rtol = 1e-5, .max_iterations = 1000, .nullspace = given};
    if (given.dimension() == 0) trial.nullspace = system_.nullspace;
    begin(trial);
    if (!m_ && (!(plan_.resumed || is_sure(current(), system_.profile, resources_)) || build())) {
      std::vector<T> x(system_.a.local_rows());
      std::vector<T> b(x.size());
      const global_index first = system_.a.row_owners().begin(team().rank());
      for (local_index i = 0; i < std::ssize(x); ++i) x[i] = uniform(first + i) - 0.5;
      system_.dirichlet.clear_eliminated(x);
      system_.a.apply(x, b);
      std::ranges::fill(x, T{});
      solve(b, x, trial, report);
      begin(trial);
    } else {
      report.attempts = {
          attempt_of(current(), given_.preconditioner_name, direct_.cost.factor_entries)};
      describe(system_, resources_, met_, m_, false, trial, report);
      report.explanation.clear();
      give_advice(missing_hint(system_.profile, resources_), {}, report);
    }
    if (const std::optional<std::string> refusal = build()) fail(*refusal);
    system_.forget_rows();
    any_operator<T> m = m_ ? m_ : any_operator<T>(team(), system_.a.local_rows(), identity{});
    // Factors magnify the rounding along a nullspace without bound.
    if (current().kind == pc_kind::direct && trial.nullspace.dimension() > 0) {
      const any_operator<T> project = without_nullspace<T>(team(), m.local_rows(), trial.nullspace);
      m = chained<T>({project, m, project}, true);
    }
    return system_.dirichlet.around(m);
  }

  /// Takes `a` as the matrix. Returns whether there is a preconditioner, which it keeps.
  bool replace_matrix(const basic_matrix<T>& a) {
    const bool same_product =
        &engine_of(a) == &engine_of(system_.a) && system_.dirichlet.count() == 0;
    system_.replace(a);
    lags_ = true;
    solves_ = 0;
    direct_.factor = {};
    if (!same_product || system_.dirichlet.count() > 0) krylov_.reset();
    return current_ && m_;
  }

  /// Gives the preconditioner the matrix's values. Returns false if they call for a new one.
  bool update_preconditioner() {
    lags_ = !can_update() || !state_of(m_)->update(system_.rows(multigrid().has_value()));
    return !lags_;
  }

  /// Local. The step in use, and the kind of matrix that it serves.
  [[nodiscard]] std::optional<std::pair<step, reason>> served() const {
    if (!current_ || has_factored_for_reuse()) return std::nullopt;
    return std::pair(plan_.steps[*current_], first_reason_);
  }

  /// Local. The report before any solve.
  [[nodiscard]] solve_report forecast() const {
    solve_report report;
    report.relative_residual = 1;
    name_findings(attempt_of(plan_.steps.front(), given_.preconditioner_name, 0), system_,
                  system_.nullspace, report);
    give_advice(missing_hint(system_.profile, resources_), system_.scattered, report);
    return report;
  }

  /// These three are local.
  [[nodiscard]] bool can_update() const {
    return m_ && state_of(m_)->info.updates && !has_factored_for_reuse();
  }
  [[nodiscard]] const analysed_system<T>& system() const { return system_; }
  [[nodiscard]] std::optional<amg<T>> multigrid() const { return amg<T>::held_by(m_); }

  attempt_summary summary;

 private:
  [[nodiscard]] const any_team& team() const { return system_.a.team(); }
  [[nodiscard]] double weight() const { return m_ ? state_of(m_)->info.weight : 1; }
  [[nodiscard]] step& current() { return plan_.steps[*current_]; }

  /// Local. If so, new values have to earn their factors again.
  [[nodiscard]] bool has_factored_for_reuse() const {
    return current_ && plan_.steps[*current_].why == reason::reused;
  }

  void begin(const solve_options& options) {
    if (current_) return;
    const int first_iterative = plan_.steps[0].kind == pc_kind::direct ? 1 : 0;
    take(options.fixed_steps ? decision{action::take, first_iterative} : next_step());
  }

  decision next_step() {
    return analysed([&] { return decide(plan_, past_); });
  }

  /// What `choose` decides, after the analysis that it may ask for.
  decision analysed(const std::function<decision()>& choose) {
    const decision next = choose();
    if (next.action != action::analyse) return next;
    step& direct = plan_.steps[next.step];
    direct.work = infinite_work;
    sync_errors(team());  // so that no earlier failure is taken for that of the analysis
    try {
      agree(team(), [&] {
        const matrix_profile& a = system_.profile;
        analyse();
        const bool fits = direct_.cost.bytes < 0.8 * team_memory(team());
        if (fits) direct.work = a.products(direct_.cost.factor_work);
        direct.application = a.products(direct_.cost.solve_work);
        if (!fits) met_.unmet_bytes = std::exchange(direct_, {}).cost.bytes;
      });
    } catch (const agreed_error&) {
      direct_ = {};
      direct.work = infinite_work;
    }
    return choose();
  }

  /// Later values need not be Hermitian because the first were.
  void analyse() {
    direct_ = analyse_direct(system_.rows(false), system_.profile.hermitian && !lags_);
  }

  /// Local. Returns false if there is no step to take.
  bool take(const decision& next) {
    if (next.action != action::take) return false;
    const bool keeps_preconditioner = current_ && next.step == *current_ + 1 &&
                                      plan_.steps[next.step].when == condition::cg_failed;
    current_ = next.step;
    if (next.why) current().why = *next.why;
    most_work_ = next.most_work;
    krylov_.reset();
    if (!keeps_preconditioner) m_ = {};
    return true;
  }

  /// Returns why the step cannot be built, if it cannot.
  std::optional<std::string> build() {
    if (krylov_) return std::nullopt;
    step& s = current();
    agree(team(), [&] {
      if (given_.progress) given_.progress(name_of(s.kind, given_.preconditioner_name));
    });
    try {
      agree(team(), [&] {
        if (!m_ && s.kind == pc_kind::direct && !direct_.factor) analyse();
        lags_ = lags_ && m_;
        if (!m_ && s.kind == pc_kind::direct) m_ = std::exchange(direct_.factor, {})();
        if (!m_)
          m_ = preconditioner_of(s, system_.rows(is_amg(s.kind)), system_.profile, given_,
                                 most_work_);
        if (m_ && s.method == krylov_method::cg && !given_.method &&
            !(m_.symmetric() && m_.traits().fixed))
          s.method = krylov_method::gmres;
        if (!multigrid() && s.kind != pc_kind::direct) engine_of(system_.a).fill_storage();
        krylov_.emplace(s.method, system_.dirichlet.product(), m_);
      });
    } catch (const agreed_error& cause) {
      krylov_.reset();
      if (uses_hints(s.kind, system_.profile, given_)) throw;
      if (s.kind == pc_kind::direct) s.work = infinite_work;
      return cause.what();
    }
    return std::nullopt;
  }

  /// Local.
  [[nodiscard]] double work_of_an_iteration(int restart) {
    const matrix_profile& a = system_.profile;
    const auto cycle = multigrid();
    double entries = current().application * a.nnz *
                     (cycle ? 0.7 * weight() * cycle->report().operator_complexity : 1);
    if (m_ && state_of(m_)->info.factor_entries > 0)
      entries = 1.5 * static_cast<double>(state_of(m_)->info.factor_entries);
    return iteration_work(a, current().method, restart, entries);
  }

  /// Builds the step and iterates with it. Returns whether no other could do better.
  bool run_step(std::span<const T> b, std::span<T> x, solve_options options, system_facts<T>& facts,
                const iteration_budget& budget, solve_report& report) {
    stopwatch clock;
    const std::optional<std::string> refusal = build();
    solve_attempt made =
        attempt_of(current(), given_.preconditioner_name, direct_.cost.factor_entries);
    report.setup_seconds += made.seconds = clock.lap();
    summary = {};
    if (refusal) {
      made.end = "setup_failed: " + *refusal;
      made.relative_residual = report.relative_residual;
      report.attempts.push_back(std::move(made));
      if (report.iterations == 0) report.status = status::breakdown;
      past_.push_back({*current_, ending::setup_failed});
      return false;
    }
    options.max_iterations -= report.iterations;
    const bool cycles = multigrid().has_value();
    options.restart = options.restart.value_or(current().restart_for(cycles));
    facts.doubtful = !past_.empty() || !current().is_trusted(cycles);
    facts.current = !lags_;
    // Factors of a singular matrix can leave a huge x, whose rounding would defeat the next step.
    const bool undoes = current().kind == pc_kind::direct && (budget || current().is_by_choice());
    const std::vector<T> start(x.begin(), undoes ? x.end() : x.begin());
    convergence_forecast forecast(options.max_iterations);
    past_.push_back({*current_, ending::running});
    solve_result end;
    try {
      end = iterate(b, x, options, facts, budget, forecast, report);
    } catch (...) {
      past_.pop_back();
      throw;
    }
    const bool too_slow = past_.back().end == ending::too_slow;
    if (!too_slow) past_.back().end = ending_of(end.status);
    met_.at_rounding = facts.at_rounding && is_finite(end.error_estimate);
    met_.bad_input = end.status == status::non_finite &&
                     on_any_rank(team(), !std::ranges::all_of(b, is_finite<T>) ||
                                             !std::ranges::all_of(x, is_finite<T>));
    summary.final = !too_slow && is_final(end, options, met_, resources_);
    if (too_slow) end.status = status::stagnation;
    const bool may_be_singular =
        forecast.stalled() || end.relative_residual > 100 * forecast.lowest();
    if (!summary.final && !budget && may_be_singular && is_inconsistent(b, x, options, facts)) {
      end.status = status::inconsistent;
      summary.final = true;
    }
    if (summary.final || budget) past_.pop_back();
    if (!summary.final) std::ranges::copy(start, x.begin());

    made.seconds += clock.lap();
    made.iterations = end.iterations;
    made.relative_residual = end.relative_residual;
    made.end = too_slow && !summary.final ? "too_slow" : to_string(end.status);
    report.attempts.push_back(std::move(made));
    end.iterations += report.iterations;
    static_cast<solve_result&>(report) = end;
    return summary.final;
  }

  /// Marks the running attempt as too slow if it leaves it.
  solve_result iterate(std::span<const T> b, std::span<T> x, solve_options options,
                       system_facts<T>& facts, const iteration_budget& budget,
                       convergence_forecast& forecast, solve_report& report) {
    constexpr int soonest = 12;
    const double work = work_of_an_iteration(*options.restart);
    bool leaves = false;
    bool cancelled = false;
    facts.proceed = [&](const iteration& now, double goal) {
      if (now.number == 1) {
        summary.digits += forecast.digits();
        forecast.restart();
      }
      forecast.add(now.relative_residual);
      ++summary.iterations;
      if (options.fixed_steps || now.relative_residual <= goal) return true;
      const double needed = forecast.remaining(goal);
      if (budget) {
        leaves = summary.iterations + (now.number < 5 ? 0 : needed / 1.5) >
                 budget(summary.digits + forecast.digits(goal));
      } else if (now.number >= soonest && summary.iterations < options.max_iterations) {
        past_.back().spent = summary.iterations * work;
        past_.back().remaining = std::min(needed, 1e6) * work;
        leaves = next_step().action != action::proceed;
        if (needed > solve_options{}.max_iterations && current().method != krylov_method::cg)
          past_.back().remaining = infinite_work;
      }
      return !leaves;
    };
    if (options.monitor) {
      options.monitor = [&, watch = options.monitor](const iteration& now) {
        cancelled |= !watch({report.iterations + now.number, now.relative_residual});
        return !cancelled;
      };
    }
    int runs = 0;
    const auto run = [&](const solve_options& rest) {
      ++runs;
      return krylov_->solve(b, x, rest, facts);
    };
    auto cycle = multigrid();
    const solve_result end = given_.adaptive && cycle
                                 ? adapt(team(), *cycle, run, options, *given_.adaptive)
                                 : run(options);
    facts.proceed = {};
    report.restorations += runs - 1;
    summary.digits += forecast.digits();
    summary.work = summary.iterations * work;
    summary.setup = 0.4 * weight() * current().work.value_or(0) / work;
    if (leaves && end.status == status::stopped && !on_any_rank(team(), cancelled))
      past_.back().end = ending::too_slow;
    return end;
  }

  bool is_inconsistent(std::span<const T> b, std::span<const T> x, const solve_options& options,
                       const system_facts<T>& facts) {
    const bool gmres_follows = plan_.steps[decide(plan_, past_).step].when == condition::cg_failed;
    if (resources_.preconditioner_named() || gmres_follows) return false;
    std::vector<T> r = system_.dirichlet.others_of(system_.dirichlet.residual(b, x, options.trans));
    const double tolerable = options.rtol * facts.reference * norm_of(team(), b);
    if (auto* known = projector_of<T>(options.nullspace, std::ssize(r), team().rank()))
      known->remove_from(r.data());
    const setup_matrix<T> rows = system_.rows(false);
    return shows_inconsistency(options.trans == transposition::none ? rows : rows.adjoint(),
                               *krylov_, r, std::max(tolerable, options.atol),
                               {.rtol = 0,
                                .max_iterations = 2 * summary.iterations + 50,
                                .restart = options.restart,
                                .nullspace = options.nullspace,
                                .trans = options.trans},
                               system_.facts(options.trans));
  }

  analysed_system<T> system_;
  const solver_options<T>& given_;
  resources resources_;
  solve_plan plan_;
  reason first_reason_;
  int solves_ = 0;  // with these values
  std::vector<attempt> past_;
  obstacles met_;
  direct_analysis<T> direct_{};

  std::optional<int> current_;
  double most_work_ = infinite_work;  // that its setup may take
  any_operator<T> m_;
  bool lags_ = false;  // whether that was made of earlier values
  std::optional<krylov<T>> krylov_;
};

}  // namespace sparloom::detail
