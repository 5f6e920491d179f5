// Registers the PC and the KSP type "sparloom" when PETSc loads this library for -dll_append. See
// docs/petsc.md.

#include "ksp.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): PETSc makes this name from the file's
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_sparloom_petsc() {
  return plugin::guarded(PETSC_COMM_SELF, [] {
    plugin::check(PCRegister("sparloom", plugin::pc::create));
    plugin::check(KSPRegister("sparloom", plugin::ksp::create));
    plugin::listen_to_hypre();
  });
}
