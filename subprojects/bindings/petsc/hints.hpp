#pragma once

// What a program tells its PC of the problem. It is kept on the PETSc object, so that it outlasts a
// change of the type: a program that has set up hypre's AMS then gets ours by an option.

#include <petscpc.h>

#include <algorithm>

#include "problem.hpp"

namespace plugin {

inline constexpr const char* coordinates_key = "sparloom_coordinates";
inline constexpr const char* gradient_key = "sparloom_gradient";

/// Borrowed from the PC, or null.
template <class Object>
Object hint(PC pc, const char* key) {
  PetscObject found = nullptr;
  check(PetscObjectQuery(as_object(pc), key, &found));
  return reinterpret_cast<Object>(found);
}

inline PetscErrorCode keep_coordinates(PC pc, PetscInt dimensions, PetscInt nodes,
                                       PetscReal* values) {
  return guarded(PETSC_COMM_SELF, [&] {
    reference<Vec> all;
    check(VecCreateSeq(PETSC_COMM_SELF, nodes * dimensions, all.place()));
    check(VecSetBlockSize(all.get(), dimensions));
    PetscScalar* entries = nullptr;
    check(VecGetArray(all.get(), &entries));
    std::copy_n(values, nodes * dimensions, entries);
    check(VecRestoreArray(all.get(), &entries));
    check(PetscObjectCompose(as_object(pc), coordinates_key, as_object(all.get())));
  });
}

inline PetscErrorCode keep_gradient(PC pc, Mat G) {
  return PetscObjectCompose(as_object(pc), gradient_key, as_object(G));
}

inline sl::dense_rows<double> given_coordinates(PC pc) {
  Vec all = hint<Vec>(pc, coordinates_key);
  if (all == nullptr) return {};
  PetscInt dimensions = 0;
  check(VecGetBlockSize(all, &dimensions));
  return {static_cast<sl::local_index>(dimensions), real_parts(all)};
}

/// Makes the PC's `method` call `Keep`, and then what it has called so far.
template <auto Keep, class... Arguments>
void listen_to(PC pc, const char* method) {
  static PetscErrorCode (*original)(PC, Arguments...) = nullptr;
  check(PetscObjectQueryFunction(as_object(pc), method, &original));
  if (original == nullptr) return;
  const auto both = +[](PC called, Arguments... given) {
    const PetscErrorCode code = Keep(called, given...);
    return code != 0 ? code : original(called, given...);
  };
  check(PetscObjectComposeFunction(as_object(pc), method, both));
}

/// PETSc's type "hypre" goes on working, and keeps its hints for us too.
inline void listen_to_hypre() {
  static PetscErrorCode (*create)(PC) = nullptr;
  if (create != nullptr) return;
  check(PetscFunctionListFind(PCList, PCHYPRE, &create));
  if (create == nullptr) return;
  check(PCRegister(PCHYPRE, [](PC pc) {
    return guarded(PetscObjectComm(as_object(pc)), [&] {
      check(create(pc));
      listen_to<keep_coordinates, PetscInt, PetscInt, PetscReal*>(pc, "PCSetCoordinates_C");
      listen_to<keep_gradient, Mat>(pc, "PCHYPRESetDiscreteGradient_C");
    });
  }));
}

}  // namespace plugin
