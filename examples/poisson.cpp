// Solves a Poisson problem with CG and AMG. `./run demo` runs it, and so compiles only those parts
// of libsparloom.

#include <cstdio>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  const char* problem = argc > 1 ? argv[1] : "poisson7:64";   // see docs/files.md
  const sl::bra<double> A(team, sl::gallery(team, problem));  // or your own CSR arrays
  const std::vector<double> b = A.make_vector(1.0);
  std::vector<double> x = A.make_vector(0.0);

  const double start = MPI_Wtime();
  const sl::amg<double> M(A);
  const sl::solve_result result = sl::cg(A, b, x, M, {.rtol = 1e-8});
  const double seconds = MPI_Wtime() - start;

  if (team.rank() == 0) {
    std::printf("%s: %lld unknowns on %d ranks\n", problem, static_cast<long long>(A.rows()),
                team.size());
    std::printf("AMG: %zu levels, operator complexity %.2f\n", M.report().levels.size(),
                M.report().operator_complexity);
    std::printf("CG %s after %d iterations: relative residual %.1e, %.2f s with the setup\n",
                result.converged() ? "converged" : "stopped", result.iterations,
                result.relative_residual, seconds);
  }
  return result.converged() ? 0 : 1;
}
