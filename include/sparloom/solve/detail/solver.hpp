#pragma once

// From a solver's arguments to its loop.

#include <span>
#include <utility>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/solve/detail/conjugation.hpp>
#include <sparloom/solve/detail/control/refinement.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom::detail {

/// Collective. Refuses a method, a preconditioner or options that do not fit together, or that
/// differ between the ranks.
template <Scalar T>
void check_krylov(const any_team& team, const krylov_system<T>& system,
                  const solve_options& options) {
  using enum krylov_method;
  const bool needs_symmetry = system.method == cg || system.method == single_reduction_cg ||
                              system.method == pipelined_cg || system.method == minres;
  if (needs_symmetry && system.m && !(system.m.symmetric() && system.m.traits().fixed)) {
    fail(system.method == minres ? "MINRES" : "CG",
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

template <Scalar T>
solve_result solve_once(const any_team& team, const krylov_system<T>& system, std::span<const T> b,
                        std::span<T> x, const solve_options& options) {
  check_vectors<T>(b, x, team.rank());
  check_krylov(team, system, options);
  krylov_system<T> used = system;
  if (options.trans != transposition::none) {
    used.a = system.a.adjoint();
    used.m = system.m.adjoint();
  }
  workspace<T> space;
  system_facts<T> facts;
  const conjugation<T> flipped(options.trans, b, x);
  return refinement<T>(team, used, flipped.b, x, options, facts, space).run();
}

}  // namespace sparloom::detail
