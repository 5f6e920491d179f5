// What `amg` promises as an object: its symmetry, options, refusals and reuse.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/classical.hpp>
#include <sparloom/graph/multicolour.hpp>
#include <sparloom/solve/detail/gauss_seidel.hpp>

#include "amg/solves.hpp"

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

std::string refusal(const matrix& a, const sl::amg_options& options) {
  return test::refusal(world(), [&] { const amg m(a, options); });
}

/// Poisson's equation on cells that grow 10,000-fold along each axis.
sparse stretched_grid(global_index side) {
  const auto width = [&](global_index k) { return std::pow(1e4, 1.0 * k / side); };
  test::laplacian cells{side * side};
  for (global_index i = 0; i < cells.n; ++i) {
    const global_index x = i % side;
    const global_index y = i / side;
    if (x > 0) cells.link(i, i - 1, 2 * width(y) / (width(x) + width(x - 1)));
    if (y > 0) cells.link(i, i - side, 2 * width(x) / (width(y) + width(y - 1)));
    if (x == side - 1) cells.ground(i, 2 * width(y) / width(x));
  }
  return cells.matrix();
}

/// The first `count` rigid-body modes of gallery elasticity, in the rows of this rank.
sl::dense_rows<double> rigid_modes(const matrix& a, const std::vector<double>& xyz, int count) {
  std::vector<double> all;
  for (global_index i = 0; i < a.rows(); ++i) {
    const auto position = [&](global_index d) { return xyz[i - i % 3 + d % 3]; };
    for (int mode = 0; mode < count; ++mode) {
      const global_index turn = (mode - i % 3 + 3) % 3;
      const std::array rotation{0.0, position(i + 2), -position(i + 1)};
      all.push_back(mode < 3 ? static_cast<double>(turn == 0) : rotation[turn]);
    }
  }
  return {count, test::part_of(all, a.row_owners(), world().rank(), count)};
}

}  // namespace

TEST_CASE("the cycle is symmetric and positive for every family and smoother") {
  const matrix a = spread(GENERATE(true, false) ? stretched_grid(30) : whole_gallery("jumps:10"));
  const auto check = [&](const auto& smoother) {
    const sl::amg_options exact{.precision = sl::amg_precision::full};
    for (const amg& m :
         {amg(a, sl::aggregation{}, smoother, exact),
          amg(a, sl::classical<sl::pmis>{}, smoother, exact),
          amg(a, sl::classical<sl::hmis>{.aggressive_levels = 1}, smoother, exact)}) {
      INFO(m.report().coarsening);
      REQUIRE(m.report().levels.size() > 1);
      REQUIRE(m.symmetric());
      test::check_hermitian_definite(a, m, 1e-11);
    }
  };
  SECTION("Chebyshev") { check(sl::chebyshev{}); }
  SECTION("Jacobi") { check(sl::jacobi{}); }
  SECTION("l1-Jacobi") { check(sl::l1_jacobi{.sweeps = 2}); }
  SECTION("Gauss-Seidel") {
    check(
        sl::gauss_seidel{GENERATE(sl::sweep::forward, sl::sweep::backward, sl::sweep::symmetric)});
  }
  SECTION("multicolour Gauss-Seidel") { check(sl::multicolour_gauss_seidel{sl::sweep::forward}); }
  SECTION("the default, to the rounding of float") {
    test::check_hermitian_definite(a, amg(a), 1e-4);
  }
}

TEST_CASE("AMG-CG converges on each partitioner and transport", "[wide]") {
  const sparse whole = whole_gallery("poisson7:12");
  const sl::mpi::team team = test::on_node(world().rank() / 2);
  const matrix usual = spread(whole);
  const bool classical = GENERATE(false, true);
  const sl::amg_options options{.family =
                                    classical ? amg_family::classical : amg_family::aggregation};
  const int expected = checked_iterations(whole, usual, amg(usual, options));
  REQUIRE(expected <= 20);
  for (std::size_t k = classical ? 1 : 0; k < test::transports.size(); k += 2) {
    const char* partitioner = test::partitioners[k % test::partitioners.size()];
    INFO(partitioner << " over " << test::transports[k]);
    const matrix a(team, whole.share(team),
                   {.partitioner = sl::any_partitioner(partitioner),
                    .transport = sl::any_transport(test::transports[k])});
    REQUIRE(std::abs(checked_iterations(whole, a, amg(a, options)) - expected) <= 1);
  }
}

TEST_CASE("two setups give the same bits") {
  const matrix a = spread(whole_gallery("jumps:16"));
  const sl::amg_options options{.family = each_family()};
  const auto r = test::noise(a.rows());
  REQUIRE(test::applied(a, amg(a, options), r) == test::applied(a, amg(a, options), r));
}

TEST_CASE("the sign and the scale of a system do not matter") {
  const sparse whole = whole_gallery(GENERATE("jumps:12", "elasticity:5"));
  const sl::amg_options options{.family = each_family()};
  const auto count = [&](double a_factor, double b_factor) {
    const matrix a = spread(test::scaled(whole, a_factor));
    auto b = test::noise(a.rows());
    for (double& value : b) value *= b_factor;
    return test::solves::solved(a, amg(a, options), b).first;
  };
  const int usual = count(1, 1);
  REQUIRE(count(-1, 1) == usual);
  for (const auto& factors : {std::pair(1e100, 1e100), {1e-100, 1e-100}, {1e100, 1e-100}}) {
    REQUIRE(std::abs(count(factors.first, factors.second) - usual) <= 1);
  }
}

TEST_CASE("the options choose the method, and the report names it") {
  const matrix a = spread(whole_gallery("poisson7:12"));
  std::vector<global_index> announced;
  const amg m(a,
              {.family = amg_family::classical,
               .strength = 0.5,
               .splitting = sl::amg_splitting::hmis,
               .aggressive_levels = 1,
               .truncation = 3,
               .smoother = sl::amg_smoother::l1_jacobi,
               .coarsest_rows = 20,
               .progress = [&](int /*level*/, global_index rows) { announced.push_back(rows); }});
  const sl::amg_report& report = m.report();
  for (const char* words :
       {"classical", "HMIS", "strength 0.5", "cut to 3", "1 aggressive level"}) {
    REQUIRE_THAT(report.coarsening, ContainsSubstring(words));
  }
  REQUIRE_THAT(report.smoother, ContainsSubstring("Jacobi"));
  REQUIRE(std::ranges::equal(announced, report.levels, {}, {}, &sl::amg_level::rows));
  REQUIRE(report.levels.front().nnz == 7 * 12 * 12 * 12 - 6 * 12 * 12);
  REQUIRE(report.levels.back().rows <= 20);
  double entries = 0;
  for (const sl::amg_level& level : report.levels) entries += level.nnz;
  REQUIRE(report.operator_complexity == Approx(entries / a.nnz()));
  REQUIRE(amg(a, {.max_levels = 2}).report().levels.size() == 2);
}

TEST_CASE("bad options are refused, and so are options that differ between ranks") {
  const matrix a = spread(whole_gallery("poisson7:8"));
  constexpr amg_family classical = amg_family::classical;
  REQUIRE_THAT(refusal(a, {.strength = 1.5}), ContainsSubstring("strength"));
  REQUIRE_THAT(refusal(a, {.family = classical, .aggressive_levels = -1}),
               ContainsSubstring("aggressive_levels is -1"));
  REQUIRE_THAT(refusal(a, {.family = classical, .truncation = -1}),
               ContainsSubstring("truncation is -1"));
  REQUIRE_THAT(refusal(a, {.block_size = 3}), ContainsSubstring("block_size is 3"));
  REQUIRE_THAT(refusal(a, {.max_levels = 0}), ContainsSubstring("max_levels is 0"));

  if (world().size() > 1) {
    const sl::amg_options usual{.family = classical};
    for (const sl::amg_options& odd : std::vector<sl::amg_options>{
             {.family = amg_family::aggregation},
             {.family = classical, .strength = 0.4},
             {.family = classical, .aggressive_levels = 2},
             {.family = classical, .truncation = 2},
             {.family = classical, .smoother = sl::amg_smoother::l1_jacobi},
             {.family = classical, .sweeps = 5},
             {.family = classical, .block_size = 2},
             {.family = classical, .coarsest_rows = 7},
             {.family = classical, .max_levels = 2},
             {.family = classical, .precision = sl::amg_precision::full}}) {
      REQUIRE_THAT(refusal(a, world().rank() == 1 ? odd : usual), ContainsSubstring("disagree"));
    }
  }
  REQUIRE(iterations(a, amg(a)) <= 20);
}

TEST_CASE("a zero on the diagonal is refused by its row") {
  const matrix a = spread(test::changed(whole_gallery("poisson7:8"), [](auto i, auto j, double v) {
    return i == 500 && j == 500 ? 0 : v;
  }));
  REQUIRE_THAT(refusal(a, {}), ContainsSubstring("zero in row 500"));
  REQUIRE_THAT(refusal(spread(test::scattered(8, 9, 3)), {}), ContainsSubstring("square"));
}

TEST_CASE("systems of equations, on ranks that split their nodes") {
  const std::string name = "elasticity:8";
  const sparse whole = whole_gallery(name);
  std::vector<global_index> starts{0};
  for (int r = 1; r < world().size(); ++r)
    starts.push_back(3 * (512 * r / world().size()) + 1 + r % 2);
  starts.push_back(whole.rows);
  const matrix a(world(), whole.share(sl::ownership(starts), world().rank()));
  const std::vector<double> xyz = sl::gallery_coordinates(sl::self(1), name);
  const amg placed(a, {.coordinates = {3, sl::gallery_coordinates(world(), name)}});
  const int with_coordinates = checked_iterations(whole, a, placed);

  SECTION("coordinates give six modes, which beat the detected block size alone") {
    REQUIRE(placed.report().modes == 6);
    REQUIRE(with_coordinates <= 25);
    const amg detected(a);
    REQUIRE(detected.report().block_size == 3);
    REQUIRE(checked_iterations(whole, a, detected) > with_coordinates);
    REQUIRE(iterations(a, amg(a, {.block_size = 3})) == iterations(a, detected));
    REQUIRE(amg(a, {.block_size = 1}).report().block_size == 1);
    REQUIRE(amg(spread(whole_gallery("poisson7:6"))).report().block_size == 1);
  }
  SECTION("any number of near-nullspace vectors") {
    const int count = GENERATE(1, 3, 6);
    const amg m(a, {.near_nullspace = rigid_modes(a, xyz, count)});
    REQUIRE(m.report().modes == count);
    const int taken = checked_iterations(whole, a, m);
    if (count == 6) REQUIRE(std::abs(taken - with_coordinates) <= 1);
  }
  SECTION("wrong shapes") {
    sl::dense_rows<double> modes = rigid_modes(a, xyz, 3);
    const int missing = GENERATE(1, 3);
    if (world().rank() == world().size() - 1) modes.values.resize(modes.values.size() - missing);
    REQUIRE_THAT(refusal(a, {.near_nullspace = modes}), ContainsSubstring("near-nullspace"));
    REQUIRE_THAT(refusal(a, {.coordinates = {3, std::vector<double>(15)}}),
                 ContainsSubstring("coordinates"));
  }
}

TEST_CASE("coarse levels move onto fewer ranks", "[wide]") {
  const matrix a(world(), sl::gallery(world(), "poisson7:20"));
  const amg m(a, {.family = each_family()});
  const auto& levels = m.report().levels;
  REQUIRE(levels.front().active_ranks == world().size());
  REQUIRE(levels.back().active_ranks == 1);
  REQUIRE(std::ranges::is_sorted(levels, std::greater{}, &sl::amg_level::active_ranks));
}

TEST_CASE("ranks without rows take part") {
  const sparse whole = whole_gallery(GENERATE("poisson7:1", "rotated:20:4", "elasticity:4"));
  const auto owners = test::ragged(whole.rows, world().size(), GENERATE(0, 2));
  const matrix a(world(), whole.share(owners, world().rank()));
  const amg m(a, {.family = each_family(), .coarsest_rows = 2});
  REQUIRE(checked_iterations(whole, a, m) <= 60);
}

TEST_CASE("an update converges like a fresh setup, and refuses another pattern") {
  const sparse whole = whole_gallery("jumps:12");
  const sl::amg_options options{.family = each_family()};
  const matrix first = spread(whole);
  amg m(first, options);
  for (const double shift : {0.001, 0.01}) {
    const sparse next = test::changed(
        whole, [&](auto i, auto j, double v) { return 50 * v * (i == j ? 1 + shift : 1); });
    const matrix a = spread(next);
    m.update(a);
    check_alike(checked_iterations(next, a, m), checked_iterations(next, a, amg(a, options)));
  }

  const auto r = test::noise(whole.rows);
  m.update(first);
  const auto z = test::applied(first, m, r);
  REQUIRE(test::relative_distance(z, test::applied(first, amg(first, options), r)) < 1e-4);

  sparse moved = whole;
  moved.entries[moved.entries.size() - 4].column -= 1;
  const auto refused = [&](const sparse& a) {
    return test::refusal(world(), [&] { m.update(spread(a)); });
  };
  REQUIRE_THAT(refused(moved), ContainsSubstring("pattern"));
  REQUIRE_THAT(refused(whole_gallery("jumps:11")), ContainsSubstring("rows"));
  REQUIRE_THAT(
      refused(test::changed(whole, [](auto i, auto j, double v) { return i + j == 0 ? 0 : v; })),
      ContainsSubstring("zero in row 0"));
  REQUIRE(test::applied(first, m, r) == z);
}

TEST_CASE("an update refuses rows that have traded the sums of their numbers and first columns") {
  const sl::self alone(1);
  const auto with_first_columns = [&](sl::global_index of_5, sl::global_index of_6) {
    sparse whole{7, 7};
    for (sl::global_index i = 0; i < 5; ++i) whole.entries.push_back({i, i, 4});
    whole.entries.insert(
        whole.entries.end(),
        {{5, of_5, -1}, {5, 5, 4}, {5, 6, -1}, {6, of_6, -1}, {6, 5, -1}, {6, 6, 4}});
    return sl::ibee<double>(alone, whole.share(alone));
  };
  amg m(with_first_columns(1, 3));
  CHECK_THROWS_WITH(m.update(with_first_columns(4, 0)), ContainsSubstring("another pattern"));
}

TEST_CASE("several right-hand sides share a setup, which outlives its matrix") {
  const sparse whole = stretched_grid(40);
  const amg m(spread(whole),
              {.precision = GENERATE(sl::amg_precision::automatic, sl::amg_precision::full)});
  const matrix a = spread(whole);
  const int first = checked_iterations(whole, a, m);
  for (int seed = 1; seed < 5; ++seed) check_alike(checked_iterations(whole, a, m, seed), first);
  REQUIRE(checked_iterations(whole, a, m) == first);
}
