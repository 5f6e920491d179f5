#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/solve/control/kept_iterate.hpp>
#include <sparloom/solve/control/linear_system.hpp>
#include <sparloom/solve/control/randomised_checks.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom::detail {

/// What every iterative solver shares: the system and the decision to stop.
///
/// A solve is a series of restarts. Each starts from the true residual, and ends when the solver's
/// recursive residual looks small enough or it cannot go on. Residuals are scaled by a power of two
/// that brings b near 1, so that no norm overflows or underflows.
template <Scalar T>
class iteration_control : public linear_system<T> {
 public:
  using real = real_t<T>;
  using linear_system<T>::loops;
  using linear_system<T>::team;
  static constexpr double epsilon = std::numeric_limits<real>::epsilon();

  /// Collective. An `inner` solve trusts its recursive residual, and never goes back to an earlier
  /// x.
  iteration_control(linear_system<T> system, std::span<const T> b, std::span<T> x,
                    const solve_options& options, bool inner)
      : linear_system<T>(std::move(system)),
        b_(b),
        x_(x),
        options_(options),
        inner_(inner),
        checks_(*this) {
    scale_ = normaliser<real>(max_all(team(), loops.largest(b.data())));
    const auto square = [b = b.data(), s = scale_](entry_index i) {
      return real_product(s * b[i], s * b[i]);
    };
    b_norm_ = std::sqrt(sum_all(team(), loops.sum(square)));
    if (is_zero(b_norm_)) std::ranges::fill(x, T{});
    if (b_norm_ > 0) absolute_goal_ = options.atol * scale_ / b_norm_;
    rtol_ = std::max(options.rtol, absolute_goal_);
    x_is_zero_ = !on_any_rank(team(), !std::ranges::all_of(x, is_zero<T>));
  }

  [[nodiscard]] const solve_options& options() const { return options_; }
  [[nodiscard]] bool fixed_steps() const { return options_.fixed_steps.has_value(); }

  /// Collective. `precondition` for a vector about as large as the residual.
  void precondition_residual(const T* in, T* out) {
    this->precondition(in, out, recursive_ * b_norm_);
  }

  /// x, and the factor that turns a correction from scaled residuals into one for x.
  [[nodiscard]] T* x() const { return x_.data(); }
  [[nodiscard]] real unscale() const { return 1 / scale_; }

  /// Collective. `iterate(square)` goes on from the residual in `r` and its squared norm. It
  /// returns why the solve should end, or nothing for a restart.
  template <class Iterate>
  solve_result run(T* r, const Iterate& iterate) {
    return conclude(restarts(r, iterate), r);
  }

  /// Collective. The first half of `run`.
  template <class Iterate>
  status restarts(T* r, const Iterate& iterate) {
    sync_errors(team());
    measure_inconsistency(r);
    std::optional<status> reason;
    for (;;) {
      const double square = true_residual(r);
      reason = convergence_test(r, square, reason);
      if (reason) return *reason;
      if (!inner_) remember_x();
      recursive_ = lowest_ = restarted_at_ = relative(square);
      lowest_at_ = iterations_;
      reason = iterate(square);
      if (inner_ && (reason || recursive_ <= target_)) return reason.value_or(status::converged);
    }
  }

  /// Collective. The second half: after a failure it goes back to the best x.
  solve_result conclude(status reason, T* scratch) {
    if (!inner_ && reason != status::converged && reason != status::inconsistent &&
        reason != status::stopped)
      fall_back(scratch);
    const bool least_squares = inconsistent_ && true_residual_ <= 1.01 * outside_;
    return result(least_squares && reason == status::stagnation ? status::inconsistent : reason);
  }

  [[nodiscard]] solve_result result(status reason) const {
    return {reason, iterations_, true_residual_};
  }

  /// Collective. Puts the scaled true residual, less its part in the nullspace, in `r`, and
  /// returns its squared norm.
  double true_residual(T* r) {
    const bool skip_product = x_is_zero_ && iterations_ == 0;
    if (!skip_product) this->multiply(x(), r);
    double square = this->reduce(loops.sum([=, b = b_.data(), x = x(), s = scale_](entry_index i) {
      r[i] = s * (skip_product ? b[i] : b[i] - r[i]);
      return real_product(r[i], r[i]) + real_product(T{}, x[i]);  // A may have no use for a NaN
    }));
    true_residual_ = relative(square);
    if (this->remove_nullspace(r) != 0) square = this->reduce(loops.template dot<T>(r, r));
    return square;
  }

  /// Counts an iteration, and shows the monitor its recursive squared residual.
  void count_iteration(double square) {
    constexpr double progress = 0.99;
    ++iterations_;
    recursive_ = relative(square);
    if (recursive_ < progress * lowest_) {
      lowest_ = recursive_;
      lowest_at_ = iterations_;
    }
    if (options_.monitor)
      this->attempt([&] { return options_.monitor({iterations_, recursive_}); });
  }

  /// Collective. Copies x, which must be the iterate last counted, if its recursive residual is
  /// under half that of any copy. A failure can then return to it.
  void keep_if_promising() {
    if (inner_ || fixed_steps() || 2 * recursive_ >= std::min(best_.residual, promising_.residual))
      return;
    promising_.residual = recursive_;
    promising_.keep(*this, x());
  }

  /// The iterations since the restart, or since its recursive residual was last at a new low.
  [[nodiscard]] int stalled_for() const { return iterations_ - lowest_at_; }

  /// Whether a recursive squared residual is small enough to be worth confirming.
  [[nodiscard]] bool looks_converged(double square) const {
    return fixed_steps() ? is_zero(square) : relative(square) <= target_;
  }

  /// Why no further step should be taken: a limit, a monitor's wish, or the recursive residual.
  [[nodiscard]] std::optional<status> interruption() const {
    constexpr double hopeless_growth = 1e10;
    if (const auto reason = limit()) return reason;
    if (!is_finite(recursive_)) return status::non_finite;
    if (!fixed_steps() && recursive_ > hopeless_growth * std::max(1.0, restarted_at_))
      return status::divergence;
    return std::nullopt;
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  [[nodiscard]] double relative(double square) const {
    return is_zero(square) ? 0 : std::sqrt(square) / b_norm_;
  }

  [[nodiscard]] std::optional<status> limit() const {
    if (this->must_stop() || iterations_ == options_.fixed_steps) return status::stopped;
    if (!fixed_steps() && iterations_ >= options_.max_iterations) return status::iteration_limit;
    return std::nullopt;
  }

  /// Puts the scaled b, less its part in the nullspace, in `v`. Returns that part's squared norm.
  double project_b(T* v) {
    loops.for_each([=, b = b_.data(), s = scale_](entry_index i) { v[i] = s * b[i]; });
    return this->remove_nullspace(v);
  }

  /// With s = ‖nullspace part of b‖ / ‖b‖, iterate to √(rtol² − s²). If s > rtol the system is
  /// inconsistent.
  void measure_inconsistency(T* scratch) {
    goal_ = rtol_;
    if (options_.nullspace.dimension() > 0) {
      outside_ = relative(project_b(scratch));
      inconsistent_ = outside_ > std::max(goal_, 100 * epsilon);
      if (outside_ < goal_) goal_ = std::sqrt((goal_ - outside_) * (goal_ + outside_));
    }
    target_ = std::max(goal_, epsilon / 4);
  }

  /// Collective. The rows in which the scaled residual `r` is large for their own size.
  std::optional<unsolved_rows> unsolved(const T* r) {
    const double tolerance = std::min(1000 * rtol_, std::sqrt(rtol_));
    return checks_.find_unsolved(r, b_.data(), x(), scale_, tolerance);
  }

  /// Collective, once the residual outside the nullspace is small in all rows. b's part within it
  /// is small beside b, but may still be the whole of some small rows.
  status success(T* scratch) {
    if (options_.nullspace.dimension() == 0) return status::converged;
    project_b(scratch);
    loops.for_each(
        [=, b = b_.data(), s = scale_](entry_index i) { scratch[i] = s * b[i] - scratch[i]; });
    return unsolved(scratch) ? status::inconsistent : status::converged;
  }

  /// Why to stop, given the true residual and how the last iterations `ended`. A restart is worth
  /// it only while each gains something; after a breakdown it may well succeed.
  std::optional<status> convergence_test(T* r, double square, std::optional<status> ended) {
    if (!is_finite(true_residual_)) return status::non_finite;
    const bool small = inconsistent_ ? relative(square) <= goal_ : true_residual_ <= rtol_;
    if (fixed_steps()) return after_fixed_steps(r, square, small, ended);
    const double least_gain = ended || recursive_ <= target_ ? 0.9 : 0.999;
    double distance = relative(square);
    if (small) {
      if (inconsistent_) return status::inconsistent;
      if (inner_ || (absolute_goal_ > 0 && true_residual_ <= absolute_goal_))
        return status::converged;
      const std::optional<unsolved_rows> rows = unsolved(r);
      if (!rows) return success(r);
      if (rows->norm == 0) return status::stagnation;  // they are too small for any norm to see
      if (!std::exchange(rows_hidden_, true)) last_restart_ = infinity;
      distance = rows->relative_residual;
      target_ = rows->norm / b_norm_ * std::max(rtol_ / distance, epsilon);
    }
    if (ended && ended != status::breakdown) return ended;
    if (const auto reason = limit()) return reason;
    if (distance > least_gain * std::exchange(last_restart_, distance))
      return ended.value_or(status::stagnation);
    return std::nullopt;
  }

  std::optional<status> after_fixed_steps(T* r, double square, bool small,
                                          std::optional<status> ended) {
    if (!ended) ended = square == 0 ? status::stagnation : limit();
    if (!small || !ended) return ended;
    if (inconsistent_) return status::inconsistent;
    return unsolved(r) ? ended : success(r);
  }

  /// Collective. Keeps the x whose true residual was just measured, if it is the best so far.
  void remember_x() {
    if (!(true_residual_ < best_.residual) && !rows_hidden_) return;
    best_.residual = true_residual_;
    if (!x_is_zero_ || iterations_ > 0) best_.keep(*this, x());
  }

  /// Collective. Leaves in x the best of the last iterate and those that were kept.
  void fall_back(T* scratch) {
    const auto beats_x = [&](double residual) {
      return residual < infinity && !(true_residual_ <= residual);
    };
    if (!rows_hidden_ && promising_.residual < best_.residual && beats_x(promising_.residual)) {
      remember_x();
      promising_.restore(x_);
      true_residual(scratch);
    }
    if (!beats_x(best_.residual)) return;
    best_.restore(x_);
    true_residual_ = best_.residual;
  }

  std::span<const T> b_;
  std::span<T> x_;
  const solve_options& options_;
  bool inner_;
  randomised_checks<T> checks_;
  real scale_ = 1;
  double b_norm_ = 0;
  bool x_is_zero_ = false;
  bool inconsistent_ = false;
  bool rows_hidden_ = false;
  int iterations_ = 0;
  int lowest_at_ = 0;
  kept_iterate<T> best_;       // by its true residual
  kept_iterate<T> promising_;  // by its recursive one

  // Residuals, relative to b.
  double absolute_goal_ = 0;  // atol
  double rtol_ = 0;           // the larger of rtol and that
  double goal_ = 0;           // for the true one outside the nullspace
  double target_ = 0;         // for the recursive one
  double true_residual_ = 0;
  double outside_ = 0;  // b's part in the nullspace
  double last_restart_ = infinity;
  double restarted_at_ = 0;
  double recursive_ = 0;
  double lowest_ = 0;
};

}  // namespace sparloom::detail
