// A PETSc program that keeps its own matrix, vectors and Krylov method, and takes sparloom's AMG as
// a shell preconditioner. PETSc's options, such as -ksp_monitor, work as ever.

#include <petscksp.h>

#include <cstddef>
#include <exception>
#include <optional>
#include <utility>

#include <sparloom/mpi.hpp>

namespace sl = sparloom;

namespace {

using multigrid = std::optional<sl::amg<PetscScalar>>;

/// PETSc, too, gives each rank consecutive rows with global columns.
PetscErrorCode copy_rows(Mat A, sl::csr_rows<PetscScalar>& rows) {
  PetscFunctionBeginUser;
  PetscInt cols = 0;
  PetscInt begin = 0;
  PetscInt end = 0;
  PetscCall(MatGetSize(A, nullptr, &cols));
  PetscCall(MatGetOwnershipRange(A, &begin, &end));
  rows.cols = cols;
  for (PetscInt i = begin; i < end; ++i) {
    PetscInt length = 0;
    const PetscInt* columns = nullptr;
    const PetscScalar* values = nullptr;
    PetscCall(MatGetRow(A, i, &length, &columns, &values));
    rows.columns.insert(rows.columns.end(), columns, columns + length);
    rows.values.insert(rows.values.end(), values, values + length);
    rows.offsets.push_back(std::ssize(rows.values));
    PetscCall(MatRestoreRow(A, i, &length, &columns, &values));
  }
  PetscFunctionReturn(0);
}

/// PETSc calls this before the first solve, and again whenever the matrix has changed.
PetscErrorCode set_up_amg(PC pc) {
  PetscFunctionBeginUser;
  multigrid* M = nullptr;
  Mat A = nullptr;
  sl::csr_rows<PetscScalar> rows;
  MPI_Comm comm = PetscObjectComm(reinterpret_cast<PetscObject>(pc));
  PetscCall(PCShellGetContext(pc, &M));
  PetscCall(PCGetOperators(pc, nullptr, &A));
  PetscCall(copy_rows(A, rows));
  try {  // PETSc is C, so no exception may pass through it
    M->emplace(sl::bra<PetscScalar>(sl::mpi::team(comm, {.threads = 1}), std::move(rows)));
  } catch (const std::exception& fault) {
    SETERRQ(comm, PETSC_ERR_LIB, "%s", fault.what());
  }
  PetscFunctionReturn(0);
}

/// The cycle works on PETSc's own arrays, whose lengths PETSc has checked.
PetscErrorCode apply_amg(PC pc, Vec r, Vec z) {
  PetscFunctionBeginUser;
  multigrid* M = nullptr;
  const PetscScalar* in = nullptr;
  PetscScalar* out = nullptr;
  PetscCall(PCShellGetContext(pc, &M));
  PetscCall(VecGetArrayRead(r, &in));
  PetscCall(VecGetArrayWrite(z, &out));
  const std::size_t size = (*M)->local_rows();
  (*M)->apply({in, size}, {out, size}, sl::unchecked);
  PetscCall(VecRestoreArrayWrite(z, &out));
  PetscCall(VecRestoreArrayRead(r, &in));
  PetscFunctionReturn(0);
}

/// The five-point Laplacian on a square grid.
PetscErrorCode make_laplacian(PetscInt side, Mat* A) {
  PetscFunctionBeginUser;
  const PetscInt n = side * side;
  PetscInt begin = 0;
  PetscInt end = 0;
  PetscCall(
      MatCreateAIJ(PETSC_COMM_WORLD, PETSC_DECIDE, PETSC_DECIDE, n, n, 5, nullptr, 4, nullptr, A));
  PetscCall(MatGetOwnershipRange(*A, &begin, &end));
  for (PetscInt i = begin; i < end; ++i) {
    PetscCall(MatSetValue(*A, i, i, 4, INSERT_VALUES));
    for (const PetscInt j : {i - side, i - 1, i + 1, i + side}) {
      const bool linked = j >= 0 && j < n && (j / side == i / side || j % side == i % side);
      if (linked) PetscCall(MatSetValue(*A, i, j, -1, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

}  // namespace

int main(int argc, char** argv) {
  PetscCall(PetscInitialize(&argc, &argv, nullptr, nullptr));
  Mat A = nullptr;
  Vec x = nullptr;
  Vec b = nullptr;
  PetscCall(make_laplacian(100, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, b));  // so the solution is all ones

  KSP ksp = nullptr;
  PC pc = nullptr;
  multigrid M;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 30));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSHELL));
  PetscCall(PCShellSetContext(pc, &M));
  PetscCall(PCShellSetSetUp(pc, set_up_amg));
  PetscCall(PCShellSetApply(pc, apply_amg));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSolve(ksp, b, x));

  PetscInt iterations = 0;
  PetscReal error = 0;
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecShift(x, -1));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%" PetscInt_FMT " iterations, largest error %g\n",
                        iterations, static_cast<double>(error)));

  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return error < 1e-6 ? 0 : 1;
}
