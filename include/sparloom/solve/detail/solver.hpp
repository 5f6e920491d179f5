#pragma once

// From a solver's arguments to its loop.

#include <cstdint>
#include <span>
#include <vector>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/solve/detail/control/refinement.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom::detail {

/// Collective. Refuses a method, a preconditioner or options that do not fit together, or that
/// differ between the ranks.
template <Scalar T>
void check_krylov(const any_team& team, const krylov_system<T>& system,
                  const solve_options& options) {
  if (needs_hermitian(system.method) && system.m &&
      !(system.m.symmetric() && system.m.traits().fixed)) {
    fail(system.method == krylov_method::minres ? "MINRES" : "CG",
         " needs a symmetric (Hermitian) preconditioner, and this one is not, because of its "
         "matrix, its sweeps or an inner solve. Use GMRES or BiCGStab; flexible CG will do if the "
         "matrix is symmetric");
  }
  check_options(team, options);
  const std::uint64_t method = type_hash<T>() + static_cast<int>(system.method);
  const bool preconditioned = static_cast<bool>(system.m);
  if (same_on_all_ranks(
          team, hash(hash(method) + (preconditioned ? 1 : 0)) + options.nullspace.dimension()))
    return;
  if (!same_on_all_ranks(team, method)) fail("the ranks disagree on the solver or its scalar type");
  require_same(team, preconditioned, "whether there is a preconditioner");
  require_same(team, options.nullspace.dimension(), "the dimension of the nullspace");
}

/// Local.
template <Scalar T>
void check_vectors(std::span<const T> b, std::span<const T> x, int rank) {
  if (x.size() != b.size())
    fail("x has ", x.size(), " entries on rank ", rank, ", but b has ", b.size());
  check_distinct<T>(b, x, "b and x", rank);
}

/// Local. While it lives, a complex Aᵀ x = b is Aᴴ conj(x) = conj(b). It borrows its arguments.
template <Scalar T>
class conjugation {
 public:
  conjugation(const solve_options& asked, std::span<const T> given, std::span<T> x)
      : options(asked), b(given) {
    if (asked.trans != transposition::transpose) return;
    options.trans = transposition::adjoint;
    if constexpr (is_complex<T>) {
      options.monitor = [&asked](const iteration& now) {
        return show<T>(asked.monitor, now, now.number, now.relative_residual, conjugate_each<T>);
      };
      copy_.assign(b.begin(), b.end());
      b = copy_;
      conjugate_each<T>(copy_);
      conjugate_each(x_ = x);
    }
  }
  conjugation(const conjugation&) = delete;
  conjugation& operator=(const conjugation&) = delete;
  ~conjugation() { conjugate_each(x_); }

  solve_options options;
  std::span<const T> b;

 private:
  std::vector<T> copy_;
  std::span<T> x_;
};

/// Collective. The same method on Aᴴ and Mᴴ, which is `m_adjoint` if that is given.
template <Scalar T>
krylov_system<T> adjoint_of(const krylov_system<T>& system, const any_operator<T>& m_adjoint = {}) {
  return {system.method, system.loop, system.a.adjoint(),
          m_adjoint ? m_adjoint : system.m.adjoint()};
}

template <Scalar T>
solve_result solve_once(const any_team& team, const krylov_system<T>& system, std::span<const T> b,
                        std::span<T> x, const solve_options& options) {
  check_vectors<T>(b, x, team.rank());
  check_krylov(team, system, options);
  const krylov_system<T> used = options.trans == transposition::none ? system : adjoint_of(system);
  workspace<T> space;
  system_facts<T> facts;
  const conjugation<T> flipped(options, b, x);
  return refinement<T>(team, used, flipped.b, x, flipped.options, facts, space).run();
}

}  // namespace sparloom::detail
