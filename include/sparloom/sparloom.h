#ifndef SPARLOOM_SPARLOOM_H
#define SPARLOOM_SPARLOOM_H

// sparloom from C99, in libsparloom_c. See docs/c.md.
//
// A function whose first parameter is a team is collective over it. A bad argument on one rank,
// such as a null matrix or a wrong size, is then SPARLOOM_ERROR on all, with the same message, and
// every handle stays usable. Only a null team cannot be told to the others. No function keeps a
// pointer to the caller's arrays or text, and an array of no entries may be null.

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C
#include <stdint.h>

#ifdef __cplusplus
#include <complex>
typedef std::complex<double> sparloom_complex;
extern "C" {
#else
typedef double _Complex sparloom_complex;
#endif

/// What every function returns.
enum {
  SPARLOOM_OK = 0,
  SPARLOOM_NOT_CONVERGED = 1,  ///< x is the best iterate, and the message has the diagnosis
  SPARLOOM_ERROR = 2
};

/// The flags of a matrix, to be joined with |.
enum {
  SPARLOOM_ONE_BASED = 1,  ///< the offsets and the columns count from 1
  SPARLOOM_REFILLABLE = 2  ///< its values may be replaced
};

typedef struct sparloom_team sparloom_team;  ///< ranks, and the threads of each
typedef struct sparloom_matrix sparloom_matrix;
typedef struct sparloom_solver sparloom_solver;

/// Of one right-hand side. It is the same on every rank.
typedef struct sparloom_result {
  int converged;
  int iterations;
  double relative_residual;  ///< ‖b − A x‖ / ‖b‖, computed afresh
  /// Of x, relative and in the 2-norm; the largest over the fields. Infinity if there is none.
  double error_estimate;
} sparloom_result;
// NOLINTEND(modernize-*, readability-identifier-naming)

/// Why this thread's latest call did not return SPARLOOM_OK, or else "". Local. The text lasts
/// until the thread's next call.
const char* sparloom_message(void);  // NOLINT(modernize-redundant-void-arg): this is C

/// This process alone, without MPI. With 0 threads it takes OMP_NUM_THREADS, or else its cores.
/// Local. Like the other constructors, it leaves a null handle if it fails.
int sparloom_team_create(int threads, sparloom_team** team);

#ifdef MPI_VERSION
/// The ranks of `comm`; include mpi.h first. MPI must be running. Collective over `comm`.
int sparloom_team_create_mpi(MPI_Comm comm, int threads, sparloom_team** team);
#endif

/// The same for Fortran's handle of a communicator.
int sparloom_team_create_fortran(int comm, int threads, sparloom_team** team);

/// A square matrix from each rank's `rows` in CSR form. Rank 0 has the first rows, rank 1 the next,
/// and so on. There are `rows + 1` offsets, and `entries` values with global columns. The suffix is
/// d for real or z for complex values, and the bits of an index.
int sparloom_matrix_create_d32(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int32_t* offsets, const int32_t* columns, const double* values,
                               int flags, sparloom_matrix** matrix);
int sparloom_matrix_create_d64(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int64_t* offsets, const int64_t* columns, const double* values,
                               int flags, sparloom_matrix** matrix);
int sparloom_matrix_create_z32(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int32_t* offsets, const int32_t* columns,
                               const sparloom_complex* values, int flags, sparloom_matrix** matrix);
int sparloom_matrix_create_z64(const sparloom_team* team, int64_t rows, int64_t entries,
                               const int64_t* offsets, const int64_t* columns,
                               const sparloom_complex* values, int flags, sparloom_matrix** matrix);

/// New values for a SPARLOOM_REFILLABLE matrix, in the order of the first. Its solvers follow in
/// their next solve.
int sparloom_matrix_refill_d(const sparloom_team* team, sparloom_matrix* matrix, int64_t entries,
                             const double* values);
int sparloom_matrix_refill_z(const sparloom_team* team, sparloom_matrix* matrix, int64_t entries,
                             const sparloom_complex* values);

/// For elasticity: the 2 or 3 coordinates of each of this rank's nodes, node after node. Like the
/// other hints, it serves the solvers that are created later.
int sparloom_matrix_set_coordinates(const sparloom_team* team, sparloom_matrix* matrix,
                                    int64_t nodes, int dimensions, const double* coordinates);

/// `count` vectors that the matrix nearly annihilates, one after another.
int sparloom_matrix_set_near_nullspace(const sparloom_team* team, sparloom_matrix* matrix,
                                       int64_t rows, int count, const double* vectors);

/// Each row's field or component, from 0.
int sparloom_matrix_set_fields(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                               const int* fields);

/// Each row's node, from 0: a node of the coordinates, counted over all ranks.
int sparloom_matrix_set_nodes(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                              const int64_t* nodes);

/// `count` vectors that both the matrix and its adjoint annihilate, one after another.
int sparloom_matrix_set_nullspace(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                                  int count, const double* vectors);

/// For edge elements: this rank's `rows` of the discrete gradient, whose `cols` are the vertices.
/// The coordinates are then theirs. The arrays are those of a matrix, and `flags` may be
/// SPARLOOM_ONE_BASED.
int sparloom_matrix_set_gradient(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                                 int64_t cols, int64_t entries, const int64_t* offsets,
                                 const int64_t* columns, const double* values, int flags);

/// For a saddle point, likewise: this rank's rows of a matrix that is like the Schur complement,
/// such as the pressure mass matrix, in the numbering of the last field alone.
int sparloom_matrix_set_schur(const sparloom_team* team, sparloom_matrix* matrix, int64_t rows,
                              int64_t cols, int64_t entries, const int64_t* offsets,
                              const int64_t* columns, const double* values, int flags);

/// A solver that chooses its method, and keeps its preconditioner. `options` is null, or
/// `key=value` words such as "rtol=1e-10 preconditioner=ilu".
int sparloom_solver_create(const sparloom_team* team, const sparloom_matrix* matrix,
                           const char* options, sparloom_solver** solver);

/// Solves A x = b for `count` right-hand sides, starting from `x`. Each has this rank's `rows`
/// entries, and they lie one after another. `options` is null, or sets `rtol`, `atol`,
/// `max_iterations`, `restart` or `fixed_steps` for this call; "trans=T" or "trans=H" solves with
/// the transpose or the adjoint. `results` is null, or has room for `count`.
int sparloom_solve_d(const sparloom_team* team, sparloom_solver* solver, const char* options,
                     int64_t rows, int count, const double* b, double* x, sparloom_result* results);
int sparloom_solve_z(const sparloom_team* team, sparloom_solver* solver, const char* options,
                     int64_t rows, int count, const sparloom_complex* b, sparloom_complex* x,
                     sparloom_result* results);

/// These free a handle and make it null, or do nothing if it is null. They are local, and may come
/// in any order, even after MPI_Finalize.
int sparloom_team_destroy(sparloom_team** team);
int sparloom_matrix_destroy(sparloom_matrix** matrix);
int sparloom_solver_destroy(sparloom_solver** solver);

#ifdef __cplusplus
}
#endif

#endif
