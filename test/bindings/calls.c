// Calls every function of sparloom.h, rightly and wrongly, on a band matrix whose solution is
// known.

#include <complex.h>
#include <fenv.h>
#include <math.h>
#include <mpi.h>
#include <sparloom/sparloom.h>
#include <stdio.h>
#include <string.h>

#define CHECK(fact) check(fact, __LINE__)
#define OK(call) CHECK((call) == SPARLOOM_OK && *sparloom_message() == '\0')
#define REFUSED(call, words) CHECK((call) == SPARLOOM_ERROR && strstr(sparloom_message(), words))

enum { rows = 300, most = 3 * rows };  // of each rank

static int rank;
static int ranks;
static int last;  // whether this rank makes the mistakes
static int entries;
static int32_t offsets32[rows + 1];
static int32_t columns32[most];
static int64_t offsets64[rows + 1];
static int64_t columns64[most];
static double values[most];
static double b[2 * rows];
static double x[2 * rows];
static sparloom_complex values_z[most];
static sparloom_complex b_z[rows];
static sparloom_complex x_z[rows];

static void check(int fact, int line) {
  if (fact) return;
  fprintf(stderr, "line %d fails on rank %d: %s\n", line, rank, sparloom_message());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

static double exact(int row, int column) { return 1 + row % (5 + column); }

// The real matrix is tridiag(−1, diagonal, −1), and the complex one adds i to its diagonal.
static void fill(double diagonal, int base) {
  entries = 0;
  offsets64[0] = offsets32[0] = base;
  for (int i = 0; i < rows; ++i) {
    const int row = rank * rows + i;
    x_z[i] = b_z[i] = x[i] = x[rows + i] = b[i] = b[rows + i] = 0;
    for (int j = row + 1; j >= row - 1; --j) {
      if (j < 0 || j == rows * ranks) continue;
      columns64[entries] = columns32[entries] = j + base;
      values[entries] = j == row ? diagonal : -1;
      values_z[entries] = j == row ? diagonal + I : -1;
      b[i] += values[entries] * exact(j, 0);
      b[rows + i] += values[entries] * exact(j, 1);
      b_z[i] += values_z[entries++] * exact(j, 0) * I;
    }
    offsets64[i + 1] = offsets32[i + 1] = entries + base;
  }
}

static void check_solves(const sparloom_team* team, sparloom_solver* solver, int is_complex) {
  sparloom_result results[2] = {{0, 0, 1, NAN}, {0, 0, 1, NAN}};
  OK(is_complex ? sparloom_solve_z(team, solver, NULL, rows, 1, b_z, x_z, results)
                : sparloom_solve_d(team, solver, NULL, rows, 2, b, x, results));
  for (int k = 0; k < (is_complex ? 1 : 2); ++k) {
    CHECK(results[k].converged && results[k].iterations > 0);
    CHECK(results[k].relative_residual <= 1e-11);
    double squares[2] = {0, 0};  // of the error and of the solution
    for (int i = 0; i < rows; ++i) {
      const double right = exact(rank * rows + i, k);
      const double error = cabs((is_complex ? x_z[i] / I : x[k * rows + i]) - right);
      CHECK(error < 1e-8);
      squares[0] += error * error;
      squares[1] += right * right;
    }
    MPI_Allreduce(MPI_IN_PLACE, squares, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    const double truth = sqrt(squares[0] / squares[1]);
    const double estimate = results[k].error_estimate;
    CHECK(isfinite(estimate));
    CHECK(estimate < 1e-12 || (estimate < 100 * truth && truth < 100 * estimate));
  }
}

static void test_every_kind_of_matrix(const sparloom_team* team, int kind, int base) {
  const int flags = (base ? SPARLOOM_ONE_BASED : 0) | SPARLOOM_REFILLABLE;
  const int is_complex = kind >= 2;
  sparloom_matrix* A = NULL;
  sparloom_solver* solver = NULL;
  fill(2.5, base);
  if (kind == 0)
    OK(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, flags, &A));
  if (kind == 1)
    OK(sparloom_matrix_create_d64(team, rows, entries, offsets64, columns64, values, flags, &A));
  if (kind == 2)
    OK(sparloom_matrix_create_z32(team, rows, entries, offsets32, columns32, values_z, flags, &A));
  if (kind == 3)
    OK(sparloom_matrix_create_z64(team, rows, entries, offsets64, columns64, values_z, flags, &A));
  OK(sparloom_solver_create(team, A, "rtol=1e-11", &solver));
  check_solves(team, solver, is_complex);
  fill(4, base);
  OK(is_complex ? sparloom_matrix_refill_z(team, A, entries, values_z)
                : sparloom_matrix_refill_d(team, A, entries, values));
  OK(sparloom_matrix_destroy(&A));
  check_solves(team, solver, is_complex);
  OK(sparloom_solver_destroy(&solver));
  CHECK(A == NULL && solver == NULL);
}

static void test_bad_matrices(const sparloom_team* team) {
  sparloom_matrix* A = NULL;
  fill(2.5, 0);
  REFUSED(sparloom_matrix_create_d32(NULL, rows, entries, offsets32, columns32, values, 0, &A),
          "the team is null");
  REFUSED(sparloom_matrix_create_d32(team, last ? -1 : rows, entries, offsets32, columns32, values,
                                     0, &A),
          "rows is -1");
  REFUSED(
      sparloom_matrix_create_d32(team, rows, entries - last, offsets32, columns32, values, 0, &A),
      "offsets");
  REFUSED(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32,
                                     last ? NULL : values, 0, &A),
          "values is null");
  REFUSED(
      sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, 4 * last, &A),
      "a flag is unknown");
  REFUSED(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, 0,
                                     last ? NULL : &A),
          "the place for the new handle");
  CHECK(A == NULL);
}

static void test_mistakes_on_one_rank(const sparloom_team* team, const sparloom_team* other) {
  sparloom_matrix* A = NULL;
  sparloom_solver* solver = NULL;
  sparloom_result result = {1, 0, 0, 0};
  fill(2.5, 0);
  OK(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, 0, &A));
  REFUSED(sparloom_matrix_refill_d(team, A, entries, values), "refillable");
  REFUSED(sparloom_matrix_refill_z(team, A, entries, values_z), "the matrix is real");
  REFUSED(sparloom_solver_create(team, last ? NULL : A, NULL, &solver),
          "the matrix is null on rank");
  REFUSED(sparloom_solver_create(other, A, NULL, &solver), "belongs to another team");
  REFUSED(sparloom_solver_create(team, A, last ? "solvr=cg" : "", &solver),
          "did you mean 'solver'?");
  OK(sparloom_solver_create(team, A, "rtol=1e-11 solver=gmres pc.type=jacobi", &solver));
  REFUSED(sparloom_solve_d(team, last ? NULL : solver, NULL, rows, 1, b, x, NULL),
          "the solver is null");
  REFUSED(sparloom_solve_d(team, solver, NULL, rows + last, 1, b, x, NULL),
          "rows is 301, but the matrix has 300");
  REFUSED(sparloom_solve_d(team, solver, NULL, rows, 1, b, last ? NULL : x, NULL), "x is null");
  REFUSED(sparloom_solve_d(team, solver, "solver=cg", rows, 1, b, x, NULL), "unknown option");
  if (ranks > 1)
    REFUSED(sparloom_solve_d(team, solver, NULL, rows, 1 + last, b, x, NULL), "disagree");
  CHECK(sparloom_solve_d(team, solver, "max_iterations=2", rows, 1, b, x, &result) ==
        SPARLOOM_NOT_CONVERGED);
  CHECK(!result.converged && result.iterations == 2 && result.relative_residual < 1);
  CHECK(strstr(sparloom_message(), "iteration_limit") &&
        strstr(sparloom_message(), "max_iterations"));
  check_solves(team, solver, 0);
  OK(sparloom_solver_destroy(&solver));
  OK(sparloom_matrix_destroy(&A));
}

// Each hint is seen to arrive by what the setup then says of it.
static void test_hints(const sparloom_team* team) {
  sparloom_matrix* A = NULL;
  sparloom_solver* solver = NULL;
  int fields[rows];
  fill(2.5, 0);
  for (int i = 0; i < rows; ++i) fields[i] = i < rows / 2;
  OK(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, 0, &A));
  REFUSED(sparloom_matrix_set_fields(team, A, rows - last, fields), "rows is 299");
  REFUSED(sparloom_matrix_set_coordinates(team, A, rows / 2, 2 + 2 * last, b), "dimensions");
  OK(sparloom_solver_create(team, A, "preconditioner=field_split", &solver));
  REFUSED(sparloom_solve_d(team, solver, NULL, rows, 1, b, x, NULL), "each row's field");
  OK(sparloom_solver_destroy(&solver));
  OK(sparloom_matrix_set_fields(team, A, rows, fields));
  OK(sparloom_solver_create(team, A, "preconditioner=field_split rtol=1e-11", &solver));
  check_solves(team, solver, 0);
  OK(sparloom_solver_destroy(&solver));

  // With a Schur approximation of the wrong size, and then with the identity.
  const int64_t half = rows / 2;
  for (int k = 0; k <= half; ++k) columns64[k] = rank * half + (offsets64[k] = k);
  for (int k = 0; k < half; ++k) x[k] = 1;
  for (int64_t wrong = 1; wrong >= 0; --wrong) {
    OK(sparloom_matrix_set_schur(team, A, half, half * ranks + wrong, half, offsets64, columns64, x,
                                 0));
    OK(sparloom_solver_create(team, A, "preconditioner=field_split rtol=1e-11", &solver));
    if (wrong) REFUSED(sparloom_solve_d(team, solver, NULL, rows, 1, b, x, NULL), "Schur");
    if (!wrong) fill(2.5, 0);
    if (!wrong) check_solves(team, solver, 0);
    OK(sparloom_solver_destroy(&solver));
  }

  for (int modes = 0; modes < 2; ++modes) {
    double vectors[rows] = {NAN};
    OK(sparloom_matrix_destroy(&A));
    OK(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, 0, &A));
    OK(modes ? sparloom_matrix_set_near_nullspace(team, A, rows, 1, vectors)
             : sparloom_matrix_set_coordinates(team, A, rows / 2, 2, vectors));
    OK(sparloom_solver_create(team, A, "preconditioner=amg", &solver));
    REFUSED(sparloom_solve_d(team, solver, NULL, rows, 1, b, x, NULL),
            modes ? "nullspace" : "coordinates");
    OK(sparloom_solver_destroy(&solver));
  }
  OK(sparloom_matrix_destroy(&A));
}

// The setup tries Gauss-Seidel on tridiag(−1000, 1, 1000), which overflows.
static void test_the_floating_point_state_is_kept(const sparloom_team* team) {
  sparloom_matrix* A = NULL;
  sparloom_solver* solver = NULL;
  fill(1, 0);
  for (int i = 0; i < rows; ++i) {
    for (int k = offsets32[i]; k < offsets32[i + 1]; ++k)
      values[k] = columns32[k] == i ? 1 : 1000 * (columns32[k] - i);
  }
  OK(sparloom_matrix_create_d32(team, rows, entries, offsets32, columns32, values, 0, &A));
  OK(sparloom_solver_create(team, A, "preconditioner=amg max_iterations=1", &solver));
  feclearexcept(FE_ALL_EXCEPT);
  CHECK(sparloom_solve_d(team, solver, NULL, rows, 1, b, x, NULL) != SPARLOOM_ERROR);
  CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
  OK(sparloom_solver_destroy(&solver));
  OK(sparloom_matrix_destroy(&A));
}

int main(int argc, char** argv) {
  sparloom_team* team = NULL;
  sparloom_team* alone = NULL;
  int provided = 0;
  const int too_soon = sparloom_team_create_fortran(0, 1, &team);
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  last = rank == ranks - 1;
  REFUSED(too_soon, "needs MPI to be running");
  REFUSED(sparloom_team_create_mpi(MPI_COMM_WORLD, 1, last ? NULL : &team), "the place for");
  REFUSED(sparloom_team_create(-1, &alone), "threads");
  OK(sparloom_team_create_mpi(MPI_COMM_WORLD, 1, &team));
  OK(sparloom_team_create(2, &alone));

  for (int k = 0; k < 8; ++k) test_every_kind_of_matrix(team, k / 2, k % 2);
  if (ranks == 1) test_every_kind_of_matrix(alone, 0, 0);
  if (ranks == 1) test_the_floating_point_state_is_kept(alone);
  test_bad_matrices(team);
  test_mistakes_on_one_rank(team, alone);
  test_hints(team);

  MPI_Finalize();
  if (sparloom_team_destroy(&team) || sparloom_team_destroy(&alone)) return 1;
  puts("passed");
  return 0;
}
