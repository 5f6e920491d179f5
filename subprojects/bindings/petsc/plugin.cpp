// Registers the PC type "sparloom" when PETSc loads this library for -dll_append. See
// docs/petsc.md.

#include <petsc/private/pcimpl.h>
#include <petscksp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>

#include "preconditioner.hpp"

namespace {

using plugin::as_object;
using plugin::check;
using plugin::preconditioner;

template <std::invocable<preconditioner&> Body>
PetscErrorCode with_state(PC pc, const Body& body) {
  return plugin::guarded(PetscObjectComm(as_object(pc)),
                         [&] { body(*static_cast<preconditioner*>(pc->data)); });
}

/// Whether a KSP's residual stays true beside a preconditioner that rounds to float. That of plain
/// GMRES does not, and nor does that of a KSP around `preonly` or a smoother.
bool bears_rounding(std::string_view method) {
  return method == KSPCG || method == KSPFCG || method == KSPFGMRES || method == KSPGCR;
}

/// The same for a preconditioner that is not one linear map.
bool bears_variation(std::string_view method) {
  constexpr std::array others{KSPPIPEFCG, KSPPIPEFGMRES, KSPPIPEGCR,   KSPFBCGS,
                              KSPFBCGSR,  KSPPREONLY,    KSPRICHARDSON};
  return bears_rounding(method) || std::ranges::count(others, method) > 0;
}

/// A failure is a reason and no error, as with PETSc's own types, so that SNES and TS can retry.
PetscErrorCode set_up(PC pc) {
  return with_state(pc, [&](preconditioner& M) {
    pc->failedreason = PC_SETUP_ERROR;
    M.set_up(pc->pmat, pc->dm, pc->flag == SAME_NONZERO_PATTERN);
    if (M.ready()) {
      pc->failedreason = PC_NOERROR;
    } else if (pc->erroriffailure == PETSC_TRUE) {
      throw sparloom::error(M.failure());
    }
  });
}

/// Only now is the KSP known. The setup went by -ksp_type, which the program may have overruled.
PetscErrorCode suit_method(PC pc, KSP ksp, Vec /*b*/, Vec /*x*/) {
  return with_state(pc, [&](preconditioner& M) {
    KSPType method = nullptr;
    check(KSPGetType(ksp, &method));
    if (M.rounds() && !bears_rounding(method)) {
      M.may_round = false;
      check(set_up(pc));
    }
    if (M.varies() && !bears_variation(method)) {
      throw sparloom::error(std::string("an inner solve makes the preconditioner vary, so ") +
                            method + " would stop on a false residual; use the KSP type fgmres");
    }
  });
}

PetscErrorCode apply(PC pc, Vec r, Vec z) {
  return with_state(pc, [&](const preconditioner& M) {
    PetscInt size = 0;
    const PetscScalar* in = nullptr;
    PetscScalar* out = nullptr;
    check(VecGetLocalSize(r, &size));
    check(VecGetArrayRead(r, &in));
    check(VecGetArrayWrite(z, &out));
    M.apply({in, in + size}, {out, out + size});
    check(VecRestoreArrayWrite(z, &out));
    check(VecRestoreArrayRead(r, &in));
  });
}

/// Every option -PREFIXpc_sparloom_KEY, since nested keys cannot be listed beforehand.
void read_options(PetscObject pc, preconditioner& M) {
  const auto value_of = [&](const std::string& name) {
    std::array<char, PETSC_MAX_PATH_LEN> value{};
    check(PetscOptionsGetString(pc->options, nullptr, name.c_str(), value.data(), value.size(),
                                nullptr));
    return std::string(value.data());
  };
  const std::string prefix = std::string("-") + (pc->prefix ? pc->prefix : "");
  M.may_round = bears_rounding(value_of(prefix + "ksp_type"));

  const std::string start = prefix + "pc_sparloom_";
  char* all = nullptr;
  check(PetscOptionsGetAll(pc->options, &all));
  std::istringstream words(all);
  check(PetscFree(all));
  M.options.clear();
  for (std::string name; words >> name;) {
    if (!name.starts_with(start) || name == start + "threads") continue;
    const std::string value = value_of(name);
    M.options.push_back(name.substr(start.size()) + "=" + (value.empty() ? "true" : value));
  }
}

/// The type of `Items` differs between PETSc's versions.
template <class Items>
// NOLINTNEXTLINE(readability-identifier-naming): PETSc's macros use this name
PetscErrorCode set_from_options(PC pc, Items PetscOptionsObject) {
  PetscFunctionBegin;
  auto& M = *static_cast<preconditioner*>(pc->data);
  PetscInt threads = M.threads;
  PetscOptionsHeadBegin(PetscOptionsObject, "sparloom: -pc_sparloom_type, and -pc_sparloom_KEY");
  PetscCall(PetscOptionsInt("-pc_sparloom_threads",
                            "Threads of each rank; 0 for its share of the cores", nullptr, threads,
                            &threads, nullptr));
  PetscOptionsHeadEnd();
  M.threads = static_cast<int>(threads);
  PetscCall(with_state(pc, [&](preconditioner& state) { read_options(as_object(pc), state); }));
  PetscFunctionReturn(PetscErrorCode{});
}

PetscErrorCode view(PC pc, PetscViewer viewer) {
  return with_state(pc, [&](const preconditioner& M) {
    if (!plugin::has_type(viewer, PETSCVIEWERASCII)) return;
    for (const std::string& line : M.describe())
      check(PetscViewerASCIIPrintf(viewer, "  %s\n", line.c_str()));
  });
}

PetscErrorCode set_coordinates(PC pc, PetscInt dimensions, PetscInt nodes, PetscReal* values) {
  return with_state(pc, [&](preconditioner& M) {
    const std::span given(values, static_cast<std::size_t>(nodes) * dimensions);
    M.coordinates = {static_cast<int>(dimensions), {given.begin(), given.end()}};
  });
}

PetscErrorCode add_field(PC pc, const char* /*name*/, IS rows) {
  return with_state(
      pc, [&](preconditioner& M) { M.fields.push_back(plugin::reference<IS>::to(rows)); });
}

/// Makes PCSetCoordinates and PCFieldSplitSetIS reach this type, or no longer.
void offer_methods(PC pc, bool on) {
  check(PetscObjectComposeFunction(as_object(pc), "PCSetCoordinates_C",
                                   on ? set_coordinates : nullptr));
  check(PetscObjectComposeFunction(as_object(pc), "PCFieldSplitSetIS_C", on ? add_field : nullptr));
}

PetscErrorCode reset(PC pc) {
  return with_state(pc, [](preconditioner& M) { M.reset(); });
}

PetscErrorCode destroy(PC pc) {
  return with_state(pc, [&](const preconditioner& M) {
    delete &M;
    pc->data = nullptr;
    offer_methods(pc, false);
  });
}

PetscErrorCode create(PC pc) {
  return plugin::guarded(PetscObjectComm(as_object(pc)), [&] {
    pc->data = new preconditioner;
    pc->ops->setup = set_up;
    // Without a new KSPSetOperators, KSPSolve would read the failure of the previous matrix.
    pc->ops->setuponblocks = PCSetUp;
    pc->ops->presolve = suit_method;
    pc->ops->apply = apply;
    pc->ops->setfromoptions = set_from_options;
    pc->ops->view = view;
    pc->ops->reset = reset;
    pc->ops->destroy = destroy;
    offer_methods(pc, true);
  });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): PETSc makes this name from the file's
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_sparloom_petsc() {
  return PCRegister("sparloom", create);
}
