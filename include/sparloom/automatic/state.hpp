#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/automatic/earlier_solutions.hpp>
#include <sparloom/automatic/examined_system.hpp>
#include <sparloom/automatic/reuse.hpp>

namespace sparloom::detail {

/// What a `solver` holds from one solve, and one matrix, to the next. Every function is collective.
template <Scalar T>
class solver_state {
 public:
  solver_state(const basic_matrix<T>& a, solver_options<T> options)
      : a_(a), given_(std::move(options)), earlier_(given_.history) {
    check_agreement();
    system_ = std::make_unique<examined_system<T>>(a_, given_);
    report = system_->examined();
    report.setup_seconds = system_->setup_seconds;
  }

  void solve(std::span<const T> b, std::span<T> x, const solve_options& options) {
    check_arguments(b, x, 1, options);
    earlier_.improve(a_, b, x);
    solve_report made = solved(b, x, options, 0);
    if (made.succeeded()) earlier_.add(x);
    sync_errors(team());
    report = std::move(made);
  }

  std::vector<solve_report> solve_columns(std::span<const T> b, std::span<T> x, int columns,
                                          const solve_options& options) {
    constexpr int worth_a_batch = 4;
    check_width(team(), columns, "the number of columns");
    check_arguments(b, x, columns, options);
    const std::size_t n = a_.local_rows();
    std::vector<solve_report> all;
    for (int first = 0; first < columns;) {
      // After an update, one column alone shows whether the preconditioner will do.
      const int count = pending_ || !system_ ? 1 : std::min(columns - first, interleaved::width);
      std::array<int, interleaved::width> done{};
      if (count >= worth_a_batch) {
        done = system_->head_start(b.subspan(first * n, count * n), x.subspan(first * n, count * n),
                                   count, options);
      }
      for (int c = 0; c < count; ++c, ++first) {
        all.push_back(solved(b.subspan(first * n, n), x.subspan(first * n, n), options, done[c]));
      }
    }
    solve_report last = all.back();
    sync_errors(team());
    report = std::move(last);
    return all;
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

  void check_arguments(std::span<const T> b, std::span<const T> x, std::size_t columns,
                       const solve_options& options) const {
    check_length(b.size(), columns * a_.local_rows(), "b", team().rank());
    check_length(x.size(), columns * a_.local_rows(), "x", team().rank());
    check_distinct<T>(b, x, "b and x", team().rank());
    check_options(team(), options);
    require_same(team(), options.nullspace.dimension(), "the dimension of the nullspace");
  }

  /// One solve, after the iterations that a batch has `done` on it.
  solve_report solved(std::span<const T> b, std::span<T> x, const solve_options& options,
                      int done) {
    solve_report made;
    made.iterations = done;
    const bool was_built = std::exchange(has_solved_, true) && system_;
    reuse action = was_built ? reuse::kept : reuse::built;
    if (pending_ && was_built) action = policy_.first_action();
    if (pending_ && action != reuse::built) take_matrix();
    for (; lagging_ && system_ && action != reuse::built; action = policy_.after_failure(action)) {
      if (action == reuse::updated && !system_->update_multigrid()) break;
      ladder<T>& attempts = system_->attempts();
      attempts.allowance = [this, action](double digits) {
        return policy_.allowance(action, digits);
      };
      made = system_->solve(b, x, options, made);
      if (!attempts.ended_well) continue;
      policy_.note(action, attempts.summary.iterations, attempts.summary.digits);
      return finished(std::move(made), action, done);
    }
    if (pending_ || lagging_ || !system_) {
      action = reuse::built;
      examine_again(made);
    }
    made = system_->solve(b, x, options, made);
    const ladder<T>& attempts = system_->attempts();
    policy_.note_fresh(attempts.summary.iterations, attempts.summary.digits, attempts.summary.setup,
                       attempts.multigrid().has_value());
    if (made.attempts.size() > 1) action = reuse::built;
    return finished(std::move(made), action, done);
  }

  static solve_report finished(solve_report made, reuse action, int done) {
    made.reuse = action;
    made.attempts.front().iterations += done;
    return made;
  }

  /// A failure on the way leaves no system, so that the next solve starts over.
  void take_matrix() {
    std::unique_ptr<examined_system<T>> system = std::move(system_);
    system->attempts().forget_batch();
    system->replace_matrix(a_);
    sync_errors(team());
    lagging_ = static_cast<bool>(system->attempts().preconditioner());
    pending_ = !lagging_;
    system_ = std::move(system);
  }

  void examine_again(solve_report& made) {
    const std::optional<ladder_summary> before =
        system_ ? std::optional(system_->attempts().summary) : std::nullopt;
    if (system_) made.setup_seconds += system_->setup_seconds;
    sync_errors(team());
    system_.reset();
    pending_ = lagging_ = false;
    auto fresh = std::make_unique<examined_system<T>>(a_, given_);
    if (before) fresh->attempts().resume(*before);
    sync_errors(team());
    system_ = std::move(fresh);
  }

  basic_matrix<T> a_;
  any_team team_ = a_.team();
  solver_options<T> given_;
  earlier_solutions<T> earlier_;
  reuse_policy policy_;
  std::unique_ptr<examined_system<T>> system_;
  bool has_solved_ = false;
  bool pending_ = false;  // whether the system has yet to take the matrix
  bool lagging_ = false;  // whether the system was examined with other values
};

}  // namespace sparloom::detail
