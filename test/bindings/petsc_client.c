// A PETSc program that knows nothing of sparloom. It solves for a known x, and prints each solve's
// iterations and error.
//
//   -dof 1 or 2     diffusion or a truss, on a square grid that is held along one edge
//   -floating       nothing is held, and the matrix has its nullspace
//   -hint NAME      the truss's geometry: dm, coordinates or modes
//   -saddle NAME    adds constraints: as a nest, with index sets, or plain
//   -steps N        solves, with other values each time; the fourth has another pattern too
//   -spoil VALUE    the second step has this on its diagonal, and is solved twice
//   -wind W         adds central convection, and couplings that go one way
//   -method NAME    overrules -ksp_type
//   -transpose      solves with the transpose
//   -edges          curl curl + 1/100 instead, for which it sets up hypre's AMS before the options

#include <petscdmda.h>
#include <petscksp.h>
#include <stdlib.h>
#include <string.h>

static PetscInt side = 48;
static PetscReal wind = 0;
static PetscBool transpose = PETSC_FALSE;

static PetscErrorCode add_bar(Mat A, PetscInt dof, PetscInt i, PetscInt j, PetscInt di, PetscInt dj,
                              PetscReal stiffness) {
  const PetscReal along[2] = {dof == 1 ? 1 : di, dj};
  MatStencil ends[4];
  PetscScalar values[16];
  for (PetscInt p = 0; p < 2 * dof; ++p) {
    ends[p] = (MatStencil){.i = i + p / dof * di, .j = j + p / dof * dj, .c = p % dof};
    for (PetscInt q = 0; q < 2 * dof; ++q)
      values[p * 2 * dof + q] =
          (p / dof == q / dof ? stiffness : -stiffness) * along[p % dof] * along[q % dof];
  }
  return MatSetValuesStencil(A, 2 * dof, ends, 2 * dof, ends, values, ADD_VALUES);
}

static PetscErrorCode assemble(DM grid, PetscBool floating, PetscInt step, Mat A) {
  const PetscInt bars[4][2] = {{1, 0}, {0, 1}, {1, 1}, {-1, 1}};
  const PetscScalar spring = 1;
  DMDALocalInfo mine;
  PetscFunctionBeginUser;
  PetscCall(DMDAGetLocalInfo(grid, &mine));
  PetscCall(MatZeroEntries(A));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATION_ERR, PETSC_FALSE));
  for (PetscInt k = 0; k < mine.xm * mine.ym; ++k) {
    const PetscInt i = mine.xs + k % mine.xm;
    const PetscInt j = mine.ys + k / mine.xm;
    for (int n = 0; n < 4; ++n) {
      if (i + bars[n][0] < 0 || i + bars[n][0] == side || j + bars[n][1] == side) continue;
      PetscCall(add_bar(A, mine.dof, i, j, bars[n][0], bars[n][1],
                        (1 + 9 * step) * (1 + 0.01 * step * j)));
    }
    if (step == 3 && i == 1 && j == 1) PetscCall(add_bar(A, mine.dof, i, j, 2, 0, 1));
    if (wind != 0 && i > 0 && i + 1 < side) {
      const MatStencil at[3] = {{.i = i - 1, .j = j}, {.i = i, .j = j}, {.i = i + 1, .j = j}};
      const PetscScalar values[3] = {-wind, 1, j % 2 == 0 ? wind : 1};
      PetscCall(MatSetValuesStencil(A, 1, &at[1], 3, at, values, ADD_VALUES));
    }
    for (PetscInt c = 0; c < mine.dof && i == 0 && !floating; ++c) {
      const MatStencil held = {.i = i, .j = j, .c = c};
      PetscCall(MatSetValuesStencil(A, 1, &held, 1, &held, &spring, ADD_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

// Replaces K by [K Bᵀ; B 0], where B ties every eighth unknown to the next.
static PetscErrorCode constrain(const char* form, PC pc, Mat* K) {
  Mat blocks[4] = {*K, NULL, NULL, NULL};
  IS fields[2];
  PetscInt begin = 0;
  PetscInt end = 0;
  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(*K, &begin, &end));
  PetscCall(MatCreateAIJ(PETSC_COMM_WORLD, (end - begin) / 8, end - begin, PETSC_DETERMINE,
                         PETSC_DETERMINE, 2, NULL, 0, NULL, &blocks[2]));
  for (PetscInt i = begin; i < end; i += 8) {
    PetscCall(MatSetValue(blocks[2], i / 8, i, 1, INSERT_VALUES));
    PetscCall(MatSetValue(blocks[2], i / 8, i + 1, -1, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(blocks[2], MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(blocks[2], MAT_FINAL_ASSEMBLY));
  PetscCall(MatTranspose(blocks[2], MAT_INITIAL_MATRIX, &blocks[1]));
  PetscCall(MatCreateNest(PETSC_COMM_WORLD, 2, NULL, 2, NULL, blocks, K));
  PetscCall(MatNestGetISs(*K, fields, NULL));
  for (int k = 0; k < 2 && strcmp(form, "sets") == 0; ++k)
    PetscCall(PCFieldSplitSetIS(pc, NULL, fields[k]));
  if (strcmp(form, "nest") != 0) PetscCall(MatConvert(*K, MATAIJ, MAT_INPLACE_MATRIX, K));
  for (int k = 0; k < 3; ++k) PetscCall(MatDestroy(&blocks[k]));
  PetscFunctionReturn(0);
}

static PetscErrorCode give_hints(const char* hint, PetscBool floating, DM grid, KSP ksp, Mat A) {
  DMDALocalInfo mine;
  MatNullSpace modes = NULL;
  PetscScalar* xy = NULL;
  Vec coordinates = NULL;
  PC pc = NULL;
  PetscFunctionBeginUser;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(DMDAGetLocalInfo(grid, &mine));
  PetscCall(DMDASetUniformCoordinates(grid, 0, 1, 0, 1, 0, 0));
  PetscCall(DMGetCoordinates(grid, &coordinates));
  PetscCall(mine.dof == 1 ? MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &modes)
                          : MatNullSpaceCreateRigidBody(coordinates, &modes));
  if (floating) PetscCall(MatSetNullSpace(A, modes));
  if (strcmp(hint, "modes") == 0) PetscCall(MatSetNearNullSpace(A, modes));
  if (strcmp(hint, "dm") == 0) PetscCall(PCSetDM(pc, grid));
  PetscCall(VecGetArray(coordinates, &xy));
  if (strcmp(hint, "coordinates") == 0) PetscCall(PCSetCoordinates(pc, 2, mine.xm * mine.ym, xy));
  PetscCall(VecRestoreArray(coordinates, &xy));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscFunctionReturn(0);
}

static PetscErrorCode set_first_entry(Mat A, PetscScalar value) {
  PetscFunctionBeginUser;
  PetscCall(MatSetValue(A, 0, 0, value, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(0);
}

static PetscErrorCode solve(KSP ksp, Mat A) {
  Vec exact = NULL;
  Vec b = NULL;
  Vec x = NULL;
  MatNullSpace nullspace = NULL;
  PetscInt iterations = 0;
  PetscReal error = 0;
  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &exact, &b));
  PetscCall(VecDuplicate(exact, &x));
  PetscCall(VecSetRandom(exact, NULL));
  PetscCall(MatGetNullSpace(A, &nullspace));
  if (nullspace) PetscCall(MatNullSpaceRemove(nullspace, exact));
  PetscCall((transpose ? MatMultTranspose : MatMult)(A, exact, b));
  PetscCall((transpose ? KSPSolveTranspose : KSPSolve)(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations %d error %g\n", (int)iterations, error));
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(0);
}

// On one rank. Vertex v begins the edges 2v and 2v + 1; those that leave the square stay idle.
static PetscErrorCode set_up_edges(KSP ksp, Mat* A) {
  const PetscInt vertices = side * side;
  Mat G = NULL;
  PC pc = NULL;
  PetscReal* xyz = NULL;
  PetscFunctionBeginUser;
  PetscCall(MatDestroy(A));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2 * vertices, 2 * vertices, 7, NULL, A));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 2 * vertices, vertices, 2, NULL, &G));
  PetscCall(PetscMalloc1(2 * vertices, &xyz));
  for (PetscInt e = 0; e < 2 * vertices; ++e) {
    const PetscInt v = e / 2;
    const PetscInt at[2] = {v % side, v / side};
    const PetscInt ends[2] = {v, v + (e % 2 ? side : 1)};
    const PetscInt face[4] = {e, 2 * v + 3, 2 * (v + side), e + 1};
    const PetscScalar slope[2] = {-1, 1};
    xyz[e] = at[e % 2];
    PetscCall(MatSetValue(*A, e, e, 0.01, ADD_VALUES));
    if (at[e % 2] + 1 < side) PetscCall(MatSetValues(G, 1, &e, 2, ends, slope, INSERT_VALUES));
    for (int k = 0; k < 16 && e % 2 == 0 && at[0] + 1 < side && at[1] + 1 < side; ++k)
      PetscCall(MatSetValue(*A, face[k / 4], face[k % 4], k / 8 == k % 4 / 2 ? 1 : -1, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(G, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(G, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyBegin(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*A, MAT_FINAL_ASSEMBLY));
  PetscCall(KSPSetOperators(ksp, *A, *A));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCHYPRE));
  PetscCall(PCHYPRESetType(pc, "ams"));
  PetscCall(PCHYPRESetDiscreteGradient(pc, G));
  PetscCall(PCSetCoordinates(pc, 2, vertices, xyz));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(PetscFree(xyz));
  PetscCall(MatDestroy(&G));
  PetscFunctionReturn(0);
}

int main(int argc, char** argv) {
  PetscInt dof = 1;
  PetscInt steps = 1;
  PetscBool floating = PETSC_FALSE;
  PetscBool edges = PETSC_FALSE;
  char hint[16] = "";
  char saddle[16] = "";
  char spoil[16] = "";
  char method[16] = "";
  DM grid = NULL;
  Mat A = NULL;
  KSP ksp = NULL;
  PC pc = NULL;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dof", &dof, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &steps, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-floating", &floating, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-hint", hint, sizeof hint, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-saddle", saddle, sizeof saddle, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-spoil", spoil, sizeof spoil, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-method", method, sizeof method, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-side", &side, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-wind", &wind, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-transpose", &transpose, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-edges", &edges, NULL));
  PetscCall(DMDACreate2d(PETSC_COMM_WORLD, DM_BOUNDARY_NONE, DM_BOUNDARY_NONE, DMDA_STENCIL_BOX,
                         side, side, 1, PETSC_DECIDE, dof, 1, NULL, NULL, &grid));
  PetscCall(DMSetFromOptions(grid));
  PetscCall(DMSetUp(grid));
  PetscCall(DMCreateMatrix(grid, &A));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetTolerances(ksp, 1e-11, 0, 1e10, 200));
  PetscCall(KSPSetFromOptions(ksp));
  if (*method) PetscCall(KSPSetType(ksp, method));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(give_hints(hint, floating, grid, ksp, A));
  if (edges) PetscCall(set_up_edges(ksp, &A));
  if (edges) PetscCall(solve(ksp, A));
  for (PetscInt step = 0; step < steps && !edges; ++step) {
    PetscCall(assemble(grid, floating, step, A));
    if (*saddle) PetscCall(constrain(saddle, pc, &A));
    if (step == 0) PetscCall(KSPSetOperators(ksp, A, A));
    if (*spoil && step == 1) {
      PetscCall(set_first_entry(A, strtod(spoil, NULL)));
      PetscCall(solve(ksp, A));
    }
    PetscCall(solve(ksp, A));
  }
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
