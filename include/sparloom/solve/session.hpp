#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/solve/linear_system.hpp>
#include <sparloom/solve/probes.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom::detail {

/// What every iterative solver shares: the system and the decision to stop.
///
/// A solve is a series of rounds. Each starts from the true residual, and ends when the solver's
/// running residual looks small enough or it cannot go on. Residuals are scaled by a power of two
/// that brings b near 1, so that no norm overflows or underflows.
template <Scalar T>
class solve_session : public linear_system<T> {
 public:
  using real = real_t<T>;
  using linear_system<T>::loops;
  using linear_system<T>::team;
  static constexpr double epsilon = std::numeric_limits<real>::epsilon();

  /// Collective.
  solve_session(linear_system<T> system, std::span<const T> b, std::span<T> x,
                const solve_options& options)
      : linear_system<T>(std::move(system)), b_(b), x_(x), options_(options), probes_(*this) {
    scale_ = normaliser<real>(max_all(team(), loops.largest(b.data())));
    const auto square = [b = b.data(), s = scale_](entry_index i) {
      return real_product(s * b[i], s * b[i]);
    };
    b_norm_ = std::sqrt(sum_all(team(), loops.sum(square)));
    if (b_norm_ == 0) std::ranges::fill(x, T{});
    x_is_zero_ = !on_any_rank(team(), std::ranges::any_of(x, [](T v) { return v != T{}; }));
  }

  [[nodiscard]] const solve_options& options() const { return options_; }
  [[nodiscard]] bool fixed_steps() const { return options_.fixed_steps.has_value(); }
  [[nodiscard]] buffer<T> make_vector() const { return loops.template make<T>(); }
  [[nodiscard]] probes<T>& probe() { return probes_; }

  /// x, and the factor that turns a correction from scaled residuals into one for x.
  [[nodiscard]] T* x() const { return x_.data(); }
  [[nodiscard]] real unscale() const { return 1 / scale_; }

  /// Collective. `round(square)` goes on from the residual in `r` and its squared norm. It returns
  /// why the solve should end, or nothing for another round.
  template <class Round>
  solve_result run(T* r, const Round& round) {
    checkpoint(team());
    measure_inconsistency(r);
    std::optional<status> reason;
    for (;;) {
      const double square = true_residual(r);
      reason = verdict(r, square, reason);
      if (reason) return conclude(*reason);
      remember_x();
      running_ = lowest_ = round_start_ = relative(square);
      lowest_at_ = iterations_;
      reason = round(square);
    }
  }

  /// Collective. Puts the scaled true residual, less its part in the nullspace, in `r`, and
  /// returns its squared norm.
  double true_residual(T* r) {
    const bool skip_product = x_is_zero_ && iterations_ == 0;
    if (!skip_product) this->multiply(x(), r);
    double square = this->reduce(loops.sum([=, b = b_.data(), s = scale_](entry_index i) {
      r[i] = s * (skip_product ? b[i] : b[i] - r[i]);
      return real_product(r[i], r[i]);
    }));
    true_residual_ = relative(square);
    if (this->remove_nullspace(r) != 0) square = this->reduce(loops.template dot<T>(r, r));
    return square;
  }

  /// Counts an iteration, and shows the monitor its running squared residual.
  void count_iteration(double square) {
    constexpr double progress = 0.99;
    ++iterations_;
    running_ = relative(square);
    if (running_ < progress * lowest_) {
      lowest_ = running_;
      lowest_at_ = iterations_;
    }
    if (options_.monitor) this->attempt([&] { return options_.monitor({iterations_, running_}); });
  }

  /// The iterations of this round since its running residual was last at a new low.
  [[nodiscard]] int stalled_for() const { return iterations_ - lowest_at_; }

  /// Whether a running squared residual is small enough to be worth confirming.
  [[nodiscard]] bool looks_converged(double square) const {
    return fixed_steps() ? square == 0 : relative(square) <= target_;
  }

  /// Why no further step should be taken: a limit, a monitor's wish, or the running residual.
  [[nodiscard]] std::optional<status> interruption() const {
    constexpr double hopeless_growth = 1e10;
    if (const auto reason = limit()) return reason;
    if (!std::isfinite(running_)) return status::non_finite;
    if (!fixed_steps() && running_ > hopeless_growth * std::max(1.0, round_start_))
      return status::divergence;
    return std::nullopt;
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  [[nodiscard]] double relative(double square) const {
    return square == 0 ? 0 : std::sqrt(square) / b_norm_;
  }

  [[nodiscard]] std::optional<status> limit() const {
    if (this->must_stop() || iterations_ == options_.fixed_steps) return status::stopped;
    if (!fixed_steps() && iterations_ >= options_.max_iterations) return status::iteration_limit;
    return std::nullopt;
  }

  /// No x can remove b's part in the nullspace, so the rest must make up for it, if it can.
  void measure_inconsistency(T* scratch) {
    goal_ = options_.rtol;
    if (options_.nullspace.dimension() > 0) {
      loops.for_each([=, b = b_.data(), s = scale_](entry_index i) { scratch[i] = s * b[i]; });
      const double outside = relative(this->remove_nullspace(scratch));
      inconsistent_ = outside > std::max(goal_, 100 * epsilon);
      if (outside < goal_) goal_ = std::sqrt((goal_ - outside) * (goal_ + outside));
    }
    target_ = std::max(goal_, epsilon / 4);
  }

  /// Why to stop, given the true residual and how the last round `ended`. Another round is worth
  /// it only while each gains something; after a breakdown it may well succeed.
  std::optional<status> verdict(const T* r, double square, std::optional<status> ended) {
    if (!std::isfinite(true_residual_)) return status::non_finite;
    const bool small = inconsistent_ ? relative(square) <= goal_ : true_residual_ <= options_.rtol;
    if (fixed_steps()) {
      if (!ended) ended = square == 0 ? status::stagnation : limit();
      return small && ended ? status::converged : ended;
    }

    const double least_gain = ended || running_ <= target_ ? 0.9 : 0.999;
    double distance = relative(square);
    if (small) {
      if (inconsistent_) return status::inconsistent;
      constexpr double slack = 1000;
      const auto rows =
          square == 0 ? std::nullopt
                      : probes_.find_unsolved(r, b_.data(), x(), scale_, slack * options_.rtol);
      if (!rows) return status::converged;
      if (!std::exchange(rows_hidden_, true)) last_round_ = infinity;
      distance = rows->relative_residual;
      target_ = rows->norm / b_norm_ * std::max(options_.rtol / distance, epsilon);
    }
    if (ended && ended != status::breakdown) return ended;
    if (const auto reason = limit()) return reason;
    if (distance > least_gain * std::exchange(last_round_, distance))
      return ended.value_or(status::stagnation);
    return std::nullopt;
  }

  /// Collective. Keeps the x that a round starts from, if it is the best so far.
  void remember_x() {
    if (true_residual_ >= saved_residual_ && !rows_hidden_) return;
    saved_residual_ = true_residual_;
    if (x_is_zero_ && iterations_ == 0) return;
    saved_.resize(x_.size());
    checkpoint(team());
    loops.for_each([to = saved_.data(), from = x()](entry_index i) { to[i] = from[i]; });
  }

  /// After a failure, goes back to the best x that was measured. An x that the caller cut short
  /// stays, because its error may be smaller even where its residual is not.
  solve_result conclude(status reason) {
    const bool failed = reason != status::converged && reason != status::inconsistent &&
                        reason != status::stopped && reason != status::iteration_limit;
    if (failed && saved_residual_ < infinity && !(true_residual_ <= saved_residual_)) {
      if (saved_.empty()) std::ranges::fill(x_, T{});
      std::ranges::copy(saved_, x_.begin());
      true_residual_ = saved_residual_;
    }
    if (inconsistent_ && reason == status::stagnation) reason = status::inconsistent;
    return {reason, iterations_, true_residual_};
  }

  std::span<const T> b_;
  std::span<T> x_;
  const solve_options& options_;
  probes<T> probes_;
  real scale_ = 1;
  double b_norm_ = 0;
  bool x_is_zero_ = false;
  bool inconsistent_ = false;
  bool rows_hidden_ = false;
  int iterations_ = 0;
  int lowest_at_ = 0;
  buffer<T> saved_;  // empty while the best x is zero

  // Residuals, relative to b.
  double goal_ = 0;    // for the true one outside the nullspace
  double target_ = 0;  // for the running one
  double true_residual_ = 0;
  double saved_residual_ = infinity;
  double last_round_ = infinity;
  double round_start_ = 0;
  double running_ = 0;
  double lowest_ = 0;
};

}  // namespace sparloom::detail
