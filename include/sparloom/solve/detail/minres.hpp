#pragma once

// MINRES (Paige and Saunders, 1975), preconditioned as in Elman, Silvester and Wathen's
// Algorithm 4.1.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

/// Lanczos' vectors v, with z = M⁻¹v and γ² = |⟨v, z⟩|, and Givens rotations (c, s) of their
/// tridiagonal matrix. It minimises the residual in the M⁻¹ norm, so the residual itself is kept
/// too, by rⱼ = s² rⱼ₋₁ + c η vⱼ₊₁ / γⱼ₊₁.
template <Scalar T>
std::optional<status> minres_steps(iteration_control<T>& s, const std::array<T*, 7>& vectors) {
  using real = real_t<T>;
  struct rotation {
    double c = 1;
    double s = 0;
  };
  constexpr int stall_limit = 1000;
  const auto combine = [&s](double a, const T* x, double b, const T* y, double c, T* sum) {
    s.axpbypcz(static_cast<real>(a), x, static_cast<real>(b), y, static_cast<real>(c), sum);
  };
  auto [r, v, v_before, z, z_next, w, w_before] = vectors;
  s.copy(r, v);
  for (T* unset : {v_before, w, w_before}) s.zero(unset);
  s.precondition_residual(v, z);
  const double first = s.reduce(s.dot(v, z));
  if (!is_finite(first)) return status::non_finite;
  if (first == 0) return status::indefinite_preconditioner;
  const double sign = first < 0 ? -1 : 1;  // of M
  double gamma_before = 1;
  double gamma = std::sqrt(sign * first);
  double eta = gamma;

  for (rotation before, last;;) {
    // vⱼ₊₁ = A z − (δ / γⱼ) vⱼ − (γⱼ / γⱼ₋₁) vⱼ₋₁, with z normalised and δ = ⟨A z, z⟩.
    s.scale(static_cast<real>(sign / gamma), z, z);
    s.multiply(z, z_next);
    const double delta = s.reduce(s.dot(z_next, z));
    combine(1, z_next, -delta / gamma, v, -gamma / gamma_before, v_before);
    std::swap(v, v_before);
    s.precondition(v, z_next);
    const double square = sign * s.reduce(s.dot(v, z_next));
    if (const auto reason = s.interruption()) return reason;
    if (!is_finite(square)) return status::non_finite;
    if (square < -std::sqrt(s.epsilon) * delta * delta) return status::indefinite_preconditioner;
    const double gamma_next = std::sqrt(std::max(square, 0.0));

    // R's new column is (far, near, length), and wⱼ₊₁ = (z − near · wⱼ − far · wⱼ₋₁) / length.
    const double far = before.s * gamma;
    const double near = last.s * delta + before.c * last.c * gamma;
    const double pivot = last.c * delta - before.c * last.s * gamma;
    const double length = std::hypot(pivot, gamma_next);
    if (length <= s.epsilon * std::hypot(delta, far, last.s * gamma)) return status::breakdown;
    const rotation now{pivot / length, gamma_next / length};
    const double factor = 1 / length;
    combine(factor, z, -factor * near, w, -factor * far, w_before);
    std::swap(w, w_before);

    const double rr = s.reduce(s.step(static_cast<real>(now.c * eta) * s.unscale(), w, s.x(),
                                      static_cast<real>(-now.c * eta / length), v, r,
                                      static_cast<real>(now.s * now.s)));
    s.count_iteration(rr);
    if (s.looks_converged(rr) || gamma_next == 0) return std::nullopt;
    if (const auto reason = s.interruption()) return reason;
    if (s.has_stalled(stall_limit)) return status::stagnation;
    eta *= -now.s;
    before = std::exchange(last, now);
    gamma_before = std::exchange(gamma, gamma_next);
    std::swap(z, z_next);
  }
}

template <Scalar T>
solve_result krylov_loop<krylov_method::minres>::run(iteration_control<T>& control) {
  const auto vectors = control.template make_vectors<7>();
  return control.run(vectors[0], [&](double /*rr*/) { return minres_steps(control, vectors); });
}

}  // namespace sparloom::detail
