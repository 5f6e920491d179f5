// A clamped elastic cube sags under its own weight. The coordinates of the nodes tell AMG about the
// rotations, which cost no energy and which it cannot see in the matrix.

#include <cstdio>
#include <vector>

#include <sparloom/mpi.hpp>

namespace sl = sparloom;

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  // A node's three displacements are consecutive rows, and its x, y and z one row of `nodes`.
  const sl::bra<double> A(team, sl::gallery(team, "elasticity:16"));
  const sl::dense_rows<double> nodes{3, sl::gallery_coordinates(team, "elasticity:16")};
  std::vector<double> weight = A.make_vector(0.0);
  for (std::size_t z = 2; z < weight.size(); z += 3) weight[z] = -1;

  for (const sl::amg<double>& M : {sl::amg(A), sl::amg(A, {.coordinates = nodes})}) {
    std::vector<double> displacement = A.make_vector(0.0);
    const auto result = sl::cg(A, weight, displacement, M);
    if (!result.converged()) return 1;
    if (team.rank() == 0)
      std::printf("%d modes: %d iterations\n", M.report().modes, result.iterations);
  }
  return 0;
}
