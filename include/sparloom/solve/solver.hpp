#pragma once

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <ranges>
#include <span>
#include <utility>

#include <sparloom/solve/control/iteration_control.hpp>

namespace sparloom {

/// An operator from a callable `f(x, y)` that sets this rank's entries of y = A x. Every rank of
/// the team calls it at the same time, so it may communicate.
template <std::move_constructible F>
class matrix_free {
 public:
  /// Local. Keeps the callable.
  matrix_free(any_team team, F f) : team_(std::move(team)), f_(std::move(f)) {}

  /// Borrowed from the operator.
  [[nodiscard]] const any_team& team() const { return team_; }

  template <Scalar T>
  requires std::invocable<F&, std::span<const T>, std::span<T>>
  void apply(std::span<const T> x, std::span<T> y) const { f_(x, y); }

 private:
  any_team team_;
  mutable F f_;
};

namespace detail {

/// Local.
inline void check_options(const solve_options& options) {
  constexpr int longest_restart = 10000;
  if (std::isnan(options.rtol) || options.rtol < 0)
    fail("rtol is ", options.rtol, ", not a number from 0 up");
  if (options.max_iterations < 0) fail("max_iterations is negative: ", options.max_iterations);
  if (options.fixed_steps.value_or(0) < 0) fail("fixed_steps is negative");
  if (options.restart < 1 || options.restart > longest_restart) {
    fail("restart is ", options.restart, ", outside 1 to ", longest_restart);
  }
}

/// Collective. One comparison does for ranks that agree; the rest is to say where they do not.
inline void require_same_solve(const any_team& team, std::uint64_t method, bool preconditioned,
                               const solve_options& options) {
  std::uint64_t digest = method + (preconditioned ? 1 : 0);
  for (const std::int64_t part : std::initializer_list<std::int64_t>{
           std::bit_cast<std::int64_t>(options.rtol), options.max_iterations,
           options.fixed_steps.value_or(-1), options.restart, options.nullspace.dimension()}) {
    digest = hash(digest) + part;
  }
  if (same_on_all_ranks(team, digest)) return;
  if (!same_on_all_ranks(team, method)) fail("the ranks disagree on the solver or its scalar type");
  require_same(team, preconditioned, "whether there is a preconditioner");
  require_same(team, options.rtol, "rtol");
  require_same(team, options.max_iterations, "max_iterations");
  require_same(team, options.fixed_steps.value_or(-1), "fixed_steps");
  require_same(team, options.restart, "restart");
  require_same(team, options.nullspace.dimension(), "the dimension of the nullspace");
}

/// Local. Refuses a preconditioner that says it is not symmetric.
template <class M>
void check_symmetric([[maybe_unused]] const M& m) {
  if constexpr (requires { m.symmetric(); }) {
    if (m.symmetric()) return;
    fail(
        "CG needs a symmetric (Hermitian) preconditioner, and this one is not, because of its "
        "matrix or its sweeps. Use GMRES or BiCGStab; flexible CG will do if the matrix is "
        "symmetric");
  }
}

/// Local. Refuses a preconditioner that has more ranks than the matrix.
template <class M>
void check_within([[maybe_unused]] const M& m, [[maybe_unused]] const any_team& team) {
  if constexpr (requires { m.team(); }) {
    if (m.team().size() <= team.size()) return;
    fail("the preconditioner spans ", m.team().size(), " ranks, but the matrix only ", team.size(),
         "; an operator on several ranks needs a member team(), as matrix_free has");
  }
}

/// The type of `cg` and the other solvers. `Method::solve(session)` is the algorithm.
template <class Method>
struct solver {
  /// Solves A x = b with the preconditioner `m`, starting from `x`.
  ///
  /// Collective over the team of `a`. Failing to converge is a status, not an exception. Throws
  /// `error` for wrong lengths, for options that are bad or differ between ranks, for a
  /// preconditioner that does not suit the method, and when an operator or the monitor throws.
  /// Borrows its arguments until it returns.
  template <Vector X, Scalar T = std::ranges::range_value_t<X>, Operator<T> A, Operator<T> M>
  solve_result operator()(A&& a, const Vector auto& b, X&& x, M&& m,
                          const solve_options& options = {}) const {
    const any_team team = team_of(a);
    return agree(team, [&] {
      check_square(a, std::ranges::size(b), "the matrix", team.rank());
      check_square(m, std::ranges::size(b), "the preconditioner", team.rank());
      check_within(m, team);
      if constexpr (Method::needs_symmetric_preconditioner) check_symmetric(m);
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): b and x are the caller's, who may have such
      return run<T>(team, map_of<T>(a, team), map_of<T>(m, team), b, x, options);
    });
  }

  /// The same without a preconditioner.
  template <Vector X, Operator<std::ranges::range_value_t<X>> A>
  solve_result operator()(A&& a, const Vector auto& b, X&& x,
                          const solve_options& options = {}) const {
    return (*this)(a, b, x, identity{}, options);
  }

 private:
  template <Scalar T>
  static solve_result run(const any_team& team, linear_map<T> a, linear_map<T> m,
                          std::span<const T> b, std::span<T> x, const solve_options& options) {
    if (x.size() != b.size()) {
      fail("x has ", x.size(), " entries on rank ", team.rank(), ", but b has ", b.size());
    }
    check_distinct<T>(b, x, "b and x", team.rank());
    check_options(options);
    require_same_solve(team, type_hash<std::pair<Method, T>>(), static_cast<bool>(m), options);
    projector<T>* singular = projector_of<T>(options.nullspace, std::ssize(b), team.rank());
    iteration_control<T> session({team, std::ssize(b), std::move(a), std::move(m), singular}, b, x,
                                 options);
    return Method::solve(session);
  }
};

}  // namespace detail
}  // namespace sparloom
