// The gradient of a misfit by the adjoint method. A pollutant u obeys A(c) u = f, where c is the
// rate of decay in each cell, and J(c) = Σ u² / 2. One transposed solve, Aᵀ λ = u, gives every
// ∂J/∂cᵢ = −λᵢ uᵢ with the preconditioner that the first solve has built.

#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include <sparloom/api_mpi.hpp>

namespace sl = sparloom;

/// This rank's rows of upwind transport on a square grid, with the decay `c` everywhere.
sl::csr_rows<double> transport(const sl::mpi::team& team, sl::global_index side, double c) {
  const auto owners = sl::ownership::even(side * side, team.size());
  sl::csr_rows<double> rows{.cols = side * side};
  const auto add = [&](sl::global_index column, double value) {
    rows.columns.push_back(column);
    rows.values.push_back(value);
  };
  for (auto i = owners.begin(team.rank()); i < owners.end(team.rank()); ++i) {
    add(i, 4.5 + c);
    if (i % side > 0) add(i - 1, -1.5);
    if (i % side < side - 1) add(i + 1, -1);
    if (i / side > 0) add(i - side, -1);
    if (i / side < side - 1) add(i + side, -1);
    rows.offsets.push_back(std::ssize(rows.values));
  }
  return rows;
}

int main(int argc, char** argv) {
  const boost::mpi::environment env(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};
  const auto dot = [&](const std::vector<double>& u, const std::vector<double>& v) {
    return sl::sum_over_ranks(team, std::inner_product(u.begin(), u.end(), v.begin(), 0.0));
  };
  constexpr sl::global_index side = 80;
  constexpr double c = 0.01;

  const sl::bra<double> A(team, transport(team, side, c), {.refillable = true});
  sl::solver<double> solver(A);
  const std::vector<double> f = A.make_vector(1.0);
  std::vector<double> u = A.make_vector();
  std::vector<double> lambda = A.make_vector();
  if (!solver.solve(f, u, {.rtol = 1e-10}).succeeded()) return 1;
  if (!solver.solve(u, lambda, {.trans = sl::transposition::transpose}).succeeded()) return 1;
  const double by_adjoint = -dot(lambda, u);  // the sum of the gradient's entries

  // A difference quotient checks that sum.
  constexpr double step = 1e-6;
  const double before = dot(u, u) / 2;
  A.refill(transport(team, side, c + step).values);
  if (!solver.solve(f, u, {.rtol = 1e-10}).succeeded()) return 1;
  const double by_difference = (dot(u, u) / 2 - before) / step;
  if (team.rank() == 0)
    std::printf("dJ/dc = %.5g, and %.5g by a difference\n", by_adjoint, by_difference);
  return std::abs(by_adjoint / by_difference - 1) < 1e-3 ? 0 : 1;
}
