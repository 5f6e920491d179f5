#pragma once

#include <optional>

#include <sparloom/solve/solver.hpp>

namespace sparloom {
namespace detail {

struct richardson_method {
  static constexpr bool needs_symmetric_preconditioner = false;

  template <Scalar T>
  static solve_result solve(iteration_control<T>& s) {
    constexpr int patience = 200;
    buffer<T> r = s.make_vector();
    buffer<T> z = s.make_vector();
    buffer<T> q = s.make_vector();
    const auto step = [x = s.x(), r = r.data(), z = z.data(), q = q.data(),
                       unscale = s.unscale()](entry_index i) {
      x[i] += unscale * z[i];
      r[i] -= q[i];
      return real_product(r[i], r[i]);
    };
    return s.run(r.data(), [&](double first) -> std::optional<status> {
      for (;;) {
        s.precondition(r.data(), z.data());
        s.multiply(z.data(), q.data());
        const double rr = s.reduce(s.loops.sum(step));
        s.count_iteration(rr);
        if (s.looks_converged(rr)) return std::nullopt;
        if (const auto reason = s.interruption()) return reason;
        s.keep_if_promising();
        if (s.stalled_for() >= patience && !s.fixed_steps()) {
          return rr > 4 * first ? status::divergence : status::stagnation;
        }
      }
    });
  }
};

}  // namespace detail

/// x += M⁻¹(b − A x), again and again: with `amg` for M, multigrid as a solver on its own. It is
/// called as `cg` is. A monitor that asks to stop gets one more iteration.
inline constexpr detail::solver<detail::richardson_method> richardson{};

}  // namespace sparloom
