#pragma once

// The adaptive solve: dropped entries come back while convergence suffers.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/comm/check_options.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom {

/// A preconditioner that has dropped entries and can take them back, as `amg` can.
template <class M>
concept Restorable = requires(M& m) {
  { m.restorable() } -> std::same_as<bool>;
  m.restore();
};

namespace detail {

/// Adds a `residual` to the `lowest` so far of one run of a solver, and judges their rate. The
/// first is no guide, since it often rises.
inline bool too_slow(std::vector<double>& lowest, double residual, const adaptive_options& limits) {
  lowest.push_back(lowest.empty() ? residual : std::min(residual, lowest.back()));
  return std::ssize(lowest) > limits.window &&
         lowest.back() >
             std::pow(limits.slowest_rate, limits.window) * lowest.rbegin()[limits.window];
}

/// Whether a fuller preconditioner might get past `s`.
constexpr bool may_blame_preconditioner(status s) {
  return s == status::stagnation || s == status::divergence || s == status::breakdown ||
         s == status::indefinite_preconditioner;
}

/// Collective, inside `agree`. `solve(options)` goes on from the latest x.
template <Restorable M, class Solve>
solve_result adapt(const any_team& team, M& m, const Solve& solve, const solve_options& options,
                   const adaptive_options& limits) {
  check_options(team, limits);
  for (int done = 0, restarts = 0;; ++restarts) {
    solve_options rest = options;
    rest.max_iterations -= done;
    if (rest.fixed_steps) *rest.fixed_steps -= done;
    std::vector<double> lowest;
    bool slow = false;
    bool cancelled = false;
    rest.monitor = [&](const iteration& now) {
      if (options.monitor)
        cancelled |= !options.monitor({done + now.number, now.relative_residual, now.form});
      slow |= m.restorable() && too_slow(lowest, now.relative_residual, limits);
      return !slow && !cancelled;
    };
    solve_result result = solve(rest);
    done = result.iterations += done;
    const bool suffers =
        (slow && result.status == status::stopped) || may_blame_preconditioner(result.status);
    if (!suffers || !m.restorable() || on_any_rank(team, cancelled)) return result;
    if (done == options.fixed_steps) return result;
    // Restarts are costly, so restart k calls `restore` 2ᵏ times.
    for (int step = 0; step >> restarts == 0 && m.restorable(); ++step) m.restore();
  }
}

}  // namespace detail

/// Solves A x = b as `solver(a, b, x, m, options)` does, where `solver` is `cg` or a relative. When
/// convergence is too slow, it gives `m` entries back and restarts from the x reached. `m` keeps
/// them for later solves. The iterations of all restarts count as one series.
///
/// Collective. Throws what `solver` throws, and `error` for limits that are bad or differ between
/// ranks. Borrows its arguments until it returns.
template <krylov_method Method, Vector X, Operator<std::ranges::range_value_t<X>> A, Restorable M>
solve_result adaptive_solve(detail::krylov_function<Method> solver, A&& a, const Vector auto& b,
                            X&& x, M& m, const solve_options& options = {},
                            const adaptive_options& limits = {}) {
  const auto solve = [&](const solve_options& rest) { return solver(a, b, x, m, rest); };
  const any_team team = detail::team_of(a);
  return detail::agree(team, [&] { return detail::adapt(team, m, solve, options, limits); });
}

}  // namespace sparloom
