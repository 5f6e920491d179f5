#pragma once

// MINRES (Paige and Saunders, 1975), preconditioned as in Elman, Silvester and Wathen's
// Algorithm 4.1.

#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/solve/solver.hpp>

namespace sparloom::detail {

/// Lanczos' vectors v, with z = M⁻¹v and γ² = |⟨v, z⟩|, and Givens rotations (c, s) of their
/// tridiagonal matrix. It minimises the residual in the M⁻¹ norm, so the residual itself is kept
/// too, by rⱼ = s² rⱼ₋₁ + c η vⱼ₊₁ / γⱼ₊₁.
template <Scalar T>
class minimal_residual {
 public:
  explicit minimal_residual(iteration_control<T>& control) : s_(control) {
    for (T** v : {&r_, &v_, &v_before_, &z_, &z_next_, &w_, &w_before_})
      *v = s_.make_vector().data();
  }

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
    constexpr int patience = 1000;
    s_.loops.for_each([r = r_, v = v_, v0 = v_before_, w = w_, w0 = w_before_](entry_index i) {
      v[i] = r[i];
      v0[i] = w[i] = w0[i] = T{};
    });
    s_.precondition_residual(v_, z_);
    const double first = s_.reduce(s_.loops.dot(v_, z_));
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
      if (s_.stalled_for() >= patience && !s_.fixed_steps()) return status::stagnation;
      eta *= -now.s;
      before = std::exchange(last, now);
      gamma_before = std::exchange(gamma, gamma_next);
      std::swap(z_, z_next_);
    }
  }

  /// vⱼ₊₁ = A z − (δ / γⱼ) vⱼ − (γⱼ / γⱼ₋₁) vⱼ₋₁, with z normalised. Returns δ = ⟨A z, z⟩ and
  /// γⱼ₊₁².
  std::pair<double, double> lanczos_step(double gamma_before, double gamma) {
    s_.loops.for_each(
        [z = z_, factor = static_cast<real>(sign_ / gamma)](entry_index i) { z[i] *= factor; });
    s_.multiply(z_, z_next_);
    const double delta = s_.reduce(s_.loops.dot(z_next_, z_));
    s_.loops.for_each([az = z_next_, v = v_, v0 = v_before_, a = static_cast<real>(delta / gamma),
                       b = static_cast<real>(gamma / gamma_before)](entry_index i) {
      v0[i] = az[i] - a * v[i] - b * v0[i];
    });
    std::swap(v_, v_before_);
    s_.precondition(v_, z_next_);
    return {delta, sign_ * s_.reduce(s_.loops.dot(v_, z_next_))};
  }

  /// wⱼ₊₁ = factor · (z − near · wⱼ − far · wⱼ₋₁).
  void next_direction(double factor, double near, double far) {
    s_.loops.for_each(
        [z = z_, w = w_, w0 = w_before_, f = static_cast<real>(factor), a = static_cast<real>(near),
         b = static_cast<real>(far)](entry_index i) { w0[i] = f * (z[i] - a * w[i] - b * w0[i]); });
    std::swap(w_, w_before_);
  }

  /// x += step · w, and r = kept · r + added · v. Returns ‖r‖².
  double advance(double step, double kept, double added) {
    return s_.reduce(s_.loops.sum(
        [x = s_.x(), r = r_, w = w_, v = v_, t = static_cast<real>(step) * s_.unscale(),
         a = static_cast<real>(kept), b = static_cast<real>(added)](entry_index i) {
          x[i] += t * w[i];
          r[i] = a * r[i] + b * v[i];
          return real_product(r[i], r[i]);
        }));
  }

  iteration_control<T>& s_;
  double sign_ = 1;  // of M
  T* r_ = nullptr;
  T* v_ = nullptr;
  T* v_before_ = nullptr;
  T* z_ = nullptr;
  T* z_next_ = nullptr;
  T* w_ = nullptr;
  T* w_before_ = nullptr;
};

template <Scalar T>
solve_result krylov_loop<krylov_method::minres>::run(iteration_control<T>& control) {
  return minimal_residual<T>(control).run();
}

}  // namespace sparloom::detail
