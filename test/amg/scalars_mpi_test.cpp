// AMG in the scalar types other than double.

#include <complex>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/io/matrix_market.hpp>

#include "amg/solves.hpp"
#include "support/shared.hpp"

namespace {

namespace sl = sparloom;
using sl::amg_family;
using test::world;
using complex = std::complex<double>;

/// Collective. The iterations of an AMG-CG whose residual a plain loop confirms.
template <class T>
int iterations_on(const test::whole_matrix<T>& whole, amg_family family, double rtol) {
  const sl::bra<T> a(world(), whole.share(world()));
  const sl::amg<T> m(a, {.family = family});
  INFO(m.report().coarsening);
  REQUIRE(m.symmetric());
  const std::vector<T> b = whole.times(test::noise<T>(whole.rows));
  const auto [taken, x] = test::solves::solved(a, m, b, {.rtol = rtol, .max_iterations = 200});
  REQUIRE(test::relative_distance(whole.times(x), b) <= 1.1 * rtol);
  return taken;
}

/// Poisson's equation for a charged particle in a weak magnetic field.
test::whole_matrix<complex> magnetic_laplacian() {
  constexpr sl::global_index side = 12;
  return test::changed(test::whole_gallery<complex>("poisson7:12"),
                       [](sl::global_index i, sl::global_index j, complex v) {
                         const double phase =
                             i / side == j / side ? 0.02 * (i - j) * (i / side % side) : 0;
                         return v * std::polar(1.0, phase);
                       });
}

}  // namespace

TEST_CASE("a complex Hermitian matrix gets a Hermitian cycle, and converges") {
  const amg_family family = GENERATE(amg_family::aggregation, amg_family::classical);
  const auto whole = magnetic_laplacian();
  const sl::bra<complex> a(world(), whole.share(world()));
  const sl::amg<complex> m(a, {.family = family, .precision = sl::amg_precision::full});
  REQUIRE(m.report().levels.size() > 1);
  test::check_hermitian_definite(a, m, 1e-12);
  const int taken = iterations_on(whole, family, 1e-8);
  REQUIRE(taken <= 20);
  REQUIRE(iterations_on(test::scaled(whole, -1), family, 1e-8) == taken);
}

TEST_CASE("sparsification keeps a complex cycle Hermitian") {
  const sl::bra<complex> a(world(), magnetic_laplacian().share(world()));
  const sl::amg<complex> galerkin(a, {.family = amg_family::classical});
  for (const auto method : {sl::amg_sparsify::non_galerkin, sl::amg_sparsify::hybrid}) {
    const sl::amg<complex> m(a, {.family = amg_family::classical,
                                 .precision = sl::amg_precision::full,
                                 .sparsify = method,
                                 .drop_tolerances = {0.3}});
    REQUIRE(m.report().levels[1].nnz < galerkin.report().levels[1].nnz);
    test::check_hermitian_definite(a, m, 1e-12);
  }
}

TEST_CASE("mhd1280b takes at most twice PyAMG's 12 iterations, plus 5") {
  const auto file = test::shared_file("matrices/mhd1280b.mtx.gz");
  if (!file) return;
  const auto whole = test::joined(world(), sl::read_matrix_market<complex>(world(), *file));
  REQUIRE(iterations_on(whole, GENERATE(amg_family::automatic, amg_family::classical), 1e-8) <= 29);
}

TEST_CASE("float converges at any scale that it can hold") {
  const amg_family family = GENERATE(amg_family::aggregation, amg_family::classical);
  const auto whole = test::whole_gallery<float>("poisson7:14");
  REQUIRE(iterations_on(test::scaled(whole, GENERATE(1.0F, -1e25F, 1e-25F)), family, 1e-5) <= 12);
}

TEST_CASE("float handles blocks") {
  const auto whole = test::whole_gallery<float>("elasticity:6");
  REQUIRE(iterations_on(whole, amg_family::automatic, 1e-4) <= 25);
}
