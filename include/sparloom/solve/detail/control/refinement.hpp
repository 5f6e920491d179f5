#pragma once

// Every solve is iterative refinement, x += d with A d ≈ b − A x, until x passes the acceptance
// test. Most need one pass. docs/contract.md states the test.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/solve/detail/control/error_measures.hpp>
#include <sparloom/solve/detail/control/iteration_control.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom::detail {

/// One solve. Every function is collective, inside `agree`.
template <Scalar T>
class refinement {
 public:
  /// It borrows its arguments, which have been checked.
  refinement(const any_team& team, const krylov_system<T>& method, std::span<const T> b,
             std::span<T> x, const solve_options& options, system_facts<T>& facts,
             workspace<T>& space)
      : method_(method),
        b_(b),
        x_(x),
        options_(options),
        facts_(facts),
        workspace_(space.with_rows(b.size())),
        singular_(projector_of<T>(options.nullspace, std::ssize(b), team.rank())),
        s_(team, std::ssize(b), facts.whole ? facts.whole : method.a, {}, singular_, space),
        m_(s_, b, x, facts, space) {}

  solve_result run() {
    if (is_zero(m_.b_norm)) {
      std::ranges::fill(x_, T{});
      return {status::converged, 0, 0, 0};
    }
    set_goal();
    x_is_zero_ = !on_any_rank(s_.team(), !std::ranges::all_of(x_, is_zero<T>));
    m_.measure(x_is_zero_);
    return {refine(), iterations_, m_.residual, estimate_};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();
  static constexpr double epsilon = std::numeric_limits<real_t<T>>::epsilon();
  static constexpr double two_digits = 1 / last_stretch::span;

  /// With s = ‖nullspace part of b‖ / ‖b‖, the rest must reach √(rtol² − s²). If s > rtol the
  /// system is inconsistent.
  void set_goal() {
    rtol_ = std::max(options_.rtol, options_.atol / (facts_.reference * m_.b_norm));
    goal_ = rtol_ * facts_.reference;
    bound_ = std::sqrt(std::max(rtol_, epsilon));
    if (singular_ == nullptr) return;
    outside_ = norm_of<T>(s_.team(), nullspace_part_of_b()) / m_.b_norm;
    inconsistent_ = outside_ > std::max(goal_, 100 * epsilon * facts_.reference);
    if (outside_ < goal_) goal_ *= std::sqrt(1 - std::pow(outside_ / goal_, 2));
  }

  /// In the residual's place.
  std::span<const T> nullspace_part_of_b() {
    std::ranges::copy(b_, r());
    singular_->remove_from(r());
    s_.axpby(real_t<T>{1}, b_.data(), real_t<T>{-1}, r());
    return workspace_.outer[0];
  }

  status refine() {
    constexpr int most_idle = 3;  // passes that halve no measure of the residual
    std::optional<status> ended;
    for (bool first = true;; first = false) {
      if (!is_finite(m_.residual)) return status::non_finite;
      const bool judges = first ? meets_rtol() && (!options_.fixed_steps || m_.rest == 0)
                                : meets_rtol() || ended != status::stopped;
      if (judges && !abandoned_) {
        if (const auto verdict = judge()) return *verdict;
      }
      if (abandoned_) return status::stopped;
      if (ended || idle_ > most_idle) break;
      ended = improve();
    }
    const status reason = ended.value_or(status::stagnation);
    const bool least_squares = inconsistent_ && m_.residual <= 1.01 * outside_;
    return least_squares && reason == status::stagnation ? status::inconsistent : reason;
  }

  /// Local.
  [[nodiscard]] bool meets_rtol() const {
    return m_.rest <= goal_ && (inconsistent_ || m_.residual <= rtol_);
  }

  /// Local. What a check may take, or a pass whose right side is all rounding.
  [[nodiscard]] int few_iterations() const { return std::max(30, 2 * iterations_); }

  /// The acceptance test. It returns how the solve ends, or else sets the `depth_` of the next
  /// pass.
  std::optional<status> judge() {
    if (inconsistent_ && meets_rtol()) return status::inconsistent;
    if (!stretch_) m_.relative_size(x_.data());
    const auto [least_error, right_side] = m_.equilibrated();
    const double equilibrated = least_error == 0 ? 0 : least_error / right_side;
    if (!(least_error < least_error_ / 2) && !gained_) ++idle_;
    least_error_ = std::min(least_error_, least_error);
    near_rounding_ = least_error <= m_.rounding;
    componentwise_ = false;
    depth_ = near_rounding_ ? two_digits * two_digits : two_digits;

    // The last stretch tells the error for nothing, unless it has not reached some rows.
    estimate_ = stretch_ ? stretch_->length * stretch_->reduction : infinity;
    if (stretch_ && (stretch_->reduction > 0.1 || 10 * estimate_ < least_error))
      estimate_ = infinity;
    if (options_.atol > 0 && m_.residual * m_.b_norm <= options_.atol) return status::converged;

    // Equilibrating the rows shows those that larger ones hide.
    const double tolerance = std::clamp(1e4 * m_.rest / facts_.reference, rtol_,
                                        std::max(rtol_, std::min(1000 * rtol_, bound_)));
    const bool small = meets_rtol() && equilibrated <= tolerance;
    if (small && has_small_error()) return success();
    if (near_rounding_) return small ? std::nullopt : judge_at_rounding(equilibrated);
    if (!small) depth_ = std::min(depth_, std::max(rtol_ / equilibrated / 2, std::sqrt(epsilon)));
    if (small && is_finite(estimate_)) depth_ = std::min(depth_, two_digits * bound_ / estimate_);
    if (idle_ == 0 || !meets_rtol() || !zero_noise_fields()) return std::nullopt;
    estimate_error();
    return success();
  }

  /// For a small residual. Whether the error is small too, or as small as this precision allows.
  bool has_small_error() {
    if (is_beyond_doubt()) return true;
    if (near_rounding_ || !is_finite(estimate_) || estimate_ <= bound_) estimate_error();
    if (estimate_ <= (idle_ > 0 ? bound_ : bound_ / 3)) return true;
    if (!near_rounding_ || !at_rounding()) return false;
    if (zero_noise_fields()) estimate_error();
    return true;
  }

  /// `judge` for a residual that is too large, but near rounding level.
  std::optional<status> judge_at_rounding(double equilibrated) {
    // An x that is huge along a nullspace has a small backward error too, but explains none of b.
    if (equilibrated > two_digits) return status::stagnation;
    if (inconsistent_ || options_.fixed_steps) return std::nullopt;
    componentwise_ = idle_ < 2;
    if (!at_rounding(componentwise_)) return std::nullopt;
    // Where rounding could conceal an inconsistency, a correction to five digits meets it.
    if (equilibrated <= rtol_) {
      estimate_error();
    } else if (!correct(1e-5)) {
      estimate_ = infinity;
    }
    facts_.at_rounding = !(estimate_ <= bound_);
    return facts_.at_rounding ? status::stagnation : success();
  }

  /// Local. Whether the last stretch settles that x is right: it ends a first pass that has gone
  /// steadily, and leaves a margin of 30 at the default rtol, or of 1000 if the pass was slow.
  [[nodiscard]] bool is_beyond_doubt() const {
    if (!is_finite(estimate_) || facts_.doubtful || passes_ > 1) return false;
    if (near_rounding_ && stretch_->reduction < two_digits * two_digits) return false;
    return std::max(estimate_, stretch_->length * two_digits) <=
           std::pow(bound_, iterations_ <= 50 ? 1.375 : 1.75);
  }

  /// `inconsistent` if b's part in the nullspace fails the test with equilibrated rows.
  status success() {
    estimate_ = std::max(estimate_, epsilon / 2);
    if (singular_ != nullptr) {
      nullspace_part_of_b();
      const auto [outside, whole] = m_.equilibrated();
      if (outside > std::min(1000 * std::max(rtol_, epsilon), bound_) * whole)
        return status::inconsistent;
    }
    return m_.residual <= rtol_ ? status::converged : status::rounding_limited;
  }

  bool at_rounding(bool strict = false) {
    m_.measure(false, false);
    return m_.at_rounding(strict);
  }

  /// A field whose solution is zero, as the velocity of a fluid at rest, never gets a right digit.
  /// It is set to zero if the backward error then is at rounding level.
  bool zero_noise_fields() {
    const std::size_t before = m_.vanished.count();
    for (int f = 0; f < facts_.field_count && facts_.field_count > 1; ++f) {
      std::ranges::copy(x_, scratch());
      for (entry_index i = 0; i < std::ssize(x_); ++i) x_[i] = m_.field(i) == f ? T{} : x_[i];
      m_.measure(false);
      m_.vanished[f] = meets_rtol() && m_.at_rounding();
      if (m_.vanished[f]) continue;
      std::copy_n(scratch(), x_.size(), x_.begin());
      m_.measure(false);
    }
    return m_.vanished.count() > before;
  }

  /// The error is ‖d‖ / ‖x‖ for a correction d, which is neither reported nor kept.
  ///
  /// A preconditioner may blow up the rounding of r along a nullspace that is not known. So a large
  /// d is solved for again, from A d, which has next to none of that rounding.
  void estimate_error() {
    correct(two_digits);
    if (estimate_ > bound_ / 3 && is_finite(estimate_)) {
      const double whole = estimate_;
      s_.multiply(d(), r());
      size_correction(two_digits / 3);
      if (!(30 * estimate_ < whole)) estimate_ = whole;
    }
    m_.measure(x_is_zero_);
  }

  /// Returns whether the correction has lowered its residual by the factor `depth`. It spoils r.
  bool correct(double depth) {
    componentwise_ = false;
    if (near_rounding_) {
      m_.measure(false, false);
      m_.add_rounding_errors();
    }
    return size_correction(depth);
  }

  bool size_correction(double depth) {
    solve_options check = options_;
    check.rtol = depth;
    check.max_iterations = few_iterations();
    check.fixed_steps = std::nullopt;
    // On a right side that is all rounding, any method may stall.
    check.monitor = [&](const iteration& now) { return near_rounding_ || proceeds(now, depth); };
    waypoint<T> unused{earlier()};
    const double left = pass(check, true, d(), unused).relative_residual;
    // One that has gained less than a digit may have missed all of the error.
    estimate_ = left <= 0.1 && !abandoned_
                    ? m_.relative_size(d()) * std::max(left / two_digits, 1.0)
                    : infinity;
    return left <= depth;
  }

  /// Asks `system_facts::proceed`, which may prefer another method even to a check.
  bool proceeds(const iteration& now, double goal) {
    if (facts_.proceed && !abandoned_)
      abandoned_ = !facts_.proceed(now, std::max(goal, 4 * epsilon));
    return !abandoned_;
  }

  /// One more pass. It lowers ‖r‖ while that is too large and falls, and otherwise the
  /// equilibrated residual. Returns why no other should follow, if so.
  std::optional<status> improve() {
    const double before = m_.rest;
    const bool plain = options_.fixed_steps || (gained_ && !near_rounding_ && before > goal_);
    solve_options rest = options_;
    rest.rtol = plain ? std::min(goal_ / before, iterations_ == 0 ? 1 : 0.1) : depth_;
    rest.max_iterations -= iterations_;
    const bool polishes = near_rounding_ && few_iterations() < rest.max_iterations;
    if (polishes) rest.max_iterations = few_iterations();
    const bool in_place = std::exchange(x_is_zero_, false);
    const auto add_to_x = [&](std::span<T> correction) {
      unweigh(correction.data());
      if (!in_place) s_.axpby(real_t<T>{1}, x_.data(), real_t<T>{1}, correction.data());
    };
    rest.monitor = [&](const iteration& now) {
      const bool goes_on = proceeds(now, rest.rtol);
      return show<T>(options_.monitor, now, iterations_ + now.number,
                     now.relative_residual * before, add_to_x) &&
             goes_on;
    };
    waypoint<T> from{earlier()};
    const solve_result end = pass(rest, !plain, in_place ? x_.data() : d(), from);
    iterations_ += end.iterations;
    ++passes_;
    add_correction(in_place, from.residual.has_value());

    stretch_.reset();
    estimate_ = infinity;
    const bool keeps_last = (end.status == status::stopped && !abandoned_) ||
                            end.status == status::iteration_limit || options_.fixed_steps;
    if (!keeps_last && !(m_.rest <= (plain ? before : std::max(10 * before, facts_.reference)))) {
      in_place ? s_.zero(x_.data()) : s_.copy(d(), x_.data());
      m_.measure(x_is_zero_ = in_place);
    } else if (options_.fixed_steps ? meets_rtol() : end.converged()) {
      stretch_ = {m_.relative_size(earlier()), end.relative_residual / from.residual.value_or(1)};
    }
    gained_ = m_.rest < before / 2 && before > goal_;
    return reason_to_end(end, polishes);
  }

  /// x += d, unless the pass has written x `in_place`. It leaves the old x in d, and the last
  /// stretch in `earlier`: all of d, if the pass has kept no waypoint.
  void add_correction(bool in_place, bool has_waypoint) {
    T* const step = in_place ? x_.data() : d();
    s_.loops.for_each([=, x = x_.data(), e = earlier()](entry_index i) {
      e[i] = has_waypoint ? step[i] - e[i] : step[i];
      if (!in_place) step[i] = std::exchange(x[i], x[i] + step[i]);
    });
    if (!in_place || singular_ != nullptr || left_ == nullptr) return m_.measure(false);
    m_.take_residual([r = left_, by = left_unit_](entry_index i) { return by * r[i]; });
  }

  /// Local. Why no pass should follow one with this `end`, if so.
  [[nodiscard]] std::optional<status> reason_to_end(const solve_result& end, bool polishes) const {
    if (options_.fixed_steps) return end.converged() ? status::stopped : end.status;
    // Rounding, or rows of unlike sizes, may have stalled a method that was working.
    const bool stalled = end.status == status::stagnation || end.status == status::breakdown;
    if (polishes && (stalled || end.status == status::iteration_limit)) return std::nullopt;
    if (end.converged() || (stalled && end.relative_residual < 1e-3)) return std::nullopt;
    return end.status;
  }

  /// A `to` ≈ r. A `weighted` pass lowers ‖W r‖, and leaves W r in r.
  solve_result pass(solve_options options, bool weighted, T* to, waypoint<T>& from) {
    options.atol = 0;
    linear_system<T> system(s_.team(), std::ssize(b_), method_.a, method_.m, singular_, workspace_);
    weights_ = weighted ? m_.weights(componentwise_) : nullptr;
    if (weighted) {
      system.weigh(weights_, scratch());
      system.times_weights(r(), r());
    } else if (facts_.current && method_.m && !options.fixed_steps) {
      system.fused = state_of(method_.m)->fused();
      if (system.fused != nullptr && !system.fused->adds_locally() &&
          on_any_rank(s_.team(), static_cast<bool>(options_.monitor)))
        system.fused = nullptr;
    }
    iteration_control<T> control(std::move(system), r(), to, options, &from);
    const solve_result end = method_.loop(control);
    s_.take_failure_of(control);
    left_ = end.converged() ? control.final_residual : nullptr;
    left_unit_ = control.unscale();
    unweigh(to);
    if (from.residual) unweigh(from.x);
    return end;
  }

  /// Local. From the unknowns of the latest pass to a correction of x.
  void unweigh(T* v) {
    if (weights_ != nullptr) s_.times_diagonal(weights_, v, v);
    for (const local_index i : facts_.eliminated) v[i] = T{};
  }

  /// These four are local.
  T* r() { return workspace_.outer[0].data(); }
  T* earlier() { return workspace_.outer[1].data(); }
  T* d() { return workspace_.outer[2].data(); }
  T* scratch() { return workspace_.outer[3].data(); }

  const krylov_system<T>& method_;
  std::span<const T> b_;
  std::span<T> x_;
  const solve_options& options_;
  system_facts<T>& facts_;
  workspace<T>& workspace_;
  projector<T>* singular_;
  linear_system<T> s_;
  error_measures<T> m_;

  double rtol_ = 0;     // or what atol comes to
  double goal_ = 0;     // for `error_measures::rest`
  double bound_ = 0;    // on the error: √rtol
  double outside_ = 0;  // b's part in the nullspace
  bool inconsistent_ = false;
  bool x_is_zero_ = false;
  bool abandoned_ = false;
  int iterations_ = 0;
  int passes_ = 0;
  double estimate_ = infinity;
  std::optional<last_stretch> stretch_;  // its length relative to x

  double least_error_ = infinity;  // the lowest so far
  bool near_rounding_ = false;     // in the mean over the rows
  bool gained_ = true;             // whether the last pass has halved a residual that was too large
  bool componentwise_ = false;     // whether the next pass weighs each row by |A| |x|
  int idle_ = 0;
  const real_t<T>* weights_ = nullptr;  // of the latest pass
  const T* left_ = nullptr;  // its true residual over `left_unit_`, if it has ended on that
  real_t<T> left_unit_ = 1;
  double depth_ = two_digits;  // the reduction that a weighted pass aims at
};

}  // namespace sparloom::detail
