// One CG on four compositions. Only the type of the matrix changes.

#include <iostream>
#include <string_view>

#include <sparloom/mpi.hpp>

namespace sl = sparloom;

template <class Matrix>
bool solve(std::string_view name, const typename Matrix::team_type& team) {
  const Matrix A(team, sl::gallery(team, "poisson7:16"));
  const auto b = A.make_vector(1.0);
  auto x = A.make_vector();
  const sl::solve_result result = sl::cg(A, b, x);
  const sl::traffic traffic = A.traffic();
  if (team.rank() == 0) {
    std::cout << name << ": " << to_string(result.status) << " after " << result.iterations
              << " iterations, sending " << traffic.words << " words per product\n";
  }
  return result.converged();
}

int main(int argc, char** argv) {
  const boost::mpi::environment mpi(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  bool solved = solve<sl::bra<double>>("bra", team);
  solved &= solve<sl::bba<double, sl::csc, sl::put>>("bba", team);
  solved &= solve<sl::summa<double, sl::csr, sl::collective>>("summa", team);
  if (team.rank() == 0) solved &= solve<sl::ibee<double>>("ibee", sl::self(team.threads()));
  return solved ? 0 : 1;
}
