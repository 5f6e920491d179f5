// Stokes flow in a box whose lid slides, on a staggered grid. The field split finds the pressures
// by their zero diagonal, and needs no word about their free constant.

#include <cstdio>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

namespace {

constexpr sl::global_index n = 64;  // cells along each side
constexpr sl::global_index faces = n * (n - 1);
constexpr sl::global_index unknowns = 2 * faces + n * n;

/// Velocity component c, on the face after cell i in its own direction and in row j across it.
sl::global_index velocity(int c, sl::global_index i, sl::global_index j) {
  return c * faces + j * (n - 1) + i;
}

sl::global_index pressure(int c, sl::global_index i, sl::global_index j) {
  return 2 * faces + (c == 0 ? j * n + i : i * n + j);
}

void add_face(int c, sl::global_index i, sl::global_index j, std::vector<sl::triplet<double>>& to) {
  const sl::global_index row = velocity(c, i, j);
  to.push_back({row, row, j == 0 || j == n - 1 ? 5.0 : 4.0});
  for (const int step : {-1, 1}) {
    if (i + step >= 0 && i + step < n - 1) to.push_back({row, velocity(c, i + step, j), -1});
    if (j + step >= 0 && j + step < n) to.push_back({row, velocity(c, i, j + step), -1});
    const sl::global_index cell = pressure(c, step < 0 ? i : i + 1, j);
    to.insert(to.end(), {{row, cell, 1.0 * step}, {cell, row, 1.0 * step}});
  }
}

}  // namespace

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  std::vector<sl::triplet<double>> entries;
  for (sl::global_index face = team.rank(); face < faces; face += team.size()) {
    for (const int c : {0, 1}) add_face(c, face % (n - 1), face / (n - 1), entries);
  }
  const sl::bra<double> A(team, sl::assemble(team, unknowns, unknowns, entries));
  std::vector<double> lid = A.make_vector(0.0);
  for (sl::local_index i = 0; i < A.local_rows(); ++i) {
    const sl::global_index row = A.row_owners().begin(team.rank()) + i;
    if (row >= velocity(0, 0, n - 1) && row < faces) lid[i] = 2;
  }

  const sl::any_operator<double> M = sl::pc::field_split<double>{}.build(A);
  std::vector<double> x = A.make_vector(0.0);
  const auto result = sl::gmres(A, lid, x, M, {.restart = 100});
  if (team.rank() == 0) std::printf("%d iterations\n", result.iterations);
  return result.converged() ? 0 : 1;
}
