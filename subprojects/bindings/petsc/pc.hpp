#pragma once

// The PC type "sparloom".

#include <petsc/private/pcimpl.h>
#include <petscksp.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "options.hpp"

namespace plugin::pc {

template <std::invocable<linear_system&> Body>
PetscErrorCode with_state(PC pc, const Body& body) {
  return guarded(PetscObjectComm(as_object(pc)),
                 [&] { body(*static_cast<linear_system*>(pc->data)); });
}

/// Whether a KSP's residual stays true beside a preconditioner that rounds to float. That of plain
/// GMRES does not, and nor does that of a KSP around `preonly` or a smoother.
inline bool bears_rounding(std::string_view method) {
  return method == KSPCG || method == KSPFCG || method == KSPFGMRES || method == KSPGCR;
}

/// The same for a preconditioner that is not one linear map.
inline bool bears_variation(std::string_view method) {
  constexpr std::array others{KSPPIPEFCG, KSPPIPEFGMRES, KSPPIPEGCR,   KSPFBCGS,
                              KSPFBCGSR,  KSPPREONLY,    KSPRICHARDSON};
  return bears_rounding(method) || std::ranges::count(others, method) > 0;
}

/// The library's method with the same needs, if it needs a definite preconditioner.
inline std::optional<sl::krylov_method> counterpart_of(std::string_view method) {
  constexpr std::array definite{KSPCG,       KSPGROPPCG, KSPPIPECG, KSPPIPECGRR, KSPPIPELCG,
                                KSPPIPEPRCG, KSPNASH,    KSPSTCG,   KSPGLTR};
  constexpr std::array hermitian{KSPMINRES, KSPSYMMLQ, KSPCR, KSPPIPECR};
  if (std::ranges::count(definite, method) > 0) return sl::krylov_method::cg;
  if (std::ranges::count(hermitian, method) > 0) return sl::krylov_method::minres;
  return std::nullopt;
}

/// A failure is a reason and no error, as with PETSc's own types, so that SNES and TS can retry.
inline PetscErrorCode set_up(PC pc) {
  return with_state(pc, [&](linear_system& M) {
    pc->failedreason = PC_SETUP_ERROR;
    M.set_up(pc, pc->pmat, pc->dm, pc->flag == SAME_NONZERO_PATTERN);
    if (M.ready()) {
      pc->failedreason = PC_NOERROR;
    } else if (pc->erroriffailure == PETSC_TRUE) {
      throw sl::error(M.failure());
    }
  });
}

/// Only now is the KSP known. The setup went by -ksp_type, which the program may have overruled.
inline PetscErrorCode suit_method(PC pc, KSP ksp, Vec /*b*/, Vec /*x*/) {
  return with_state(pc, [&](linear_system& M) {
    KSPType method = nullptr;
    check(KSPGetType(ksp, &method));
    if (std::string_view(method) == "sparloom") return;
    const bool was_ours = std::exchange(M.solves, false);
    const bool needs_symmetry = M.unsymmetric() && M.like != counterpart_of(method);
    if (needs_symmetry) M.like = counterpart_of(method);
    if (was_ours || needs_symmetry || (M.rounds() && !bears_rounding(method))) {
      M.may_round = bears_rounding(method);
      check(set_up(pc));
    }
    if (M.varies() && !bears_variation(method)) {
      throw sl::error(std::string("an inner solve makes the preconditioner vary, so ") + method +
                      " would stop on a false residual; use the KSP type fgmres");
    }
  });
}

template <bool Transposed>
PetscErrorCode apply(PC pc, Vec r, Vec z) {
  return with_state(pc, [&](linear_system& M) {
    with_entries(r, z, [&](auto in, auto out) { M.apply(in, out, Transposed); });
  });
}

inline void read_options(PC pc, linear_system& M) {
  const std::string method = value_of(as_object(pc), "ksp_type");
  M.may_round = bears_rounding(method);
  M.like = M.solves ? std::nullopt : counterpart_of(method);
  M.ksp_options = assignments(as_object(pc), "ksp_sparloom_");
  M.options.clear();
  for (const std::string& option : assignments(as_object(pc), "pc_sparloom_")) {
    if (option.starts_with("threads=")) continue;
    (option.starts_with("direct=") ? M.ksp_options : M.options).push_back(option);
  }
  PetscInt threads = M.threads;
  check(PetscOptionsGetInt(as_object(pc)->options, as_object(pc)->prefix, "-pc_sparloom_threads",
                           &threads, nullptr));
  M.threads = static_cast<int>(threads);
}

template <class Items>
PetscErrorCode set_from_options(PC pc, Items items) {
  return with_state(pc, [&](linear_system& M) {
    check(list_keys(items, "pc_sparloom_", preconditioner_keys()));
    read_options(pc, M);
  });
}

inline PetscErrorCode view(PC pc, PetscViewer viewer) {
  return with_state(pc, [&](const linear_system& M) {
    if (!has_type(viewer, PETSCVIEWERASCII)) return;
    for (const std::string& line : M.describe())
      check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str()));
  });
}

inline PetscErrorCode add_field(PC pc, const char* /*name*/, IS rows) {
  return with_state(pc, [&](linear_system& M) { M.fields.push_back(reference<IS>::to(rows)); });
}

/// Makes the functions that give hints reach this type, or no longer.
inline void offer_methods(PC pc, bool on) {
  PetscObject object = as_object(pc);
  check(PetscObjectComposeFunction(object, "PCSetCoordinates_C", on ? keep_coordinates : nullptr));
  check(PetscObjectComposeFunction(object, "PCFieldSplitSetIS_C", on ? add_field : nullptr));
  check(PetscObjectComposeFunction(object, "PCHYPRESetDiscreteGradient_C",
                                   on ? keep_gradient : nullptr));
}

inline PetscErrorCode reset(PC pc) {
  return with_state(pc, [&](linear_system& M) {
    M.reset();
    for (const char* key : {coordinates_key, gradient_key})
      check(PetscObjectCompose(as_object(pc), key, nullptr));
  });
}

inline PetscErrorCode destroy(PC pc) {
  return with_state(pc, [&](const linear_system& M) {
    delete &M;
    pc->data = nullptr;
    offer_methods(pc, false);
  });
}

inline PetscErrorCode create(PC pc) {
  return guarded(PetscObjectComm(as_object(pc)), [&] {
    pc->data = new linear_system;
    pc->ops->setup = set_up;
    // Without a new KSPSetOperators, KSPSolve would read the failure of the previous matrix.
    pc->ops->setuponblocks = PCSetUp;
    pc->ops->presolve = suit_method;
    pc->ops->apply = apply<false>;
    pc->ops->applytranspose = apply<true>;
    pc->ops->setfromoptions = set_from_options;
    pc->ops->view = view;
    pc->ops->reset = reset;
    pc->ops->destroy = destroy;
    offer_methods(pc, true);
  });
}

}  // namespace plugin::pc
