// Solves −u'' = 2 with u(0) = u(1) = 0 by central differences, which give x (1 − x) exactly.
//
//   mpicc poisson.c $(pkg-config --cflags --libs sparloom-c) && mpirun -n 2 ./a.out

#include <mpi.h>
#include <sparloom/sparloom.h>
#include <stdio.h>

enum { rows = 1000 };  // of each rank

int main(int argc, char** argv) {
  int provided = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  const double h = 1.0 / (rows * ranks + 1);
  int32_t offsets[rows + 1] = {0};
  int32_t columns[3 * rows];
  double values[3 * rows];
  double b[rows];
  double x[rows] = {0};
  int entries = 0;
  for (int i = 0; i < rows; ++i) {
    const int row = rank * rows + i;
    for (int column = row - 1; column <= row + 1; ++column) {
      if (column < 0 || column == rows * ranks) continue;
      columns[entries] = column;
      values[entries++] = column == row ? 2 : -1;
    }
    offsets[i + 1] = entries;
    b[i] = 2 * h * h;
  }

  sparloom_team* team = NULL;
  sparloom_matrix* A = NULL;
  sparloom_solver* solver = NULL;
  sparloom_result result;
  if (sparloom_team_create_mpi(MPI_COMM_WORLD, 0, &team) ||
      sparloom_matrix_create_d32(team, rows, entries, offsets, columns, values, 0, &A) ||
      sparloom_solver_create(team, A, "rtol=1e-7", &solver) ||
      sparloom_solve_d(team, solver, NULL, rows, 1, b, x, &result)) {
    fprintf(stderr, "%s\n", sparloom_message());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  sparloom_solver_destroy(&solver);
  sparloom_matrix_destroy(&A);
  sparloom_team_destroy(&team);

  if (rank == 0)
    printf("u(%.4f) = %.4f after %d iterations\n", rows * h, x[rows - 1], result.iterations);
  return MPI_Finalize();
}
