// Eddy currents in a square whose right half does not conduct: curl curl E + σ E = f, with one
// unknown on each edge. The matrix is singular there, and AMS needs only the mesh.

#include <array>
#include <cstdio>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

namespace {

constexpr sl::global_index n = 64;  // vertices along each side
constexpr sl::global_index edges = 2 * n * (n - 1);

/// The edge from vertex (i, j) to the right, or upwards.
sl::global_index right(sl::global_index i, sl::global_index j) { return j * (2 * n - 1) + i; }
sl::global_index up(sl::global_index i, sl::global_index j) { return right(i, j) + n - 1; }

struct mesh_part {
  std::vector<sl::triplet<double>> matrix;
  std::vector<sl::triplet<double>> gradient;
  sl::dense_rows<double> coordinates{2};

  void add_vertex(sl::global_index v) {
    const sl::global_index i = v % n;
    const sl::global_index j = v / n;
    coordinates.values.push_back(static_cast<double>(i));
    coordinates.values.push_back(static_cast<double>(j));
    if (i + 1 < n) gradient.insert(gradient.end(), {{right(i, j), v, -1}, {right(i, j), v + 1, 1}});
    if (j + 1 < n) gradient.insert(gradient.end(), {{up(i, j), v, -1}, {up(i, j), v + n, 1}});
    if (i + 1 == n || j + 1 == n) return;
    const std::array cell{right(i, j), up(i + 1, j), right(i, j + 1), up(i, j)};
    const std::array curl{1.0, 1.0, -1.0, -1.0};
    for (int k = 0; k < 4; ++k) {
      if (i < n / 2) matrix.push_back({cell[k], cell[k], 0.01});
      for (int l = 0; l < 4; ++l) matrix.push_back({cell[k], cell[l], curl[k] * curl[l]});
    }
  }
};

}  // namespace

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  mesh_part mine;
  const auto vertices = sl::ownership::even(n * n, team.size());
  for (auto v = vertices.begin(team.rank()); v < vertices.end(team.rank()); ++v) mine.add_vertex(v);
  const sl::bra<double> A(team, sl::assemble(team, edges, edges, mine.matrix));
  const sl::any_operator<double> M =
      sl::pc::ams<double>{}.build(A, {.coordinates = mine.coordinates,
                                      .gradient = sl::assemble(team, edges, n * n, mine.gradient)});

  std::vector<double> current = A.make_vector(0.0);
  if (team.rank() == 0) current[0] = 1;  // on an edge of the conductor
  std::vector<double> field = A.make_vector(0.0);
  const auto result = sl::cg(A, current, field, M);
  if (team.rank() == 0) std::printf("%d iterations\n", result.iterations);
  return result.converged() ? 0 : 1;
}
