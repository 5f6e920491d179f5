#pragma once

// MINRES (Paige and Saunders, 1975), preconditioned as in Elman, Silvester and Wathen's
// Algorithm 4.1.

#include <cmath>
#include <optional>
#include <utility>

#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

/// Lanczos' vectors v, with z = M⁻¹v and γ² = |⟨v, z⟩|, and Givens rotations (c, s) of their
/// tridiagonal matrix. It minimises the residual in the M⁻¹ norm, so the residual itself is kept
/// too, by rⱼ = s² rⱼ₋₁ + c η vⱼ₊₁ / γⱼ₊₁.
template <Scalar T>
class minimal_residual {
 public:
  explicit minimal_residual(iteration_control<T>& control) : s_(control) {}

  solve_result run() {
    return s_.run(r_, [&](double /*rr*/) { return iterate(); });
  }

 private:
  using real = real_t<T>;

  struct rotation {
    double c = 1;
    double s = 0;
  };

  std::optional<status> iterate() {
    constexpr int stall_limit = 1000;
    s_.copy(r_, v_);
    for (T* v : {v_before_, w_, w_before_}) s_.zero(v);
    s_.precondition_residual(v_, z_);
    const double first = s_.reduce(s_.dot(v_, z_));
    if (!is_finite(first)) return status::non_finite;
    if (first == 0) return status::indefinite_preconditioner;
    sign_ = first < 0 ? -1 : 1;
    double gamma_before = 1;
    double gamma = std::sqrt(sign_ * first);
    double eta = gamma;
    for (rotation before, last;;) {
      const auto [delta, square] = lanczos_step(gamma_before, gamma);
      if (const auto reason = s_.interruption()) return reason;
      if (!is_finite(square)) return status::non_finite;
      if (square < -std::sqrt(s_.epsilon) * delta * delta) return status::indefinite_preconditioner;
      const double gamma_next = std::sqrt(std::max(square, 0.0));
      const double pivot = last.c * delta - before.c * last.s * gamma;
      const double length = std::hypot(pivot, gamma_next);
      if (length <= s_.epsilon * std::hypot(delta, before.s * gamma, last.s * gamma))
        return status::breakdown;
      const rotation now{pivot / length, gamma_next / length};
      next_direction(1 / length, last.s * delta + before.c * last.c * gamma, before.s * gamma);
      const double rr = advance(now.c * eta, now.s * now.s, -now.c * eta / length);
      s_.count_iteration(rr);
      if (s_.looks_converged(rr) || gamma_next == 0) return std::nullopt;
      if (const auto reason = s_.interruption()) return reason;
      if (s_.stalled_for() >= stall_limit && !s_.fixed_steps()) return status::stagnation;
      eta *= -now.s;
      before = std::exchange(last, now);
      gamma_before = std::exchange(gamma, gamma_next);
      std::swap(z_, z_next_);
    }
  }

  /// vⱼ₊₁ = A z − (δ / γⱼ) vⱼ − (γⱼ / γⱼ₋₁) vⱼ₋₁, with z normalised. Returns δ = ⟨A z, z⟩ and
  /// γⱼ₊₁².
  std::pair<double, double> lanczos_step(double gamma_before, double gamma) {
    s_.scale(static_cast<real>(sign_ / gamma), z_, z_);
    s_.multiply(z_, z_next_);
    const double delta = s_.reduce(s_.dot(z_next_, z_));
    combine(1, z_next_, -delta / gamma, v_, -gamma / gamma_before, v_before_);
    std::swap(v_, v_before_);
    s_.precondition(v_, z_next_);
    return {delta, sign_ * s_.reduce(s_.dot(v_, z_next_))};
  }

  /// wⱼ₊₁ = factor · (z − near · wⱼ − far · wⱼ₋₁).
  void next_direction(double factor, double near, double far) {
    combine(factor, z_, -factor * near, w_, -factor * far, w_before_);
    std::swap(w_, w_before_);
  }

  /// x += step · w, and r = kept · r + added · v. Returns ‖r‖².
  double advance(double step, double kept, double added) {
    return s_.reduce(s_.step(static_cast<real>(step) * s_.unscale(), w_, s_.x(),
                             static_cast<real>(added), v_, r_, static_cast<real>(kept)));
  }

  void combine(double a, const T* x, double b, const T* y, double c, T* z) {
    s_.axpbypcz(static_cast<real>(a), x, static_cast<real>(b), y, static_cast<real>(c), z);
  }

  iteration_control<T>& s_;
  double sign_ = 1;  // of M
  T* r_ = s_.make_vector().data();
  T* v_ = s_.make_vector().data();
  T* v_before_ = s_.make_vector().data();
  T* z_ = s_.make_vector().data();
  T* z_next_ = s_.make_vector().data();
  T* w_ = s_.make_vector().data();
  T* w_before_ = s_.make_vector().data();
};

template <Scalar T>
solve_result krylov_loop<krylov_method::minres>::run(iteration_control<T>& control) {
  return minimal_residual<T>(control).run();
}

}  // namespace sparloom::detail
