// From a finite-element assembly to a parallel solve. docs/tutorial.md walks through it.
//
// It solves −Δu = 2π² sin πx sin πy on the unit square, with u = 0 on the edge, by linear
// triangles. The solution is sin πx sin πy.

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <numbers>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

namespace {

constexpr sl::global_index cells = 64;  // along each side
constexpr sl::global_index unknowns = (cells - 1) * (cells - 1);
constexpr double pi = std::numbers::pi;

struct node {
  double x;
  double y;
  sl::global_index unknown;  // negative on the edge
};
using triangle = std::array<node, 3>;

node node_at(sl::global_index i, sl::global_index j) {
  const bool inside = 0 < i && i < cells && 0 < j && j < cells;
  return {1.0 * i / cells, 1.0 * j / cells, inside ? (j - 1) * (cells - 1) + i - 1 : -1};
}

double exact(const node& at) { return std::sin(pi * at.x) * std::sin(pi * at.y); }

/// A strip of the mesh for each rank, as a mesh partitioner would give it.
std::vector<triangle> my_triangles(const sl::mpi::team& team) {
  const auto strips = sl::ownership::even(cells, team.size());
  std::vector<triangle> mine;
  for (auto j = strips.begin(team.rank()); j < strips.end(team.rank()); ++j) {
    for (sl::global_index i = 0; i < cells; ++i) {
      mine.push_back({node_at(i, j), node_at(i + 1, j), node_at(i + 1, j + 1)});
      mine.push_back({node_at(i, j), node_at(i + 1, j + 1), node_at(i, j + 1)});
    }
  }
  return mine;
}

struct contributions {
  std::vector<sl::triplet<double>> stiffness;
  std::vector<sl::vector_entry<double>> load;
};

void add_element(const triangle& t, contributions& to) {
  const auto side_opposite = [&](int k) {
    return std::array{t[(k + 2) % 3].x - t[(k + 1) % 3].x, t[(k + 2) % 3].y - t[(k + 1) % 3].y};
  };
  const std::array e{side_opposite(0), side_opposite(1), side_opposite(2)};
  const double area = (e[0][0] * e[1][1] - e[0][1] * e[1][0]) / 2;
  for (int p = 0; p < 3; ++p) {
    if (t[p].unknown < 0) continue;
    to.load.push_back({t[p].unknown, 2 * pi * pi * exact(t[p]) * area / 3});
    for (int q = 0; q < 3; ++q) {
      const double value = (e[p][0] * e[q][0] + e[p][1] * e[q][1]) / (4 * area);
      if (t[q].unknown >= 0) to.stiffness.push_back({t[p].unknown, t[q].unknown, value});
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  contributions mine;
  for (const triangle& t : my_triangles(team)) add_element(t, mine);

  const auto owners = sl::ownership::even(unknowns, team.size());
  const sl::bra<double> A(team, sl::assemble(team, owners, unknowns, mine.stiffness));
  const std::vector<double> b = sl::assemble_vector(team, owners, mine.load);

  std::vector<double> u = A.make_vector(0.0);
  const sl::solve_report result = sl::solve(A, b, u, {.rtol = 1e-10});
  if (!result.succeeded()) {
    if (team.rank() == 0) std::cerr << result.explanation << ". " << result.advice() << '\n';
    return 1;
  }

  double error = 0;
  for (sl::global_index k = owners.begin(team.rank()); const double value : u) {
    const node at = node_at(k % (cells - 1) + 1, k / (cells - 1) + 1);
    error = std::max(error, std::abs(value - exact(at)));
    ++k;
  }
  team.reduce({&error, 1}, sl::reduction::max);
  if (team.rank() == 0) std::cout << result.iterations << " iterations, error " << error << '\n';

  // On this mesh the error at the centre is π²h²/12, up to terms in h⁴.
  return std::abs(error * cells * cells * 12 / (pi * pi) - 1) < 0.01 ? 0 : 1;
}
