// Heat flows along a plate in implicit time steps that keep growing. The matrix changes with each
// step, but its pattern does not, so one AMG setup serves them all.

#include <cstdio>
#include <vector>

#include <sparloom/mpi.hpp>

namespace sl = sparloom;

/// This rank's rows of I + dt L, where L is the Laplacian on a square grid with cold edges.
sl::csr_rows<double> step_matrix(const sl::mpi::team& team, sl::global_index side, double dt) {
  const auto owners = sl::ownership::even(side * side, team.size());
  sl::csr_rows<double> rows{.cols = side * side};
  const auto add = [&](sl::global_index column, double value) {
    rows.columns.push_back(column);
    rows.values.push_back(value);
  };
  for (auto i = owners.begin(team.rank()); i < owners.end(team.rank()); ++i) {
    add(i, 1 + 4 * dt);
    if (i % side > 0) add(i - 1, -dt);
    if (i % side < side - 1) add(i + 1, -dt);
    if (i / side > 0) add(i - side, -dt);
    if (i / side < side - 1) add(i + side, -dt);
    rows.offsets.push_back(std::ssize(rows.values));
  }
  return rows;
}

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};
  constexpr sl::global_index side = 200;

  double dt = 10;
  sl::bra<double> A(team, step_matrix(team, side, dt));
  sl::amg M(A);
  std::vector<double> temperature = A.make_vector(1.0);

  for (int step = 1; step <= 8; ++step) {
    const std::vector<double> before = temperature;
    // The solver starts from what `temperature` holds: the last step's solution.
    const auto result = sl::cg(A, before, temperature, M, {.rtol = 1e-8});
    if (!result.converged()) return 1;
    if (team.rank() == 0)
      std::printf("step %d, dt %5.1f: %d iterations\n", step, dt, result.iterations);

    dt *= 1.5;
    A = sl::bra<double>(team, step_matrix(team, side, dt));
    M.update(A);  // keeps the interpolation, and recomputes the coarse matrices
  }
  return 0;
}
