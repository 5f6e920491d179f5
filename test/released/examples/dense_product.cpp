// C = A B by SUMMA, in place on arrays in ScaLAPACK's layout.

#include <algorithm>
#include <iostream>
#include <vector>

#include <sparloom/matrix/summa.hpp>
#include <sparloom/mpi/p2p.hpp>

namespace sl = sparloom;

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team(boost::mpi::communicator{});
  const int rank = team.rank();

  // 500 x 500 in blocks of 64 x 64, on a grid of one row.
  const sl::cyclic_layout layout{{500, 64, 1}, {500, 64, team.size()}};
  const auto size = layout.local_rows(rank) * layout.local_cols(rank);
  const std::vector<double> A(size, 2.0);
  const std::vector<double> B(size, 3.0);
  std::vector<double> C(size);

  sl::gemm(team, sl::p2p{}, {layout, A}, {layout, B}, sl::cyclic_view<double>{layout, C},
           {.op_b = sl::op::transpose});

  if (rank == 0) std::cout << "C(0, 0) = " << C.front() << '\n';
  return std::ranges::count(C, 500 * 2.0 * 3.0) == size ? 0 : 1;
}
