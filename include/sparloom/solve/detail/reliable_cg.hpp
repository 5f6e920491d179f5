#pragma once

// CG on a preconditioner's copy of A, with reliable updates (Sleijpen and van der Vorst, 1996): the
// residual is replaced by the true one, in the system's own precision, before rounding leads it
// astray.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include <sparloom/solve/detail/control/iteration_control.hpp>
#include <sparloom/solve/detail/fused_steps.hpp>

namespace sparloom::detail {

/// Every function is collective. All norms are squared.
template <Scalar T>
class reliable_cg {
 public:
  /// It borrows its arguments. `r` is the true residual, and `rr` its norm.
  reliable_cg(iteration_control<T>& control, fused_steps<T>& steps, T* r, double& rr)
      : s_(control), steps_(steps), r_(r), rr_(rr) {}

  /// Returns why the pass should end. Otherwise it has converged, or else the copy has
  /// stopped gaining, and it leaves the true residual.
  std::optional<status> run() {
    const std::optional<status> ended = iterate();
    save();
    return ended;
  }

 private:
  std::optional<status> iterate() {
    constexpr int stall_limit = 25;
    start();
    double rz = 0;
    double beta = 0;
    bool restarts = true;
    for (int idle = 0; idle < 2 && s_.stalled_for() < stall_limit;) {
      const double previous = std::exchange(rz, s_.reduce(steps_.precondition()));
      // A replacement may bring a smooth part that the recurrence has not seen.
      const double usual = std::exchange(beta, previous == 0 ? 0 : rz / previous);
      restarts |= !unsaved_ && noise_ == 0 && usual > 0 && beta > 1.5 * usual;
      const double pq = s_.reduce(steps_.direct(std::exchange(restarts, false) ? 0 : beta));
      if (const auto reason = s_.interruption()) return reason;
      // Whether the system or the rounding is to blame, plain CG will tell.
      if (!(rz / pq > 0 && beta >= 0)) break;

      const auto [energy, size, noise] = s_.reduce(steps_.step(rz / pq));
      if (unsaved_ = is_finite(size + noise); !unsaved_) break;
      rr_ = gauge_ * size;
      peak_ = std::max(peak_, rr_);
      noise_ = std::max(noise_, noise);
      const bool replaces = is_due();
      if (replaces) {
        replace_residual();
        idle += rr_ > anchor_ / 4 ? 1 : 0;
      }
      if (s_.count_step(rr_, [&](T* x) { steps_.add_to(s_.unscale(), x, true); })) {
        save();
        s_.keep_waypoint();
      }
      if (s_.looks_converged(rr_)) {
        s_.final_residual = r_;
        return std::nullopt;
      }
      if (const auto reason = s_.interruption()) return reason;
      if (replaces) restarts = std::abs(start()) > 1.2 * std::abs(energy);
    }
    replace_residual();
    return std::nullopt;
  }

  /// After six digits, or at 160 times the rounding of A y, unless that is far below the goal.
  [[nodiscard]] bool is_due() const {
    return s_.looks_converged(rr_) || rr_ <= 1e-12 * peak_ ||
           (rr_ <= 25600 * noise_ && !s_.looks_converged(100 * noise_));
  }

  double start() {
    const auto [energy, size, noise] = s_.reduce(steps_.start(r_, std::sqrt(rr_)));
    gauge_ = rr_ / size;
    anchor_ = peak_ = rr_;
    noise_ = 0;
    return energy;
  }

  void save() {
    if (!std::exchange(unsaved_, false)) return;
    steps_.add_to(s_.unscale(), s_.x(), false);
    s_.remove_nullspace(s_.x());
  }

  void replace_residual() {
    save();
    rr_ = s_.true_residual(r_, true);
  }

  iteration_control<T>& s_;
  fused_steps<T>& steps_;
  T* r_;
  double& rr_;
  double gauge_ = 1;   // from the steps' measure of the residual to its norm
  double anchor_ = 0;  // the last true residual
  double peak_ = 0;    // these two since then
  double noise_ = 0;
  bool unsaved_ = false;  // whether x lacks some steps
};

}  // namespace sparloom::detail
