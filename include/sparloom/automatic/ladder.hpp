#pragma once

// Trying one method after another. Every decision rests on reduced values, so all ranks make it
// alike.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/api/adaptive.hpp>
#include <sparloom/automatic/choice.hpp>
#include <sparloom/automatic/column_batch.hpp>
#include <sparloom/automatic/direct_option.hpp>
#include <sparloom/core/stopwatch.hpp>
#include <sparloom/solve/api/krylov_solver.hpp>
#include <sparloom/solve/vector/vectors.hpp>

namespace sparloom::detail {

constexpr bool rules_out_cg(status s) {
  return s == status::indefinite_matrix || s == status::indefinite_preconditioner ||
         s == status::nonhermitian_matrix || s == status::nonhermitian_preconditioner ||
         s == status::breakdown;
}

/// How a ladder began, and how its latest run of a method went.
struct ladder_summary {
  std::string first_reason;
  std::string last_name;
  std::string last_reason;
  int iterations = 0;
  double digits = 0;  ///< gained after the first iteration
  double setup = 0;   ///< the work of building the preconditioner, in iterations
};

/// Every function is collective unless it says otherwise.
template <Scalar T>
class ladder {
 public:
  /// `rows(for_amg)` gives the matrix of `product`. `named` candidates throw if they cannot be
  /// built.
  ladder(any_operator<T> product, std::function<setup_matrix<T>(bool)> rows,
         const matrix_profile& a, std::vector<candidate<T>> list, const solver_options<T>& given,
         bool named)
      : direct(product.team(), a, given.direct && !named && !given.method,
               [rows] { return rows(false); }),
        product_(std::move(product)),
        rows_(std::move(rows)),
        a_(a),
        given_(given),
        named_(named),
        waiting_(std::move(list)) {
    summary.first_reason = waiting_.front().reason;
  }

  /// Local.
  [[nodiscard]] const candidate<T>& first() const {
    return current_ ? *current_ : waiting_.front();
  }
  [[nodiscard]] const any_operator<T>& preconditioner() const { return m_; }
  [[nodiscard]] const std::optional<amg<T>>& multigrid() const { return amg_; }

  /// Adds its attempts and iterations to `report`, and sets its status and residual.
  void solve(std::span<const T> b, std::span<T> x, const solve_options& options,
             solve_report& report) {
    if (!current_) step(false, options);
    for (;;) {
      stopwatch clock;
      solve_attempt attempt{std::string(to_string(current_->method)), current_->name,
                            current_->reason};
      const bool built = build(attempt);
      report.setup_seconds += attempt.seconds = clock.lap();
      outcome end{{status::breakdown, 0, report.relative_residual}};
      if (built) end = iterate(b, x, options, report);
      attempt.seconds += clock.lap();
      attempt.iterations = end.result.iterations;
      attempt.relative_residual = end.result.relative_residual;
      if (built) attempt.end = end.too_slow ? "too_slow" : to_string(end.result.status);
      report.attempts.push_back(std::move(attempt));
      report.iterations += end.result.iterations;
      report.status = end.too_slow ? status::stagnation : end.result.status;
      report.relative_residual = end.result.relative_residual;
      ended_well = built && is_final(end, b, x, options);
      if (ended_well || allowance) return;
      if (end.too_slow && end.remaining < fallback_work_) {
        fallback_ = current_;
        fallback_work_ = end.remaining;
      }
      if (!step(built && rules_out_cg(end.result.status), options)) return;
    }
  }

  /// Local. The matrix has other values, or is another. It keeps the preconditioner.
  void replace_product(any_operator<T> product) {
    product_ = std::move(product);
    krylov_.reset();
  }

  /// Builds the current method. Returns its form for several right sides of `a`, if it has one.
  column_batch<T>* batch(const basic_matrix<T>& a, const solve_options& options) {
    if (!current_) step(false, options);
    solve_attempt unused;
    if (current_->name != "amg" || !build(unused) || current_->method != krylov_method::cg)
      return nullptr;
    if (!std::exchange(batch_sought_, true)) batch_ = column_batch<T>::of(a, m_);
    return batch_ ? &*batch_ : nullptr;
  }

  /// Local.
  void forget_batch() {
    batch_.reset();
    batch_sought_ = false;
  }

  /// If an `earlier` ladder began as this one does, this one begins where that one ended.
  void resume(const ladder_summary& earlier) {
    if (earlier.first_reason != summary.first_reason) return;
    if (earlier.last_name == "direct") wants_direct_ = direct.cheaper_than(endless);
    const auto same = std::ranges::find(waiting_, earlier.last_reason, &candidate<T>::reason);
    if (same != waiting_.end() && same->preconditioner) waiting_.erase(waiting_.begin(), same);
  }

  /// If set, a solve ends with the current method, or once it expects to need more iterations than
  /// this function of the digits to gain.
  std::function<int(double)> allowance;
  ladder_summary summary;
  bool ended_well = false;  ///< whether no other method could have done better in the latest solve
  direct_option<T> direct;
  bool at_rounding = false;  ///< whether the latest failure left a backward error of a few ε

 private:
  struct outcome {
    solve_result result;
    bool too_slow = false;
    double remaining = endless;  ///< work
  };

  [[nodiscard]] const any_team& team() const { return product_.team(); }

  /// Local. The work of the best that is left, the direct solver apart.
  [[nodiscard]] double next_work() const {
    const auto next = std::ranges::find_if(
        waiting_, [](const candidate<T>& c) { return static_cast<bool>(c.preconditioner); });
    return next == waiting_.end() ? fallback_work_
                                  : std::min(fallback_work_, next->work * (a_.nnz + a_.rows));
  }

  /// Makes the next method current, unless there is none.
  bool step(bool cg_ruled_out, const solve_options& options) {
    if (!waiting_.empty() && !waiting_.front().preconditioner) {
      candidate<T> next = std::move(waiting_.front());
      waiting_.erase(waiting_.begin());
      if (cg_ruled_out) {
        current_->method = next.method;
        current_->reason = next.reason;
        current_->restart = next.restart;
        krylov_.reset();
        return true;
      }
    }
    constexpr double worth_analysing_first = 1000;
    const bool may_factor =
        !options.fixed_steps && (current_ || waiting_.front().work >= worth_analysing_first);
    const double otherwise = next_work();
    if (std::exchange(wants_direct_, false) ||
        (may_factor && direct.cheaper_than(std::max(otherwise, negligible)))) {
      current_ = direct.take(otherwise == endless ? "the last resort" : "cheaper than iterating");
    } else if (otherwise == endless || at_rounding) {
      return false;
    } else if (otherwise == fallback_work_) {
      current_ = std::exchange(fallback_, std::nullopt);
      current_->reason = "it was slow, but the best so far";
      fallback_work_ = endless;
      patient_ = true;
    } else {
      current_ = std::move(waiting_.front());
      waiting_.erase(waiting_.begin());
    }
    forget_batch();
    krylov_.reset();
    amg_.reset();
    m_ = {};
    return true;
  }

  bool build(solve_attempt& attempt) {
    if (krylov_) return true;
    try {
      agree(team(), [&] {
        if (given_.progress) given_.progress(current_->name);
        if (!m_) m_ = current_->build(rows_(current_->wants_stored_product), given_.context);
        amg_ = amg<T>::held_by(m_);
        const operator_traits m = m_.traits();
        if (current_->method == krylov_method::cg && !given_.method && !(m.hermitian && m.fixed))
          current_->method = krylov_method::gmres;
        attempt.solver = to_string(current_->method);
        krylov_.emplace(current_->method, product_,
                        current_->name == "none" ? any_operator<T>() : m_);
      });
    } catch (const agreed_error& cause) {
      krylov_.reset();
      if (named_ || current_->uses_hints) throw;
      attempt.end = text("setup_failed: ", cause.what());
    }
    return krylov_.has_value();
  }

  /// Local.
  [[nodiscard]] double application_work() const {
    if (const entry_index entries = ilu_cost_of(m_).entries; entries > 0)
      return 1.5 * static_cast<double>(entries);
    return current_->application * a_.nnz * (amg_ ? 0.7 * amg_->report().operator_complexity : 1);
  }

  /// The rule of ski rental: give up once a third of the alternative's work is spent, if over twice
  /// its work remains.
  bool should_give_up(double spent, double remaining) {
    if (3 * spent > analysis_work(a_) &&
        direct.cheaper_than(std::min(remaining / 1.5, next_work())))
      return wants_direct_ = true;
    return !patient_ && 3 * spent > next_work() && remaining / 2 > next_work();
  }

  outcome iterate(std::span<const T> b, std::span<T> x, const solve_options& given,
                  solve_report& report) {
    constexpr int soonest = 12;
    const int done = report.iterations;
    solve_options options = given;
    options.max_iterations -= done;
    if (given.restart == solve_options{}.restart) options.restart = current_->restart;
    const double work = iteration_work(a_, current_->method, options.restart, application_work());
    const double goal = std::max(given.rtol, given.atol > 0 ? given.atol / norm_of(team(), b) : 0);
    const bool may_leave =
        !given.fixed_steps && (allowance || (!named_ && current_->name != "direct"));
    convergence_forecast forecast;
    outcome end;
    bool cancelled = false;
    options.monitor = [&](const iteration& now) {
      forecast.add(now.relative_residual);
      if (may_leave && allowance) {
        const double expected = now.number + (now.number < 5 ? 0 : forecast.remaining(goal) / 1.5);
        end.too_slow |=
            now.relative_residual > goal && expected > allowance(forecast.digits_to(goal));
      } else if (may_leave && now.number >= soonest && !end.too_slow &&
                 now.number < options.max_iterations) {
        const double needed = forecast.remaining(goal);
        end.remaining = needed > solve_options{}.max_iterations ? endless : needed * work;
        end.too_slow = should_give_up(now.number * work, std::min(needed, 1e6) * work);
      }
      if (given.monitor) cancelled |= !given.monitor({done + now.number, now.relative_residual});
      return !end.too_slow && !cancelled;
    };
    const bool from_zero =
        !on_any_rank(team(), std::ranges::any_of(x, [](T v) { return v != T{}; }));
    const std::vector<T> start =
        from_zero || !may_leave ? std::vector<T>() : std::vector<T>(x.begin(), x.end());
    const double before = from_zero || !may_leave ? 1 : residual_of(b, x, given).relative_residual;
    end.result = run(b, x, options, report);
    summary = {summary.first_reason,
               current_->name,
               current_->reason,
               end.result.iterations,
               forecast.digits_to(end.result.relative_residual),
               0.4 * current_->work * (a_.nnz + a_.rows) / work};
    end.too_slow &= end.result.status == status::stopped && !on_any_rank(team(), cancelled);
    wants_direct_ &= end.too_slow;
    if (end.too_slow && !(end.result.relative_residual < before)) {
      std::ranges::fill(x, T{});
      std::ranges::copy(start, x.begin());
      end.result.relative_residual = before;
    }
    return end;
  }

  solve_result residual_of(std::span<const T> b, std::span<T> x,
                           const solve_options& options) const {
    return krylov_->solve(
        b, x, {.rtol = 0, .max_iterations = 0, .restart = 1, .nullspace = options.nullspace});
  }

  solve_result run(std::span<const T> b, std::span<T> x, const solve_options& options,
                   solve_report& report) {
    if (!given_.adaptive || !amg_) return krylov_->solve(b, x, options);
    const auto once = [&](const solve_options& rest) {
      ++report.restorations;
      return krylov_->solve(b, x, rest);
    };
    --report.restorations;
    return adapt(team(), *amg_, once, options, *given_.adaptive);
  }

  /// Whether no other method could do better.
  bool is_final(const outcome& end, std::span<const T> b, std::span<const T> x,
                const solve_options& options) {
    const status s = end.result.status;
    at_rounding = false;
    if (end.too_slow) return false;
    if (s == status::converged || s == status::inconsistent || s == status::stopped ||
        s == status::iteration_limit || options.fixed_steps)
      return true;
    if (s == status::non_finite && on_any_rank(team(), !std::ranges::all_of(b, is_finite<T>) ||
                                                           !std::ranges::all_of(x, is_finite<T>)))
      return true;
    const double floor = rounding_floor(x) / norm_of(team(), b);
    at_rounding = end.result.relative_residual > options.rtol &&
                  end.result.relative_residual < std::min(10 * floor, 1e-3);
    return (at_rounding && options.rtol < floor / 30) || (given_.method && rules_out_cg(s));
  }

  /// ε ‖ |A| |x| ‖.
  double rounding_floor(std::span<const T> x) const {
    const setup_matrix<T> a = rows_(false);
    const std::vector<T> all = a.with_ghosts(x);
    std::vector<T> sizes(x.size());
    for (local_index i = 0; i < std::ssize(x); ++i) {
      const auto [columns, values] = a.row(i);
      for (std::size_t k = 0; k < columns.size(); ++k)
        sizes[i] += std::abs(values[k] * all[columns[k]]);
    }
    return std::numeric_limits<real_t<T>>::epsilon() * norm_of<T>(team(), sizes);
  }

  static constexpr double negligible = 5e7;  // work that no user would notice

  any_operator<T> product_;
  std::function<setup_matrix<T>(bool)> rows_;
  matrix_profile a_;
  const solver_options<T>& given_;
  bool named_;
  std::vector<candidate<T>> waiting_;
  std::optional<candidate<T>> current_;
  std::optional<candidate<T>> fallback_;  // the fastest of those that were too slow
  double fallback_work_ = endless;
  bool patient_ = false;
  bool wants_direct_ = false;
  any_operator<T> m_;
  std::optional<amg<T>> amg_;
  std::optional<krylov<T>> krylov_;
  std::optional<column_batch<T>> batch_;
  bool batch_sought_ = false;
};

}  // namespace sparloom::detail
