#pragma once

// PETSc's error codes as exceptions and back, and its objects with owners.

#include <petscpc.h>

#include <concepts>
#include <exception>
#include <utility>

#include <sparloom/core/threads.hpp>

namespace plugin {

/// An error that PETSc has raised already.
struct petsc_failure {
  PetscErrorCode code;
};

inline void check(PetscErrorCode code) {
  if (code != 0) throw petsc_failure{code};
}

template <class Object>
PetscObject as_object(Object object) {
  return reinterpret_cast<PetscObject>(object);
}

/// The error code of `body()`. PETSc is C, so no exception may pass through it.
template <std::invocable Body>
PetscErrorCode guarded(MPI_Comm comm, const Body& body) noexcept {
  PetscFunctionBegin;
  try {
    const sparloom::without_traps untrapped;
    body();
  } catch (const petsc_failure& failure) {
    PetscCall(failure.code);
  } catch (const std::exception& fault) {
    SETERRQ(comm, PETSC_ERR_LIB, "sparloom: %s", fault.what());
  }
  PetscFunctionReturn(PetscErrorCode{});
}

/// One reference to a Mat, a Vec or an IS, or null.
template <class Object>
class reference {
 public:
  /// Takes over the caller's reference.
  explicit reference(Object object = nullptr) : object_(object) {}
  reference(reference&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  ~reference() { static_cast<void>(PetscObjectDereference(as_object(object_))); }

  /// Adds a reference.
  static reference to(Object object) {
    check(PetscObjectReference(as_object(object)));
    return reference(object);
  }

  [[nodiscard]] Object get() const { return object_; }

  /// For the function that creates the object.
  Object* place() { return &object_; }

 private:
  Object object_;
};

}  // namespace plugin
