#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

/// Whether an inner product is all rounding, given its vectors' squared norms.
template <Scalar W>
bool is_rounding(W inner, double square, double other_square) {
  constexpr double noise = std::numeric_limits<double>::epsilon() / 1024;
  return std::abs(inner) <= noise * std::sqrt(square) * std::sqrt(other_square);
}

/// BiCGStab between restarts. The first residual is the shadow, so a restart cures a breakdown.
template <Scalar T>
std::optional<status> bicgstab_steps(iteration_control<T>& s, const std::array<T*, 6>& vectors,
                                     const double shadow_square) {
  using wide = wide_t<T>;
  constexpr int stall_limit = 1000;
  const auto [r, shadow, p, v, y, t] = vectors;
  const auto inner_and_square = [&s](const std::array<double, 3>& mine) {
    const auto sums = s.reduce(mine);
    return std::pair(from_parts<wide>(sums[1], sums[2]), sums[0]);
  };
  s.copy(r, p);
  s.copy(r, shadow);

  for (wide rho = shadow_square;;) {
    s.precondition_residual(p, y);
    s.multiply(y, v);
    const auto [shadow_v, vv] = inner_and_square(s.dot_and_inner(v, v, shadow, v));
    if (const auto reason = s.interruption()) return reason;
    if (!is_finite(vv)) return status::non_finite;
    if (is_rounding(shadow_v, shadow_square, vv)) return status::breakdown;
    const wide alpha = rho / shadow_v;
    const auto a = static_cast<T>(alpha);
    const double halfway =
        s.reduce(s.step_and_inner(a * s.unscale(), y, s.x(), -a, v, r, shadow))[0];
    if (s.looks_converged(halfway)) {
      s.count_iteration(halfway);
      return std::nullopt;
    }

    s.precondition_residual(r, y);
    s.multiply(y, t);
    const auto [rt, tt] = inner_and_square(s.dot_and_inner(t, t, r, t));
    if (!is_finite(tt) || is_rounding(rt, halfway, tt)) {
      s.count_iteration(halfway);
      return is_finite(tt) ? status::breakdown : status::non_finite;
    }
    const wide omega = conjugate(rt) / tt;
    const auto w = static_cast<T>(omega);
    const auto [next_rho, rr] =
        inner_and_square(s.step_and_inner(w * s.unscale(), y, s.x(), -w, t, r, shadow));
    s.count_iteration(rr);
    if (s.looks_converged(rr)) return std::nullopt;
    if (const auto reason = s.interruption()) return reason;
    s.keep_if_promising();
    if (next_rho == wide{}) return status::breakdown;
    if (s.has_stalled(stall_limit)) return status::stagnation;

    const wide beta = next_rho / rho * (alpha / omega);
    s.axpbypcz(T{1}, r, static_cast<T>(-beta * omega), v, static_cast<T>(beta), p);
    rho = next_rho;
  }
}

template <Scalar T>
solve_result krylov_loop<krylov_method::bicgstab>::run(iteration_control<T>& control) {
  const auto vectors = control.template make_vectors<6>();
  return control.run(vectors[0], [&](double rr) { return bicgstab_steps(control, vectors, rr); });
}

}  // namespace sparloom::detail
