// One Newton step of water displacing oil, with a pressure and a saturation in each cell. The
// pressure is elliptic and needs multigrid, which CPR adds to an incomplete factorisation.

#include <cstdio>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

namespace {

constexpr sl::global_index n = 64;  // cells along each side
constexpr sl::global_index unknowns = 2 * n * n;

/// The balance of water in an even row, and of oil in an odd one. The right edge produces.
void add_balance(sl::global_index row, std::vector<sl::triplet<double>>& to) {
  const sl::global_index cell = row / 2;
  const double water = 0.9 - 0.8 * static_cast<double>(cell % n) / n;
  const double mobility = row % 2 == 0 ? water : 1 - water;
  const double storage = row % 2 == 0 ? 1 : -1;
  const auto flow_to = [&](sl::global_index other) {
    to.insert(to.end(), {{row, 2 * cell, mobility}, {row, 2 * other, -mobility}});
  };
  to.push_back({row, 2 * cell + 1, 1.5 * storage});
  if (cell % n > 0) to.push_back({row, 2 * cell - 1, -0.5 * storage});
  if (cell % n > 0) flow_to(cell - 1);
  if (cell % n < n - 1) flow_to(cell + 1);
  if (cell % n == n - 1) to.push_back({row, 2 * cell, mobility});
  if (cell >= n) flow_to(cell - n);
  if (cell < n * n - n) flow_to(cell + n);
}

}  // namespace

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  std::vector<sl::triplet<double>> entries;
  for (sl::global_index row = team.rank(); row < unknowns; row += team.size()) {
    add_balance(row, entries);
  }
  const sl::bra<double> A(team, sl::assemble(team, unknowns, unknowns, entries));
  std::vector<double> injection = A.make_vector(0.0);
  if (team.rank() == 0) injection[0] = 1;

  const sl::any_operator<double> M = sl::pc::cpr<double>{.block_size = 2, .pressure = 0}.build(A);
  std::vector<double> x = A.make_vector(0.0);
  const auto result = sl::gmres(A, injection, x, M);
  if (team.rank() == 0) std::printf("%d iterations\n", result.iterations);
  return result.converged() ? 0 : 1;
}
