#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

/// Each restart takes its first residual as the shadow, so a breakdown is cured by the next.
template <Scalar T>
class stabilised_bicg {
 public:
  explicit stabilised_bicg(iteration_control<T>& control) : s_(control) {}

  solve_result run() {
    return s_.run(r_, [&](double rr) { return iterate(rr); });
  }

 private:
  using wide = wide_t<T>;

  std::optional<status> iterate(const double shadow_square) {
    constexpr int stall_limit = 1000;
    s_.copy(r_, p_);
    s_.copy(r_, shadow_);

    for (wide rho = shadow_square;;) {
      const auto [shadow_v, vv] = apply_operators(p_, v_, shadow_);
      if (const auto reason = s_.interruption()) return reason;
      if (!is_finite(vv)) return status::non_finite;
      if (vanishes(shadow_v, shadow_square, vv)) return status::breakdown;
      const wide alpha = rho / shadow_v;
      const double halfway = advance(alpha, v_).square;
      if (s_.looks_converged(halfway)) {
        s_.count_iteration(halfway);
        return std::nullopt;
      }

      const auto [rt, tt] = apply_operators(r_, t_, r_);
      if (!is_finite(tt) || vanishes(rt, halfway, tt)) {
        s_.count_iteration(halfway);
        return is_finite(tt) ? status::breakdown : status::non_finite;
      }
      const wide omega = conjugate(rt) / tt;
      const auto [next_rho, rr] = advance(omega, t_);
      s_.count_iteration(rr);
      if (s_.looks_converged(rr)) return std::nullopt;
      if (const auto reason = s_.interruption()) return reason;
      s_.keep_if_promising();
      if (next_rho == wide{}) return status::breakdown;
      if (s_.stalled_for() >= stall_limit && !s_.fixed_steps()) return status::stagnation;

      const wide beta = next_rho / rho * (alpha / omega);
      s_.axpbypcz(T{1}, r_, static_cast<T>(-beta * omega), v_, static_cast<T>(beta), p_);
      rho = next_rho;
    }
  }

  /// ⟨u, v⟩ and ⟨v, v⟩.
  struct products {
    wide inner;
    double square;
  };

  /// Whether an inner product is all rounding, given its vectors' squared norms.
  static bool vanishes(wide inner, double square, double other_square) {
    constexpr double noise = std::numeric_limits<double>::epsilon() / 1024;
    return std::abs(inner) <= noise * std::sqrt(square) * std::sqrt(other_square);
  }

  /// y = M⁻¹ in, and out = A y.
  products apply_operators(const T* in, T* out, const T* u) {
    s_.precondition_residual(in, y_);
    s_.multiply(y_, out);
    return summed(s_.dot_and_inner(out, out, u, out));
  }

  /// x += step · y, and r −= step · A y. The products are those of the shadow and r.
  products advance(wide step, const T* image) {
    const auto a = static_cast<T>(step);
    return summed(s_.step_and_inner(a * s_.unscale(), y_, s_.x(), -a, image, r_, shadow_));
  }

  products summed(const std::array<double, 3>& mine) {
    const auto sums = s_.reduce(mine);
    return {from_parts<wide>(sums[1], sums[2]), sums[0]};
  }

  iteration_control<T>& s_;
  T* r_ = s_.make_vector().data();
  T* shadow_ = s_.make_vector().data();
  T* p_ = s_.make_vector().data();
  T* v_ = s_.make_vector().data();
  T* y_ = s_.make_vector().data();
  T* t_ = s_.make_vector().data();
};

template <Scalar T>
solve_result krylov_loop<krylov_method::bicgstab>::run(iteration_control<T>& control) {
  return stabilised_bicg<T>(control).run();
}

}  // namespace sparloom::detail
