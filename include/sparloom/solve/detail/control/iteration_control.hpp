#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <typeinfo>
#include <utility>

#include <sparloom/solve/detail/control/linear_system.hpp>
#include <sparloom/solve/detail/control/system_facts.hpp>

namespace sparloom::detail {

/// The iterate at which the `last_stretch` begins.
template <Scalar T>
struct waypoint {
  T* x;
  std::optional<double> residual{};  ///< relative to b; none if the method has stepped over it
};

/// One pass of an iterative method: from x = 0 until its recursive residual meets the tolerance, or
/// it cannot go on. Whether x is right is for `refinement` to say.
///
/// A pass is a series of restarts, each from the true residual. Residuals are scaled by a power of
/// two that brings b near 1, so that no norm overflows or underflows.
template <Scalar T>
class iteration_control : public linear_system<T> {
 public:
  using real = real_t<T>;
  using linear_system<T>::loops;
  using linear_system<T>::team;
  static constexpr double epsilon = std::numeric_limits<real>::epsilon();

  /// Collective. It borrows all but the system. An inner solve has no `earlier`, and never goes
  /// back to an earlier x.
  iteration_control(linear_system<T> system, const T* b, T* x, const solve_options& options,
                    waypoint<T>* earlier)
      : linear_system<T>(std::move(system)), b_(b), x_(x), options_(options), earlier_(earlier) {
    scale_ = normaliser<real>(max_all(team(), loops.largest(b)));
    b_norm_ = std::sqrt(sum_all(team(), this->square(scale_, b)));
    this->zero(x);
    target_ =
        std::max({options.rtol, b_norm_ > 0 ? options.atol * scale_ / b_norm_ : 0, 4 * epsilon});
  }

  [[nodiscard]] const solve_options& options() const { return options_; }
  [[nodiscard]] bool fixed_steps() const { return options_.fixed_steps.has_value(); }

  /// Collective. `precondition` for a vector about as large as the residual.
  void precondition_residual(const T* in, T* out) {
    this->precondition(in, out, recursive_ * b_norm_);
  }

  /// x, and the factor that turns a correction from scaled residuals into one for x.
  [[nodiscard]] T* x() const { return x_; }
  [[nodiscard]] real unscale() const { return 1 / scale_; }

  /// The scaled true residual of x, if a method has converged on that and says so.
  const T* final_residual = nullptr;

  /// Collective. `iterate(square)` goes on from the residual in `r` and its squared norm. It
  /// returns why the pass should end, or nothing for a restart.
  template <class Iterate>
  solve_result run(T* r, const Iterate& iterate) {
    return conclude(restarts(r, iterate), r);
  }

  /// Collective. The first half of `run`.
  template <class Iterate>
  status restarts(T* r, const Iterate& iterate) {
    sync_errors(team());
    for (std::optional<status> ended;;) {
      const double square = true_residual(r);
      recursive_ = lowest_ = true_residual_;
      if (const auto reason = reason_not_to_restart(square, ended)) return *reason;
      if (!inner()) remember_x();
      restarted_at_ = true_residual_;
      lowest_at_ = iterations_;
      ended = iterate(square);
      if (!ended && !fixed_steps() && recursive_ <= target_)
        return final_residual == nullptr && has_run_away(r) ? status::stagnation
                                                            : status::converged;
      if (ended && (inner() || ended == status::stopped)) return *ended;
    }
  }

  /// Collective. The second half: after a failure it goes back to the best x, unless it `keeps_x`.
  solve_result conclude(status reason, T* scratch, bool keeps_x = false) {
    if (!inner() && !keeps_x && reason != status::converged && reason != status::stopped)
      fall_back(scratch);
    return {reason, iterations_, recursive_};
  }

  /// Collective. Puts the scaled true residual, less its part in the nullspace, in `r`, and
  /// returns its squared norm. x is zero before the first iteration is counted, unless it has
  /// `moved`.
  double true_residual(T* r, bool moved = false) {
    const bool from_zero = iterations_ == 0 && !moved;
    if (!from_zero) this->multiply(x(), r);
    double square =
        this->reduce(this->residual(scale_, b_, from_zero ? 0 : 1, from_zero ? x() : r, r, x()));
    if (this->remove_nullspace(r) != 0) square = this->reduce(this->dot(r, r));
    true_residual_ = relative(square);
    return square;
  }

  /// Counts the iteration that has led to x, and shows the monitor its recursive squared residual.
  void count_iteration(double square) {
    if (count_step(square, [](T* /*x*/) {})) keep_waypoint();
  }

  /// The same for a method that forms x later: `complete(copy)` adds what x lacks to a copy of it.
  /// Returns whether that x is for `keep_waypoint`.
  template <class Complete>
  bool count_step(double square, const Complete& complete) {
    constexpr double progress = 0.99;
    ++iterations_;
    recursive_ = relative(square);
    if (recursive_ < progress * lowest_) {
      lowest_ = recursive_;
      lowest_at_ = iterations_;
    }
    const auto form = [&](const std::type_info& scalar, void* copy, std::size_t size) {
      if (scalar != typeid(T)) fail("the vector for the iterate has another scalar than b");
      check_length(size, loops.size(), "the vector for the iterate", team().rank());
      this->copy(x_, static_cast<T*>(copy));
      complete(static_cast<T*>(copy));
    };
    if (options_.monitor)
      this->attempt([&] { return options_.monitor({iterations_, recursive_, std::cref(form)}); });
    const double begins = last_stretch::span * target_;
    if (inner() || earlier_->residual ||
        !(target_ < recursive_ && recursive_ <= begins && begins < 1))
      return false;
    earlier_->residual = recursive_;
    return true;
  }

  void keep_waypoint() { this->copy(x(), earlier_->x); }

  /// Collective. Copies x, which must be the iterate last counted, if its recursive residual is
  /// under half that of any copy. A failure can then return to it.
  void keep_if_promising() {
    if (inner() || fixed_steps() || 2 * recursive_ >= std::min(best_.residual, promising_.residual))
      return;
    promising_.residual = recursive_;
    keep_x_in(promising_);
  }

  /// The iterations since the restart, or since its recursive residual was last at a new low.
  [[nodiscard]] int stalled_for() const { return iterations_ - lowest_at_; }
  [[nodiscard]] bool has_stalled(int most) const { return stalled_for() >= most && !fixed_steps(); }

  /// Whether a recursive squared residual is small enough.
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

  /// An iterate that a failed solve may go back to. It is zero, and takes no memory, until kept.
  struct kept_iterate {
    double residual = infinity;  ///< relative to b
    bool allocated = false;
    T* x = nullptr;
  };

  /// Collective.
  void keep_x_in(kept_iterate& kept) {
    if (!std::exchange(kept.allocated, true)) {
      kept.x = this->make_vector();
      sync_errors(team());
    }
    this->copy(x_, kept.x);
  }

  void restore(const kept_iterate& kept) {
    kept.allocated ? this->copy(kept.x, x_) : this->zero(x_);
  }

  [[nodiscard]] bool inner() const { return earlier_ == nullptr; }

  [[nodiscard]] double relative(double square) const {
    return is_zero(square) ? 0 : std::sqrt(square) / b_norm_;
  }

  [[nodiscard]] std::optional<status> limit() const {
    if (this->must_stop() || iterations_ == options_.fixed_steps) return status::stopped;
    if (!fixed_steps() && iterations_ >= options_.max_iterations) return status::iteration_limit;
    return std::nullopt;
  }

  /// Given the true residual and how the last iterations `ended`. A restart is worth it only while
  /// each gains something; after a breakdown it may well succeed.
  [[nodiscard]] std::optional<status> reason_not_to_restart(double square,
                                                            std::optional<status> ended) const {
    if (!is_finite(true_residual_)) return status::non_finite;
    if (looks_converged(square)) return status::converged;
    if (ended && (ended != status::breakdown || fixed_steps())) return ended;
    if (const auto reason = limit()) return reason;
    if (!fixed_steps() && true_residual_ > (ended ? 0.9 : 0.999) * restarted_at_)
      return ended.value_or(status::stagnation);
    return std::nullopt;
  }

  /// Collective. Whether x is worse than one that was kept, whatever its recursive residual says.
  bool has_run_away(T* scratch) {
    const double kept = std::min(best_.residual, promising_.residual);
    if (!(kept < 0.5)) return false;
    true_residual(scratch);
    return !(true_residual_ <= 2 * kept);
  }

  /// Collective. Keeps the x whose true residual was just measured, if it is the best so far.
  void remember_x() {
    if (!(true_residual_ < best_.residual)) return;
    best_.residual = true_residual_;
    if (iterations_ > 0) keep_x_in(best_);
  }

  /// Collective. Leaves in x the best of the last iterate and those that were kept.
  void fall_back(T* scratch) {
    const auto beats_x = [&](double residual) {
      return residual < infinity && !(true_residual_ <= residual);
    };
    if (promising_.residual < best_.residual && beats_x(promising_.residual)) {
      remember_x();
      restore(promising_);
      true_residual(scratch);
    }
    if (beats_x(best_.residual)) {
      restore(best_);
      true_residual_ = best_.residual;
    }
    recursive_ = true_residual_;
  }

  const T* b_;
  T* x_;
  const solve_options& options_;
  waypoint<T>* earlier_;
  real scale_ = 1;
  double b_norm_ = 0;
  int iterations_ = 0;
  int lowest_at_ = 0;
  kept_iterate best_;       // by its true residual
  kept_iterate promising_;  // by its recursive one

  // Residuals, relative to b.
  double target_ = 0;
  double true_residual_ = 0;
  double restarted_at_ = infinity;
  double recursive_ = 0;
  double lowest_ = 0;
};

}  // namespace sparloom::detail
