// What the solvers find, and in how many steps.

#include <nlohmann/json.hpp>

#include <algorithm>
#include <complex>
#include <fstream>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include <sparloom/io/matrix_market.hpp>
#include <sparloom/solve/detail/nullspace.hpp>

#include "solve/methods.hpp"
#include "support/shared.hpp"

namespace sl = sparloom;
using test::all_methods;
using test::cg_methods;
using test::definite;
using test::general_methods;
using test::known_system;
using test::method;
using test::solve_by;

TEST_CASE("every solver finds the solution and reports the true residual") {
  using complex = std::complex<double>;
  known_system<double> real(definite());
  known_system<double> tiny(test::tridiagonal(3, -1.0, 4.0, -1.0));
  known_system<complex> hermitian(test::tridiagonal<complex>(40, {-1, 0.5}, 4, {-1, -0.5}));
  for (const method how : all_methods) {
    CAPTURE(how);
    const auto result = real.solve(how);
    REQUIRE(result.converged());
    CHECK(result.relative_residual == Approx(real.residual()).epsilon(1e-4));
    CHECK(real.error() < 1e-7);
    REQUIRE(tiny.solve(how).converged());
    CHECK(tiny.error() < 1e-7);
    REQUIRE(hermitian.solve(how).converged());
    CHECK(hermitian.error() < 1e-7);
  }
  known_system<complex> general(test::tridiagonal<complex>(40, {-1, 1}, {4, 2}, {0.3, 0.5}));
  for (const method how : general_methods) {
    REQUIRE(general.solve(how, {.restart = 5}).converged());
    CHECK(general.error() < 1e-7);
  }
}

TEST_CASE("Krylov methods end after as many steps as there are eigenvalues") {
  known_system<double> s(test::tridiagonal(6, -1.0, 2.0, -1.0));
  for (const method how : all_methods) {
    if (how != method::richardson) CHECK(s.solve(how).iterations == 6);
  }
}

TEST_CASE("the forms of CG take the same fixed steps, on an indefinite matrix too") {
  known_system<double> s(test::tridiagonal(40, -1.0, 0.7, -1.0));
  REQUIRE(s.solve(method::cg, {.fixed_steps = 7}).status == sl::status::stopped);
  const std::vector<double> reference = test::gathered(s.x);
  for (const method how : all_methods) {
    CAPTURE(how);
    CHECK(s.solve(how, {.max_iterations = 2, .fixed_steps = 7}).iterations == 7);
    if (how < method::gmres) CHECK(test::distance(test::gathered(s.x), reference) < 1e-8);
  }
  for (const method how : cg_methods) CHECK(s.solve(how).status == sl::status::indefinite_matrix);
}

TEST_CASE("scale and sign change nothing") {
  known_system<double> plain(definite());
  for (const double scale : {-1.0, 1e100, -1e-100}) {
    known_system<double> scaled(definite(scale));
    for (const method how : all_methods) {
      CAPTURE(scale, how);
      CHECK(scaled.solve(how).iterations == plain.solve(how).iterations);
      CHECK(scaled.error() < 1e-7);
      if (how != method::richardson) CHECK(scaled.solve_with(sl::identity{}, how).converged());
    }
  }
}

TEST_CASE("a solve starts from x, and takes no step if it need not") {
  known_system<double> s(definite());
  for (const method how : all_methods) {
    CAPTURE(how);
    s.x = test::mine(s.a, s.exact);
    const auto exact = solve_by(how, s.a, s.b, s.x, s.m, {.rtol = 0});
    CHECK((exact.converged() && exact.iterations == 0));
    const auto zero = solve_by(how, s.a, s.a.make_vector(), s.x, s.m);
    CHECK((zero.converged() && zero.iterations == 0 && s.x == s.a.make_vector()));

    CHECK(s.solve(how, {.rtol = 1e-2}).relative_residual > 1e-5);
    CHECK(solve_by(how, s.a, s.b, s.x, s.m, {.rtol = 1e-12}).converged());
    CHECK(s.residual() < 1.01e-12);
  }
}

TEST_CASE("flexible methods take a matrix-free operator and an inner solve") {
  known_system<double> s(test::tridiagonal(40, -1.0, 2.1, -1.0));
  const sl::matrix_free a(test::world(),
                          [&](std::span<const double> x, std::span<double> y) { s.a.apply(x, y); });
  const sl::matrix_free inner(test::world(), [&](std::span<const double> r, std::span<double> z) {
    std::ranges::fill(z, 0);
    CHECK(sl::cg(a, r, z, {.rtol = 0.1}).converged());
  });
  for (const method how : {method::flexible_cg, method::gmres}) {
    s.x = s.a.make_vector();
    CHECK(solve_by(how, a, s.b, s.x, inner).iterations <= 8);
    CHECK(s.error() < 1e-6);
  }
}

TEST_CASE("singular systems are solved, or reported as inconsistent") {
  known_system<double> s(test::paths(24, 4));
  std::vector<sl::global_index> labels(24);
  std::vector<std::vector<double>> steps;  // neither orthogonal nor independent
  for (int i = 0; i < 24; ++i) labels[i] = i / 4;
  for (const int end : {4, 8, 8, 12, 16, 20, 24}) {
    std::vector<double> step(24);
    std::fill_n(step.begin(), end, 1e-200);
    steps.push_back(test::mine(s.a, step));
  }
  labels = test::part_of(labels, s.a.row_owners(), test::world().rank());
  const std::vector<double> consistent = s.b;
  for (const auto& kernel : {sl::nullspace<double>(test::world(), steps),
                             sl::nullspace<double>::of_components(test::world(), labels)}) {
    REQUIRE(kernel.dimension() == 6);
    for (const method how : all_methods) {
      CAPTURE(how);
      s.b = consistent;
      CHECK(s.solve(how, {.nullspace = kernel}).converged());
      const std::vector<double> least_norm = test::gathered(s.x);
      CHECK(std::accumulate(least_norm.begin(), least_norm.begin() + 4, 0.0) ==
            Approx(0).margin(1e-12));

      for (double& value : s.b) value += 0.5;
      const auto result = s.solve(how, {.nullspace = kernel});
      CHECK(result.status == sl::status::inconsistent);
      CHECK(result.relative_residual == Approx(s.residual()));
      CHECK(test::distance(test::gathered(s.x), least_norm) < 1e-6);
    }
    kernel.remove_from(test::world(), s.b);
    CHECK(test::distance(test::gathered(s.b), test::gathered(consistent)) < 1e-14);
  }
}

TEST_CASE("Jacobi's iteration counts are those of the reference") {
  const auto list = test::shared_file("matrices/reference.json");
  if (!list) return;
  const auto references = nlohmann::json::parse(std::ifstream(*list));
  for (const std::string name : {"bar.mtx.gz", "unit_square_neumann.mtx", "cage8.mtx.gz"}) {
    const test::rows_matrix<double> a(
        test::world(), sl::read_matrix_market(test::world(), list->parent_path() / name));
    std::vector<double> exact(a.rows());
    for (std::size_t i = 0; i < exact.size(); ++i) exact[i] = 1 + static_cast<double>(i % 7) / 8;
    auto b = a.make_vector();
    a.apply(test::mine(a, exact), b);
    const bool symmetric = references[name].contains("cg");
    const double expected = references[name][symmetric ? "cg" : "gmres"]["jacobi"];
    for (const method how : all_methods) {
      if (symmetric ? how >= method::gmres : how != method::gmres) continue;
      CAPTURE(name, how);
      auto x = a.make_vector();
      const auto result = solve_by(how, a, b, x, sl::relaxation<double>(a, sl::jacobi{}));
      CHECK(result.converged());
      CHECK(result.iterations == Approx(expected).epsilon(0.06).margin(1));
    }
  }
}
