#pragma once

#include <optional>
#include <span>

#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

template <Scalar T>
solve_result krylov_loop<krylov_method::richardson>::run(iteration_control<T>& control) {
  constexpr int stall_limit = 200;
  const std::span<T> r = control.make_vector();
  const std::span<T> z = control.make_vector();
  const std::span<T> q = control.make_vector();
  return control.run(r.data(), [&](double first) -> std::optional<status> {
    for (;;) {
      control.precondition_residual(r.data(), z.data());
      control.multiply(z.data(), q.data());
      const double rr = control.reduce(
          control.step(control.unscale(), z.data(), control.x(), -1, q.data(), r.data()));
      control.count_iteration(rr);
      if (control.looks_converged(rr)) return std::nullopt;
      if (const auto reason = control.interruption()) return reason;
      control.keep_if_promising();
      if (control.stalled_for() >= stall_limit && !control.fixed_steps()) {
        return rr > 4 * first ? status::divergence : status::stagnation;
      }
    }
  });
}

}  // namespace sparloom::detail
