// The automatic solver, on the kinds of system that people bring.

#include <cmath>
#include <complex>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"
#include "support/catch.hpp"
#include "support/systems.hpp"
#include "support/team.hpp"

namespace sl = sparloom;
using sl::global_index;
using test::world;

namespace {

using whole = test::whole_matrix<double>;

struct solved {
  sl::solve_report report;
  std::vector<double> x;
};

solved solve(const whole& matrix, const std::vector<double>& b,
             const sl::solver_options<double>& how = {.direct = false},
             const sl::solve_options& options = {}) {
  const auto a = test::spread<double, sl::bra<double>>(matrix);
  auto x = a.make_vector();
  const sl::solve_report report = sl::solve(a, test::mine(a, b), x, options, how);
  int iterations = 0;
  for (const sl::solve_attempt& attempt : report.attempts) iterations += attempt.iterations;
  REQUIRE(iterations == report.iterations);
  REQUIRE(sl::min_over_ranks(world(), iterations) == sl::max_over_ranks(world(), iterations));
  return {report, test::gathered(x)};
}

/// The residual is checked by a plain loop.
sl::solve_report converged(const whole& matrix,
                           const sl::solver_options<double>& how = {.direct = false}) {
  const std::vector<double> b = matrix.times(test::noise(matrix.rows));
  const auto [report, x] = solve(matrix, b, how);
  INFO(report.solver << " with " << report.preconditioner << ": " << report.explanation);
  REQUIRE(report.converged());
  REQUIRE(test::distance(matrix.times(x), b) <= 1.01e-8);
  return report;
}

test::laplacian neumann(global_index side) {
  test::laplacian grid{side * side};
  grid.add_grid(0, side);
  return grid;
}

/// Trilinear Galerkin elements for −Δu + w ∂u/∂x on side³ inner nodes, at a mesh Péclet number
/// of 10.
whole advection(global_index side) {
  constexpr std::array mass{1.0 / 6, 4.0 / 6, 1.0 / 6};
  constexpr std::array stiffness{-1.0, 2.0, -1.0};
  constexpr std::array slope{-0.5, 0.0, 0.5};
  std::vector<sl::triplet<double>> entries;
  for (global_index i = 0; i < side * side * side; ++i) {
    for (int k = 0; k < 27; ++k) {
      const auto [a, b, c] = std::array{k % 3, k / 3 % 3, k / 9};
      const std::array at{i % side + a - 1, i / side % side + b - 1, i / side / side + c - 1};
      if (std::ranges::min(at) < 0 || std::ranges::max(at) >= side) continue;
      const double value = (stiffness[a] + 20 * slope[a]) * mass[b] * mass[c] +
                           mass[a] * (stiffness[b] * mass[c] + mass[b] * stiffness[c]);
      entries.push_back({i, at[0] + side * (at[1] + side * at[2]), value});
    }
  }
  return test::summed(side * side * side, entries);
}

}  // namespace

TEST_CASE("diffusion gets CG and AMG at once, and a solver keeps them") {
  const sl::bra<double> a(world(), sl::gallery(world(), "jumps:14"));
  sl::solver<double> solver(a);
  REQUIRE(solver.report().preconditioner == "amg");
  const auto b = a.make_vector(1);
  auto x = a.make_vector();
  const int by_hand = sl::cg(a, b, x, sl::amg(a)).iterations;
  for (int again = 0; again < 2; ++again) {
    x = a.make_vector();
    const sl::solve_report report = solver.solve(b, x);
    REQUIRE(report.converged());
    REQUIRE(report.solver == "cg");
    REQUIRE(std::abs(report.iterations - by_hand) <= 1);  // it is fused, and rounds otherwise
    REQUIRE(report.advice().empty());
  }
}

TEST_CASE("unstabilised advection is solved, with or without a direct solver") {
  converged(advection(GENERATE(6, 16)), {.direct = GENERATE(true, false)});
}

TEST_CASE("a matrix without structure or diagonal is solved") {
  constexpr global_index n = 500;
  std::vector<sl::triplet<double>> entries;
  for (global_index i = 0; i < n; ++i) {
    const double scale = std::pow(10, test::pick(7, i) - 3);
    entries.insert(entries.end(), {{i, (7 * i + 3) % n, 3 * scale},
                                   {i, test::pick(n, i, 1), scale},
                                   {i, test::pick(n, i, 2), -scale}});
  }
  REQUIRE(converged(test::summed(n, entries)).preconditioner == "ilu");
  converged(test::summed(n, entries), {});
}

TEST_CASE("a method that is not working is left, but never one that is named") {
  const whole helmholtz =
      test::changed(test::whole_gallery("poisson5:40"),
                    [](auto i, auto j, double v) { return i == j ? v - 0.9 : v; });
  const bool direct = GENERATE(true, false);
  const sl::solve_report report = converged(helmholtz, {.direct = direct});
  REQUIRE((direct || report.attempts.front().solver == "cg"));
  REQUIRE(report.solver == "gmres");

  const sl::solve_report named =
      solve(helmholtz, test::noise(helmholtz.rows), {.method = sl::cg}).report;
  REQUIRE_FALSE(named.succeeded());
  REQUIRE(named.attempts.size() == 1);
  REQUIRE(named.remedy == sl::remedy::automatic_method);
}

TEST_CASE("prescribed values are eliminated, and rounding alone does not make a failure") {
  constexpr global_index side = 60;
  const double stiffness = GENERATE(1.0, 1e5, 2e11);
  CAPTURE(stiffness);
  const auto fixed = [](global_index i) { return i < side || i >= side * (side - 1); };
  const whole matrix = test::changed(neumann(side).matrix(), [&](auto i, auto j, double v) {
    return fixed(i) ? static_cast<double>(i == j) : stiffness * v;
  });
  std::vector<double> b(matrix.rows);
  std::fill(b.end() - side, b.end(), 1);
  const auto [report, x] = solve(matrix, b);
  REQUIRE(report.solver == "cg");
  REQUIRE(report.prescribed_rows == 2 * side);
  REQUIRE(report.status ==
          (stiffness < 1e8 ? sl::status::converged : sl::status::rounding_limited));
  REQUIRE(report.converged() == (test::distance(matrix.times(x), b) <= 1e-8));
  for (global_index i = 0; i < matrix.rows; ++i) {
    const global_index layer = i / side;
    REQUIRE(x[i] == Approx(static_cast<double>(layer) / (side - 1)).margin(1e-6));
  }
}

TEST_CASE("a constraint with a zero diagonal at most doubles the Neumann problem's iterations") {
  test::laplacian grid = neumann(100);
  const int alone = converged(grid.matrix()).iterations;
  for (global_index i = 0; i < grid.n; ++i)
    grid.entries.insert(grid.entries.end(), {{i, grid.n, 1e-4}, {grid.n, i, 1e-4}});
  ++grid.n;
  REQUIRE(converged(grid.matrix()).iterations <= 2 * alone);
  REQUIRE_THROWS_WITH(sl::amg(test::spread(grid.matrix())), ContainsSubstring("zero in row 10000"));
}

TEST_CASE("a singular, inconsistent system ends with an honest status") {
  const whole matrix = neumann(20).matrix();
  const std::vector<double> b(matrix.rows, 1);
  REQUIRE(solve(matrix, b).report.status == sl::status::inconsistent);
  const auto [report, x] =
      solve(matrix, b, {.direct = GENERATE(true, false), .find_nullspace = false});
  REQUIRE_FALSE(report.succeeded());
  REQUIRE(report.relative_residual > 0.5);
  REQUIRE(report.remedy != sl::remedy::larger_tolerance);
}

TEST_CASE("a Laplacian whose asymmetry is noise gets AMG") {
  const whole grid = test::whole_gallery("poisson5:60");
  const auto weight = [](global_index i, global_index j) { return 1.0 + test::pick(3, i, j); };
  std::vector<double> sums(grid.rows);
  for (const auto& [i, j, value] : grid.entries)
    sums[i] += i == j ? value : (1 - weight(i, j)) * value;
  const whole particles = test::changed(
      grid, [&](auto i, auto j, double v) { return i == j ? sums[i] : weight(i, j) * v; });
  const sl::solve_report report = converged(particles);
  CHECK(report.preconditioner == "amg");
  CHECK(report.iterations <= 30);
}

TEST_CASE("an absorbed wave gets AMG on its damped form") {
  using complex = std::complex<double>;
  test::whole_matrix<complex> wave{3600, 3600};
  for (const auto& [i, j, value] : test::whole_gallery("poisson5:60").entries)
    wave.entries.push_back({i, j, value - (i == j ? complex(0.07, i % 60 < 6 ? 0.07 : 0) : 0)});
  const auto a = test::spread(wave);
  const auto exact = test::small_numbers<complex>(wave.rows, 1);
  auto x = a.make_vector();
  const auto report = sl::solve(a, test::mine(a, wave.times(exact)), x, {}, {.direct = false});
  CHECK_THAT(report.reason, ContainsSubstring("wave"));
  CHECK(report.iterations <= 60);
  CHECK(test::distance(test::gathered(x), exact) < 1e-5);
}

TEST_CASE("penalties that tie a structure cost few iterations") {
  whole tied = test::whole_gallery("elasticity:9");
  const int loose = converged(tied).iterations;
  const double penalty = 1e6 * std::abs(tied.entries.front().value);
  for (global_index i = 3; i < 90; i += 3) {
    const global_index j = tied.rows - i;
    tied.entries.insert(tied.entries.end(),
                        {{i, i, penalty}, {j, j, penalty}, {i, j, -penalty}, {j, i, -penalty}});
  }
  const sl::solve_report report = converged(test::summed(tied.rows, tied.entries));
  CHECK_THAT(report.reason, ContainsSubstring("penalties"));
  CHECK(report.iterations <= 2 * loose);
}

TEST_CASE("advice fits the case") {
  const whole matrix = test::whole_gallery("poisson5:30");
  const std::vector<double> b = test::noise(matrix.rows);
  REQUIRE(solve(matrix, b, {.direct = false}, {.max_iterations = 2}).report.remedy ==
          sl::remedy::more_iterations);
  const sl::solve_report exacting = solve(matrix, b, {}, {.rtol = 1e-20}).report;
  REQUIRE((exacting.status == sl::status::rounding_limited && exacting.advice().empty()));
  REQUIRE(exacting.attempts.size() == 1);
  REQUIRE(solve(matrix, std::vector(matrix.rows, test::not_a_number)).report.remedy ==
          sl::remedy::finite_input);
  const sl::bra<double> solid(world(), sl::gallery(world(), "elasticity:8"));
  REQUIRE(sl::solver<double>(solid).report().remedy == sl::remedy::coordinates);
}

TEST_CASE("one triangle of a symmetric matrix gets a note") {
  whole matrix = test::whole_gallery("poisson5:12");
  std::erase_if(matrix.entries, [](const auto& entry) { return entry.column > entry.row; });
  REQUIRE_THAT(converged(matrix).notes.back(), ContainsSubstring("triangular"));
}

TEST_CASE("a scattered numbering gets advice, or a note if there is other advice") {
  SKIP_UNLESS(world().size() > 2);
  whole matrix = test::whole_gallery("poisson5:50");
  REQUIRE(converged(matrix).remedy == sl::remedy::none);
  for (auto& entry : matrix.entries)
    entry = {entry.row * 1013 % matrix.rows, entry.column * 1013 % matrix.rows, entry.value};
  matrix = test::summed(matrix.rows, matrix.entries);
  const sl::solve_report report = converged(matrix);
  REQUIRE(report.remedy == sl::remedy::repartition);
  REQUIRE_THAT(report.advice(), ContainsSubstring("scattered"));
  const auto stopped = solve(matrix, test::noise(matrix.rows), {}, {.max_iterations = 2}).report;
  REQUIRE(stopped.remedy == sl::remedy::more_iterations);
  REQUIRE(stopped.notes.back() == report.cause);
}

TEST_CASE("a random graph gets Jacobi") {
  test::laplacian graph{4000};
  for (global_index k = 0; k < 4 * graph.n; ++k) {
    const global_index j = test::pick(graph.n, k);
    if (j != k % graph.n) graph.link(k % graph.n, j);
  }
  const sl::solve_report report = converged(graph.matrix());
  REQUIRE(report.preconditioner == "jacobi");
  REQUIRE(report.attempts.size() == 1);
}
