#pragma once

#include <petscsys.h>

#include <stdexcept>
#include <string>

namespace bench {

inline void check(PetscErrorCode code) {
  if (code != 0) throw std::runtime_error("PETSc failed with code " + std::to_string(code));
}

}  // namespace bench
