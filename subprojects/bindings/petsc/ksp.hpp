#pragma once

// The KSP type "sparloom". Its state is that of its PC, which it gives the type of the same name.

#include <petsc/private/kspimpl.h>

#include <memory>
#include <vector>

#include "pc.hpp"

namespace plugin::ksp {

inline linear_system& state_of(KSP ksp) {
  PC own = nullptr;
  check(KSPGetPC(ksp, &own));
  const bool was_ours = has_type(own, "sparloom");
  if (!was_ours) check(PCSetType(own, "sparloom"));
  auto& state = *static_cast<linear_system*>(own->data);
  if (!std::exchange(state.solves, true)) pc::read_options(own, state);
  return state;
}

inline PetscErrorCode set_up(KSP ksp) {
  return guarded(PetscObjectComm(as_object(ksp)), [&] { state_of(ksp); });
}

inline KSPConvergedReason reason_for(const sl::solve_report& report, bool meets_abstol) {
  using enum sl::status;
  if (report.succeeded()) return meets_abstol ? KSP_CONVERGED_ATOL : KSP_CONVERGED_RTOL;
  switch (report.status) {
    case iteration_limit: return KSP_DIVERGED_ITS;
    case non_finite: return KSP_DIVERGED_NANORINF;
    case divergence: return KSP_DIVERGED_DTOL;
    case indefinite_matrix: return KSP_DIVERGED_INDEFINITE_MAT;
    case indefinite_preconditioner: return KSP_DIVERGED_INDEFINITE_PC;
    case nonhermitian_matrix:
    case nonhermitian_preconditioner: return KSP_DIVERGED_NONSYMMETRIC;
    default: return KSP_DIVERGED_BREAKDOWN;
  }
}

/// Tells the monitors, and a convergence test of the program's own. Returns whether to go on.
inline bool note_iteration(KSP ksp, PetscInt number, PetscReal norm) {
  ksp->its = number;
  ksp->rnorm = norm;
  check(KSPLogResidualHistory(ksp, norm));
  check(KSPMonitor(ksp, number, norm));
  if (ksp->converged != KSPConvergedDefault)
    check(ksp->converged(ksp, number, norm, &ksp->reason, ksp->cnvP));
  return ksp->reason == KSP_CONVERGED_ITERATING;
}

inline PetscReal first_residual(KSP ksp, Mat A) {
  reference<Vec> r;
  PetscReal norm = 0;
  check(VecDuplicate(ksp->vec_rhs, r.place()));
  check(KSP_MatMult(ksp, A, ksp->vec_sol, r.get()));
  check(VecAXPY(r.get(), -1, ksp->vec_rhs));
  check(VecNorm(r.get(), NORM_2, &norm));
  return norm;
}

inline PetscErrorCode solve(KSP ksp) {
  return guarded(PetscObjectComm(as_object(ksp)), [&] {
    linear_system& system = state_of(ksp);
    check(PCSetUp(ksp->pc));
    ksp->its = 0;
    ksp->reason = system.ready() ? KSP_CONVERGED_ITERATING : KSP_DIVERGED_PC_FAILED;
    if (!system.ready())  // x is then infinite, as with PETSc's own types
      return with_entries(ksp->vec_rhs, ksp->vec_sol,
                          [&](auto b, auto x) { system.apply(b, x, false); });
    Mat A = nullptr;
    Mat P = nullptr;
    PetscReal of_b = 0;
    check(PCGetOperators(ksp->pc, &A, &P));
    check(VecNorm(ksp->vec_rhs, NORM_2, &of_b));
    if (!note_iteration(ksp, 0, ksp->guess_zero == PETSC_TRUE ? of_b : first_residual(ksp, A)))
      return;
    sl::solve_options limits{
        .rtol = ksp->rtol, .max_iterations = static_cast<int>(ksp->max_it), .atol = ksp->abstol};
    if (ksp->transpose_solve == PETSC_TRUE) limits.trans = sl::transposition::transpose;
    limits.monitor = [&](const sl::iteration& now) {
      sl::iteration shown = now;
      ksp->data = &shown;
      const std::unique_ptr<void*, void (*)(void**)> guard(&ksp->data,
                                                           [](void** p) { *p = nullptr; });
      return note_iteration(ksp, now.number, now.relative_residual * of_b);
    };
    with_entries(ksp->vec_rhs, ksp->vec_sol, [&](auto b, auto x) {
      const sl::solve_report& report = system.solve(A, P, b, x, limits);
      ksp->its = report.iterations;
      ksp->rnorm = report.relative_residual * of_b;
      if (ksp->reason == KSP_CONVERGED_ITERATING)
        ksp->reason = reason_for(report, ksp->rnorm <= ksp->abstol);
    });
  });
}

/// While a monitor or a convergence test runs, the KSP's data is the `iteration`.
inline PetscErrorCode build_solution(KSP ksp, Vec place, Vec* solution) {
  return guarded(PetscObjectComm(as_object(ksp)), [&] {
    if (const auto* now = static_cast<const sl::iteration*>(ksp->data)) {
      if (place == nullptr && ksp->work == nullptr) check(KSPSetWorkVecs(ksp, 1));
      if (place == nullptr) place = ksp->work[0];
      with_entries(ksp->vec_rhs, place, [&](auto /*b*/, auto x) { now->solution(x); });
    } else if (place != nullptr) {
      check(VecCopy(ksp->vec_sol, place));
    }
    if (solution != nullptr) *solution = place != nullptr ? place : ksp->vec_sol;
  });
}

template <class Items>
PetscErrorCode set_from_options(KSP ksp, Items items) {
  return guarded(PetscObjectComm(as_object(ksp)), [&] {
    std::vector<sl::option_description> keys = sl::solver_settings::describe();
    std::erase_if(keys, [](const sl::option_description& o) {  // PETSc has its own for these
      return o.key == "rtol" || o.key == "atol" || o.key == "max_iterations" ||
             o.key == "fixed_steps" || o.key == "trans";
    });
    check(list_keys(items, "ksp_sparloom_", keys));
    pc::read_options(ksp->pc, state_of(ksp));
  });
}

inline PetscErrorCode create(KSP ksp) {
  return guarded(PetscObjectComm(as_object(ksp)), [&] {
    // Whichever the program asks for, the norm is that of b − A x.
    for (const KSPNormType norm :
         {KSP_NORM_UNPRECONDITIONED, KSP_NORM_PRECONDITIONED, KSP_NORM_NATURAL, KSP_NORM_NONE}) {
      check(KSPSetSupportedNorm(ksp, norm, PC_RIGHT, norm == KSP_NORM_UNPRECONDITIONED ? 3 : 1));
      check(KSPSetSupportedNorm(ksp, norm, PC_LEFT, norm == KSP_NORM_UNPRECONDITIONED ? 2 : 1));
    }
    ksp->ops->setup = set_up;
    ksp->ops->solve = solve;
    ksp->ops->buildsolution = build_solution;
    ksp->ops->buildresidual = KSPBuildResidualDefault;
    ksp->ops->setfromoptions = set_from_options;
    ksp->ops->destroy = KSPDestroyDefault;
    state_of(ksp);  // so that the PC takes hints from now on
  });
}

}  // namespace plugin::ksp
