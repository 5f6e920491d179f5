#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom {

enum class krylov_method {
  cg,
  flexible_cg,
  single_reduction_cg,
  pipelined_cg,
  minres,
  gmres,
  bicgstab,
  richardson
};

/// An operator from a callable `f(x, y)` that sets this rank's entries of y = A x. Every rank of
/// the team calls it at the same time, so it may communicate. Transposed solves need a second one,
/// for y = Aᴴ x.
template <std::move_constructible F, std::move_constructible Adjoint = std::nullptr_t>
class matrix_free {
 public:
  /// Local. Keeps the callables.
  matrix_free(any_team team, F f, Adjoint adjoint = {})
      : team_(std::move(team)), f_(std::move(f)), adjoint_(std::move(adjoint)) {}

  /// Borrowed from the operator.
  [[nodiscard]] const any_team& team() const { return team_; }

  template <Scalar T>
  requires std::invocable<F&, std::span<const T>, std::span<T>>
  void apply(std::span<const T> x, std::span<T> y) const { f_(x, y); }

  template <Scalar T>
  requires std::invocable<Adjoint&, std::span<const T>, std::span<T>>
  void apply_adjoint(std::span<const T> x, std::span<T> y) const { adjoint_(x, y); }

 private:
  any_team team_;
  mutable F f_;
  mutable Adjoint adjoint_;
};

namespace detail {

inline constexpr std::array<std::string_view, 8> krylov_names{
    "cg",    "flexible_cg", "single_reduction_cg", "pipelined_cg", "minres",
    "gmres", "bicgstab",    "richardson"};

/// Whether it needs a Hermitian and definite preconditioner that is one linear map.
constexpr bool needs_hermitian(krylov_method method) {
  using enum krylov_method;
  return method == cg || method == single_reduction_cg || method == pipelined_cg ||
         method == minres;
}

/// The asymmetry that CG bears: that of data which have passed through single precision.
template <Scalar T>
inline constexpr double nearly_hermitian = std::is_same_v<real_t<T>, float> ? 3.5e-4 : 1e-6;

template <Scalar T>
class iteration_control;

/// The iterations of one method, which its own header defines.
template <krylov_method Method>
struct krylov_loop;

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define SPARLOOM_DECLARE_LOOP(NAME, ...)                    \
  template <>                                               \
  struct krylov_loop<krylov_method::NAME> {                 \
    template <Scalar T>                                     \
    static solve_result run(iteration_control<T>& control); \
  };
#define SPARLOOM_EACH_KRYLOV_METHOD(DO, ...) \
  DO(cg, __VA_ARGS__)                        \
  DO(flexible_cg, __VA_ARGS__)               \
  DO(single_reduction_cg, __VA_ARGS__)       \
  DO(pipelined_cg, __VA_ARGS__)              \
  DO(minres, __VA_ARGS__)                    \
  DO(gmres, __VA_ARGS__)                     \
  DO(bicgstab, __VA_ARGS__)                  \
  DO(richardson, __VA_ARGS__)
// NOLINTEND(bugprone-macro-parentheses)
SPARLOOM_EACH_KRYLOV_METHOD(SPARLOOM_DECLARE_LOOP, none)
#undef SPARLOOM_DECLARE_LOOP

/// A method with its operators.
template <Scalar T>
struct krylov_system {
  krylov_method method;
  solve_result (*loop)(iteration_control<T>&);
  any_operator<T> a;
  any_operator<T> m;
};

/// Collective, inside `agree`. One solve, with a workspace of its own.
template <Scalar T>
solve_result solve_once(const any_team& team, const krylov_system<T>& system, std::span<const T> b,
                        std::span<T> x, const solve_options& options);

/// Whether an `O` is nothing but its `any_operator`.
template <class O>
inline constexpr bool is_handle = false;
template <Scalar T>
inline constexpr bool is_handle<any_operator<T>> = true;

/// `op` for the length of a call. It is empty for the identity.
template <Scalar T, class O>
any_operator<T> borrowed([[maybe_unused]] const any_team& team, [[maybe_unused]] local_index size,
                         O& op) {
  if constexpr (std::same_as<std::remove_const_t<O>, identity>) {
    return {};
  } else if constexpr (is_handle<std::remove_const_t<O>>) {
    return op;
  } else {
    return any_operator<T>(std::make_shared<operator_model<T, O&>>(team, size, op, traits_of(op)));
  }
}

template <class O>
any_team team_of([[maybe_unused]] const O& a) {
  if constexpr (requires { a.team(); }) {
    return a.team();
  } else {
    return self{};
  }
}

/// Local. Refuses an operator that knows its size and does not map `length` entries to as many.
template <class O>
void check_square([[maybe_unused]] const O& a, [[maybe_unused]] std::size_t length,
                  [[maybe_unused]] std::string_view name, [[maybe_unused]] int rank) {
  if constexpr (requires { a.rows() != a.cols(); }) {
    if (a.rows() != a.cols()) fail(name, " is ", a.rows(), " x ", a.cols(), ", not square");
  }
  if constexpr (requires { a.local_rows() != a.local_cols(); }) {
    if (std::cmp_not_equal(length, a.local_rows()) || std::cmp_not_equal(length, a.local_cols())) {
      fail("b has ", length, " entries on rank ", rank, ", but ", name, " has ", a.local_rows(),
           " rows and ", a.local_cols(), " columns there");
    }
  }
}

/// Local. The same for a preconditioner, which must not have more ranks than the matrix either.
template <class M>
void check_preconditioner(const M& m, std::size_t length, const any_team& team) {
  if constexpr (is_handle<M>) {
    if (!m) return;
  }
  check_square(m, length, "the preconditioner", team.rank());
  if constexpr (requires { m.team(); }) {
    if (m.team().size() <= team.size()) return;
    fail("the preconditioner spans ", m.team().size(), " ranks, but the matrix only ", team.size(),
         "; an operator on several ranks needs a member team(), as matrix_free has");
  }
}

/// The type of `cg` and the other solvers.
template <krylov_method Method>
struct krylov_function {
  // NOLINTNEXTLINE(google-explicit-constructor): its name
  constexpr operator krylov_method() const { return Method; }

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
      check_preconditioner(m, std::ranges::size(b), team);
      const auto size = static_cast<local_index>(std::ranges::size(b));
      const krylov_system<T> system{Method, &krylov_loop<Method>::template run<T>,
                                    borrowed<T>(team, size, a), borrowed<T>(team, size, m)};
      // NOLINTNEXTLINE(modernize-avoid-c-arrays): b and x are the caller's, who may have such
      return solve_once<T>(team, system, b, x, options);
    });
  }

  /// The same without a preconditioner.
  template <Vector X, Operator<std::ranges::range_value_t<X>> A>
  solve_result operator()(A&& a, const Vector auto& b, X&& x,
                          const solve_options& options = {}) const {
    return (*this)(a, b, x, identity{}, options);
  }
};

}  // namespace detail

/// The enumerator's name. Local.
constexpr std::string_view to_string(krylov_method method) {
  return detail::krylov_names.at(static_cast<std::size_t>(method));
}

/// Conjugate gradients: `cg(A, b, x, M, options)`, where the last two are optional. A and M must be
/// Hermitian and definite, of either sign. The other solvers are called alike.
inline constexpr detail::krylov_function<krylov_method::cg> cg{};

/// CG that makes each direction conjugate to the last one explicitly, so M may vary from step to
/// step or be somewhat unsymmetric. It takes one more vector.
inline constexpr detail::krylov_function<krylov_method::flexible_cg> flexible_cg{};

/// `cg` with one global reduction per iteration instead of three, for two more vectors. A monitor
/// that asks to stop gets one more iteration.
inline constexpr detail::krylov_function<krylov_method::single_reduction_cg> single_reduction_cg{};

/// `single_reduction_cg` whose reduction travels while M and A are applied. It takes nine vectors,
/// and rounding costs it more iterations on ill-conditioned systems. Its recurrences need M in full
/// precision; with a single-precision cycle it is `single_reduction_cg`.
inline constexpr detail::krylov_function<krylov_method::pipelined_cg> pipelined_cg{};

/// MINRES, for a Hermitian matrix that may be indefinite. M must be Hermitian and definite. It
/// takes seven vectors.
inline constexpr detail::krylov_function<krylov_method::minres> minres{};

/// Restarted flexible GMRES, preconditioned from the right, for any square matrix. M may vary from
/// step to step. It takes up to 2 · `restart` + 1 vectors.
inline constexpr detail::krylov_function<krylov_method::gmres> gmres{};

/// BiCGStab, preconditioned from the right, for any square matrix. An iteration applies A and M
/// twice. It takes six vectors.
inline constexpr detail::krylov_function<krylov_method::bicgstab> bicgstab{};

/// x += M⁻¹(b − A x), again and again: with `amg` for M, multigrid as a solver on its own. A
/// monitor that asks to stop gets one more iteration.
inline constexpr detail::krylov_function<krylov_method::richardson> richardson{};

}  // namespace sparloom
