#pragma once

// The definitions of `solver`.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/automatic/detail/earlier_solutions.hpp>
#include <sparloom/automatic/detail/executor.hpp>
#include <sparloom/automatic/detail/reuse.hpp>
#include <sparloom/solve/detail/solver.hpp>

namespace sparloom {
namespace detail {

/// What a `solver` holds from one solve, and one matrix, to the next. Every function is collective.
template <Scalar T>
class solver_state {
 public:
  solver_state(const basic_matrix<T>& a, solver_options<T> options)
      : a_(a), given_(std::move(options)), earlier_(given_.history) {
    check_agreement();
    stopwatch clock;
    steps_ = std::make_unique<step_builder<T>>(a_, given_);
    const analysed_system<T>& system = steps_->system;
    report.relative_residual = 1;
    name_findings(steps_->attempt_of(steps_->plan.steps.front()), system, system.nullspace, report);
    give_advice(missing_hint(system.profile, steps_->means), system.scattered, report);
    report.setup_seconds = setup_seconds_ = clock.lap();
  }

  std::vector<solve_report> solve_columns(std::span<const T> b, std::span<T> x, int columns,
                                          const solve_options& options) {
    check_arguments(b, x, columns, options);
    notice_refill();
    const std::size_t n = a_.local_rows();
    const conjugation<T> flipped(options, b, x);
    const bool forwards = options.trans == transposition::none;
    std::vector<solve_report> all;
    for (int c = 0; c < columns; ++c) {
      const std::span<const T> right_side = flipped.b.subspan(c * n, n);
      const std::span<T> solution = x.subspan(c * n, n);
      if (forwards) {
        earlier_.improve(a_, right_side, solution,
                         steps_ ? steps_->system.uneven_norms() : std::span<real_t<T>>{});
      }
      if (steps_ && !pending_ && !options.fixed_steps && steps_->factors_for_reuse(columns - c - 1))
        has_solved_ = lagging_ = false;
      all.push_back(solved(right_side, solution, flipped.options));
      if (forwards && all.back().succeeded()) earlier_.add(solution);
    }
    solve_report last = all.back();
    sync_errors(team());
    report = std::move(last);
    return all;
  }

  any_operator<T> preconditioner(const any_nullspace& nullspace) {
    require_same(team(), nullspace.dimension(), "the dimension of the nullspace");
    notice_refill();
    solve_report made;
    made.reuse = has_solved_ && steps_ && !pending_ ? reuse::kept : reuse::built;
    if (pending_ && steps_ && steps_->can_update()) {
      take_matrix();
      pending_ = !lagging_ || !update_preconditioner();
      if (!pending_) made.reuse = reuse::updated;
    }
    if (pending_ || !steps_) analyse_again();
    stopwatch clock;
    const solve_options trial{.rtol = 1e-5, .max_iterations = 1000, .nullspace = nullspace};
    any_operator<T> m = plan_executor<T>(*steps_, trial, made).preconditioner();
    made.setup_seconds = std::exchange(setup_seconds_, 0) + clock.lap();
    sync_errors(team());
    has_solved_ = true;
    report = std::move(made);
    return m;
  }

  solve_report solve_with(const any_operator<T>& a, std::span<const T> b, std::span<T> x,
                          solve_options options) {
    const any_operator<T> m = preconditioner(options.nullspace);
    const krylov_method method = given_.method.value_or(krylov_method::gmres);
    options.restart = options.restart.value_or(report.amg ? 30 : 100);
    solve_report made = report;
    stopwatch clock;
    static_cast<solve_result&>(made) = krylov<T>(method, a, m).solve(b, x, options);
    made.solver = to_string(method);
    made.attempts = {{made.solver, made.preconditioner, made.reason,
                      std::string(to_string(made.status)), made.iterations, clock.lap(),
                      made.relative_residual}};
    made.explanation = explain(made.status);
    give_advice({}, {}, made);
    solve_report kept = made;
    sync_errors(team());
    report = std::move(kept);
    return made;
  }

  void update(const basic_matrix<T>& a) {
    if (a.row_owners() != a_.row_owners() || a.column_owners() != a_.column_owners())
      fail("the new matrix has another size, or other owners, than the old one");
    sync_errors(team());
    a_ = a;
    pending_ = true;
  }

  solve_report report;

  /// Local.
  [[nodiscard]] const any_team& team() const { return team_; }

 private:
  void notice_refill() { pending_ |= std::exchange(refills_, a_.refills()) != a_.refills(); }

  void check_agreement() const {
    check_options(team(), given_.amg);
    const auto bit = [](bool fact, unsigned place) { return fact ? 1U << place : 0U; };
    const unsigned choices =
        bit(given_.direct, 0) | bit(given_.find_nullspace, 1) |
        bit(given_.adaptive.has_value(), 2) | bit(static_cast<bool>(given_.preconditioner), 3) |
        bit(given_.context.gradient.has_value(), 4) | bit(given_.context.schur.has_value(), 5);
    if (!same_on_all_ranks(team(), choices)) fail("the ranks disagree on the solver's options");
    require_same(team(), given_.method ? static_cast<int>(*given_.method) : -1, "the solver");
    require_same(team(), given_.history, "history");
    if (given_.history < 0 || given_.history > 32)
      fail("history is ", given_.history, ", outside 0 to 32");
  }

  void check_arguments(std::span<const T> b, std::span<const T> x, int columns,
                       const solve_options& options) const {
    check_width(team(), columns, "the number of columns");
    const std::size_t length = std::size_t{1} * columns * a_.local_rows();
    check_length(b.size(), length, "b", team().rank());
    check_length(x.size(), length, "x", team().rank());
    check_distinct<T>(b, x, "b and x", team().rank());
    check_options(team(), options);
    require_same(team(), options.nullspace.dimension(), "the dimension of the nullspace");
  }

  solve_report solved(std::span<const T> b, std::span<T> x, const solve_options& options) {
    solve_report made;
    made.relative_residual = 1;
    const auto finished = [&](reuse action) {
      made.reuse = action;
      made.setup_seconds += std::exchange(setup_seconds_, 0);
      return std::move(made);
    };
    const bool was_built = std::exchange(has_solved_, true) && steps_;
    reuse action = was_built ? reuse::kept : reuse::built;
    if (pending_ && was_built) action = policy_.first_action();
    if (pending_ && action != reuse::built) take_matrix();
    for (; lagging_ && steps_ && action != reuse::built; action = policy_.after_failure(action)) {
      if (action == reuse::updated && !update_preconditioner()) break;
      plan_executor<T>(*steps_, options, made, policy_.budget(action)).solve(b, x);
      const attempt_summary& last = steps_->latest;
      if (!last.final) continue;
      policy_.note(action, last.iterations, last.digits);
      return finished(action);
    }
    if (pending_ || lagging_ || !steps_) {
      action = reuse::built;
      analyse_again();
    }
    plan_executor<T>(*steps_, options, made).solve(b, x);
    const attempt_summary& last = steps_->latest;
    policy_.note_fresh(last.iterations, last.digits, last.setup, steps_->can_update());
    return finished(made.attempts.size() > 1 ? reuse::built : action);
  }

  /// A failure on the way leaves no `steps_`, so that the next solve starts over.
  void take_matrix() {
    stopwatch clock;
    std::unique_ptr<step_builder<T>> steps = std::move(steps_);
    const bool has_preconditioner = steps->replace_matrix(a_);
    sync_errors(team());
    lagging_ = has_preconditioner;
    pending_ = !lagging_;
    steps_ = std::move(steps);
    setup_seconds_ += clock.lap();
  }

  bool update_preconditioner() {
    stopwatch clock;
    const bool done = steps_->update_preconditioner();
    setup_seconds_ += clock.lap();
    return done;
  }

  void analyse_again() {
    stopwatch clock;
    const auto served = steps_ ? steps_->served() : std::nullopt;
    sync_errors(team());
    steps_.reset();
    pending_ = lagging_ = false;
    auto fresh = std::make_unique<step_builder<T>>(a_, given_, served);
    sync_errors(team());
    steps_ = std::move(fresh);
    setup_seconds_ += clock.lap();
  }

  basic_matrix<T> a_;
  any_team team_ = a_.team();
  solver_options<T> given_;
  earlier_solutions<T> earlier_;
  reuse_policy policy_;
  std::unique_ptr<step_builder<T>> steps_;
  std::int64_t refills_ = a_.refills();
  double setup_seconds_ = 0;  // that no solve has reported yet
  bool has_solved_ = false;
  bool pending_ = false;  // whether `steps_` has yet to take the matrix
  bool lagging_ = false;  // whether it has analysed other values
};

}  // namespace detail

template <Scalar T>
solver<T>::solver(const basic_matrix<T>& a, const solver_options<T>& options)
    : state_(detail::agree(
          a.team(), [&] { return std::make_shared<detail::solver_state<T>>(a, options); })) {}

template <Scalar T>
solve_report solver<T>::solve(std::span<const T> b, std::span<T> x, const solve_options& options) {
  return std::move(solve_columns(b, x, 1, options).front());
}

template <Scalar T>
std::vector<solve_report> solver<T>::solve_columns(std::span<const T> b, std::span<T> x,
                                                   int columns, const solve_options& options) {
  return detail::agree(state_->team(),
                       [&] { return state_->solve_columns(b, x, columns, options); });
}

template <Scalar T>
solve_report solver<T>::solve(const any_operator<T>& a, std::span<const T> b, std::span<T> x,
                              const solve_options& options) {
  return detail::agree(state_->team(), [&] {
    if (!a) detail::fail("the operator is empty");
    return state_->solve_with(a, b, x, options);
  });
}

template <Scalar T>
any_operator<T> solver<T>::preconditioner(const any_nullspace& nullspace) {
  return detail::agree(state_->team(), [&] { return state_->preconditioner(nullspace); });
}

template <Scalar T>
void solver<T>::update(const basic_matrix<T>& a) {
  detail::agree(state_->team(), [&] { state_->update(a); });
}

template <Scalar T>
const solve_report& solver<T>::report() const {
  return state_->report;
}

}  // namespace sparloom
