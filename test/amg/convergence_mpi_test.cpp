// How fast the default AMG converges: on any ranks and threads, at any size, and on hard matrices.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/graph/components.hpp>
#include <sparloom/io/matrix_market.hpp>

#include "amg/solves.hpp"
#include "support/shared.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using test::whole_gallery;
using test::world;
using test::solves::amg;
using test::solves::amg_family;
using test::solves::check_alike;
using test::solves::checked_iterations;
using test::solves::each_family;
using test::solves::iterations;
using test::solves::matrix;
using test::solves::spread;
using sparse = test::whole_matrix<double>;

/// The same matrix, with its unknowns in an arbitrary order.
sparse shuffled(sparse a) {
  std::vector<global_index> place(a.rows);
  std::iota(place.begin(), place.end(), 0);
  for (global_index i = 1; i < a.rows; ++i) std::swap(place[i], place[test::pick(i + 1, i)]);
  for (auto& entry : a.entries) entry = {place[entry.row], place[entry.column], entry.value};
  std::ranges::sort(a.entries, {}, [](const auto& e) { return std::pair(e.row, e.column); });
  return a;
}

/// Each new vertex links to three ends of earlier links, so a few become hubs.
sparse power_law_laplacian(global_index n) {
  test::laplacian graph{n};
  std::vector<global_index> ends{0};
  for (global_index i = 1; i < n; ++i) {
    const global_index known = std::ssize(ends);
    for (int k = 0; k < 3; ++k) {
      const global_index j = ends[test::pick(known, i, k)];
      graph.link(i, j);
      ends.insert(ends.end(), {i, j, j});
    }
  }
  return graph.matrix();
}

/// Collective over `team`. With the defaults, on a gallery matrix or on "shuffled".
int default_iterations(const sl::mpi::team& team, const std::string& name) {
  const matrix a(team, name == "shuffled" ? shuffled(whole_gallery("poisson7:22")).share(team)
                                          : sl::gallery(team, name));
  sl::amg_options options;
  if (name.starts_with("elasticity"))
    options.coordinates = {3, sl::gallery_coordinates(team, name)};
  const amg m(a, options);
  REQUIRE(m.report().operator_complexity < 2.5);
  return iterations(a, m);
}

sl::mpi::team alone(int threads) { return sl::mpi::team(MPI_COMM_SELF, {.threads = threads}); }

/// Collective. Only rank 0 solves.
int serial_iterations(const std::string& name) {
  const int count = world().rank() == 0 ? default_iterations(alone(1), name) : 0;
  return static_cast<int>(sl::detail::max_all(world(), count));
}

const std::vector<std::string> model_problems{"poisson7:28",   "jumps:25",      "rotated:120:4",
                                              "rotated:120:8", "elasticity:12", "shuffled"};

}  // namespace

TEST_CASE("the iterations hardly depend on the ranks", "[wide]") {
  SKIP_UNLESS(world().size() > 1);
  const std::string name = GENERATE(from_range(model_problems));
  INFO(name);
  const int serial = serial_iterations(name);
  check_alike(serial, default_iterations(world(), name));
}

TEST_CASE("chains of strong links are cut in the same places on any ranks", "[wide]") {
  const char* name = GENERATE("rotated:150:4", "rotated:150:8");
  const auto levels = [name](const sl::mpi::team& team) {
    return amg(matrix(team, sl::gallery(team, name)), {.max_levels = 3}).report().levels;
  };
  const std::vector<sl::amg_level> together = levels(world());
  if (world().rank() > 0) return;
  const std::vector<sl::amg_level> serial = levels(alone(1));
  REQUIRE(together.at(1).rows == serial.at(1).rows);
  REQUIRE(together.at(1).nnz == serial.at(1).nnz);
  // Some links of level 1 branch, and the aggregates round those may depend on the ranks.
  REQUIRE(together.at(2).rows == Approx(serial.at(2).rows).epsilon(0.02));
}

TEST_CASE("the iterations hardly depend on the threads") {
  SKIP_UNLESS(world().size() <= 1);
  const std::string name = GENERATE(from_range(model_problems));
  const int serial = default_iterations(alone(1), name);
  for (const int threads : {2, 3, 8}) {
    INFO(name << " on " << threads << " threads");
    check_alike(serial, default_iterations(alone(threads), name));
  }
}

TEST_CASE("a large anisotropic problem takes as many iterations on any ranks as on one", "[wide]") {
  SKIP_UNLESS(world().size() > 1);
  const int serial = serial_iterations("rotated:400:4");
  REQUIRE(std::abs(default_iterations(world(), "rotated:400:4") - serial) <= 1);
}

TEST_CASE("the iterations grow by at most 30% when the problem grows tenfold") {
  SKIP_UNLESS(world().size() == 2);
  REQUIRE(default_iterations(world(), "poisson7:54") <=
          1.3 * default_iterations(world(), "poisson7:25"));
  const auto elastic = [](const char* name) {
    const matrix a(world(), sl::gallery(world(), name));
    return iterations(a, amg(a, {.coordinates = {3, sl::gallery_coordinates(world(), name)}}));
  };
  REQUIRE(elastic("elasticity:22") <= 1.3 * elastic("elasticity:10"));
}

TEST_CASE("the bar with its coordinates takes at most 25 iterations") {
  const auto folder = test::shared_file("matrices");
  if (!folder) return;
  const matrix a(world(), sl::read_matrix_market(world(), *folder / "bar.mtx.gz"));
  const auto nodes = sl::ownership::even(a.rows() / 3, world().size());
  const amg m(a, {.coordinates = sl::read_dense(world(), *folder / "bar_coords.mtx", nodes)});
  REQUIRE(checked_iterations(test::joined(world(), a.to_rows()), a, m) <= 25);
}

TEST_CASE("a singular Laplacian with many components") {
  test::laplacian graph{0};
  for (int k = 0; k < 400; ++k) {
    const global_index side = k % 100 == 0 ? 20 : 1 + k % 4;
    graph.add_grid(graph.n, side);
    graph.n += side * side;
  }
  const sparse whole = shuffled(graph.matrix());
  const matrix a = spread(whole);
  const amg m(a, {.family = each_family()});
  REQUIRE(checked_iterations(whole, a, m) <= 30);

  const sl::solve_options singular{.max_iterations = 30, .nullspace = sl::find_nullspace(a)};
  REQUIRE(singular.nullspace.dimension() == 400);
  const std::vector<double> b = whole.times(test::noise(whole.rows));
  std::vector<double> off = b;
  for (double& value : off) value += 1;
  auto x = a.make_vector();
  REQUIRE(sl::cg(a, test::part_for(a, off), x, m, singular).status == sl::status::inconsistent);
  REQUIRE(test::relative_distance(whole.times(test::joined(world(), x)), b) < 1e-7);
}

TEST_CASE("the Laplacian of a real social network") {
  const auto file = test::shared_file("matrices/wiki-Vote.mtx.gz");
  if (!file) return;
  SKIP_UNLESS(world().size() <= 2);
  const sparse reductions = test::joined(world(), sl::read_matrix_market(world(), *file));
  test::laplacian graph{reductions.rows};
  for (const auto& checked_reduce : reductions.entries)
    graph.link(checked_reduce.row, checked_reduce.column);
  const sparse whole = graph.matrix();
  const matrix a = spread(whole);
  for (const amg_family family : {amg_family::automatic, amg_family::classical}) {
    const amg m(a, {.family = family});
    REQUIRE(m.report().operator_complexity < 2.5);
    REQUIRE(checked_iterations(whole, a, m) <= 30);
  }
}

TEST_CASE("hubs cause neither fill nor a large dense solve") {
  const sparse whole = power_law_laplacian(6000);
  const matrix a = spread(whole);
  const amg m(a, {.family = each_family()});
  REQUIRE(m.report().operator_complexity < 2.5);
  REQUIRE(m.report().direct_coarse_solve);
  REQUIRE(m.report().levels.back().rows <= 500);
  REQUIRE(checked_iterations(whole, a, m) <= 40);
}

TEST_CASE("a dense row does not gather the rows that it names") {
  constexpr global_index side = 100;
  constexpr global_index n = side * side + 1;
  const global_index dense = GENERATE(global_index{0}, side * side);
  test::laplacian graph{n};
  graph.add_grid(dense == 0 ? 1 : 0, side);
  for (global_index i = 0; i < n; ++i) {
    if (i != dense) graph.pull(dense, i, 1);
    graph.ground(i, i == dense ? 1.0 * n : 1e-3);
  }
  const matrix a = spread(graph.matrix());
  const amg m(a, {.family = amg_family::aggregation});
  const auto& levels = m.report().levels;
  for (std::size_t k = 1; k < levels.size(); ++k) CHECK(30 * levels[k].rows > levels[k - 1].rows);
  auto x = a.make_vector();
  CHECK(sl::gmres(a, test::part_for(a, test::noise(n)), x, m, {.max_iterations = 20}).converged());
}

TEST_CASE("a matrix that cannot be coarsened is only smoothed") {
  test::laplacian diagonal{5000};
  for (global_index i = 0; i < diagonal.n; ++i) diagonal.ground(i, 1.0 + i % 17);
  const sparse whole = diagonal.matrix();
  const matrix a = spread(whole);
  const amg m(a, {.family = each_family()});
  REQUIRE(m.report().levels.size() == 1);
  REQUIRE_FALSE(m.report().direct_coarse_solve);
  REQUIRE(checked_iterations(whole, a, m) <= 2);
}

TEST_CASE("a nonsymmetric flow converges under GMRES") {
  constexpr global_index side = 40;
  test::laplacian flow{side * side};
  flow.add_grid(0, side);
  for (global_index i = 0; i < flow.n; ++i) {
    i % side > 0 ? flow.pull(i, i - 1, 5) : flow.ground(i, 5);
    i >= side ? flow.pull(i, i - side, 2) : flow.ground(i, 2);
  }
  const sparse whole = flow.matrix();
  const matrix a = spread(whole);
  const amg m(a, {.family = each_family()});
  REQUIRE_FALSE(m.symmetric());
  const auto b = test::noise(flow.n);
  auto x = a.make_vector();
  REQUIRE(sl::gmres(a, test::part_for(a, b), x, m, {.max_iterations = 25}).converged());
  REQUIRE(test::relative_distance(whole.times(test::joined(world(), x)), b) <= 1.01e-8);
}
