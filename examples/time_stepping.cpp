// Heat flows along a plate in implicit time steps that keep growing. The matrix changes with each
// step, but its pattern does not, so the solver keeps or updates its AMG where it can.

#include <cstdio>
#include <vector>

#include <sparloom/api_mpi.hpp>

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
  const sl::bra<double> A(team, step_matrix(team, side, dt), {.refillable = true});
  sl::solver<double> solver(A, {.history = 4});
  std::vector<double> temperature = A.make_vector(1.0);

  for (int step = 1; step <= 8; ++step) {
    const std::vector<double> before = temperature;
    // The solver starts from what `temperature` holds, and from its earlier solutions.
    const sl::solve_report report = solver.solve(before, temperature);
    if (!report.succeeded()) return 1;
    if (team.rank() == 0) {
      std::printf("step %d, dt %5.1f: %d iterations%s\n", step, dt, report.iterations,
                  report.reuse == sl::reuse::built ? ", after a setup" : "");
    }

    dt *= 1.5;
    A.refill(step_matrix(team, side, dt).values);
    solver.update(A);
  }
  return 0;
}
