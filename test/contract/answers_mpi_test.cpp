// Answers are right on any layout, and on the systems that users of other solvers report.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <string>
#include <vector>

#include <sparloom/graph/components.hpp>
#include <sparloom/spectral/pagerank.hpp>

#include "contract/stage.hpp"
#include "support/systems.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using test::any_matrix;
using test::check_solve;
using test::pick;
using test::reals;
using test::world;
using sparse = test::whole_matrix<double>;
using amg = sl::amg<double>;

/// Shares of any sizes, empty ones included.
sl::ownership any_owners(global_index size, std::uint64_t seed) {
  std::vector<global_index> starts{0, size};
  for (int r = 1; r < world().size(); ++r) starts.push_back(pick(size + 1, seed, r));
  std::ranges::sort(starts);
  return sl::ownership(starts);
}

sl::process_grid any_grid(std::uint64_t seed) {
  auto rows = static_cast<int>(1 + pick(world().size(), seed));
  while (world().size() % rows != 0) --rows;
  return {rows, world().size() / rows};
}

/// Everything is drawn from `seed`. The numbers are small integers, so results compare with ==.
template <class T, class Storage>
void check_properties(std::uint64_t seed, const Storage& storage, const test::scratch& folder) {
  auto next = [key = seed << 8U](global_index bound) mutable { return pick(bound, ++key); };
  const int rank = world().rank();
  const global_index height = next(45);
  const global_index width = next(3) == 0 ? height : next(45);
  const global_index longest = 1 + next(2 * width + 2);
  const global_index band = next(2) == 0 ? 5 : 0;
  const auto whole = test::patterned<T>(
      height, width, [&](global_index i) { return pick(longest, seed, i); },
      [&](global_index i, global_index k) {
        return band > 0 ? i - 2 + k % band : pick(width + 1, seed + i, k);
      });
  const sl::ownership rows = any_owners(height, next(1000));
  const sl::ownership cols = any_owners(width, next(1000));
  const std::string partitioner = test::partitioners[next(5)];
  const char* transport = test::transports[next(8)];
  const bool has_grid = partitioner != "bra" && partitioner != "bca";
  const sl::process_grid grid = has_grid ? any_grid(next(1000)) : sl::process_grid{};
  const auto team = test::on_node(static_cast<int>(pick(1 + next(4), seed, rank)));
  CAPTURE(seed, height, width, partitioner, transport, grid.rows);

  sl::csr_rows<T> mine = whole.share(rows, rank);
  mine.owned_cols = cols.count(rank);
  const sl::matrix<T, Storage, sl::any_partitioner, sl::any_transport, sl::any_schedule> a(
      team, mine, {storage, sl::any_partitioner(partitioner, grid), sl::any_transport(transport)});
  test::check_product(a, whole);

  const auto x = test::part_of(test::small_numbers<T>(width, seed), cols, rank);
  const auto y = test::part_of(test::small_numbers<T>(height, ~seed), rows, rank);
  auto ax = y;
  auto ay = x;
  a.apply(x, ax);
  a.apply_adjoint(y, ay);
  REQUIRE(test::inner(test::joined(team, ax), test::joined(team, y)) ==
          test::inner(test::joined(team, x), test::joined(team, ay)));

  const sl::ownership others = any_owners(height, next(1000));
  const sl::csr_rows<T> moved = sl::redistribute(team, a.to_rows(), others);
  REQUIRE(test::same_rows(moved, whole.share(others, rank)));
  REQUIRE(test::same_rows(sl::redistribute(team, moved, rows), mine));
  REQUIRE(sl::redistribute(team, sl::redistribute(team, y, others), rows) == y);

  const auto path = folder / (next(2) == 0 ? "a.mtx" : "a.mtx.gz");
  sl::write_matrix_market(team, path, moved);
  REQUIRE(test::same_rows(sl::read_matrix_market<T>(team, path), whole.share(team)));
}

}  // namespace

TEST_CASE("any shape, pattern, ownership, grid and node map") {
  const test::scratch folder;
  const std::array storages{"automatic", "csr", "csc", "sliced"};
  for (int k = 0; k < 16; ++k) {
    const std::uint64_t seed = 1000 * world().size() + 2 * k;
    check_properties<double>(seed, sl::any_storage(storages[k % 4]), folder);
    check_properties<std::complex<float>>(seed + 1, sl::csr{}, folder);
  }
}

TEST_CASE("AMG-CG solves for the interior under penalties of any size") {
  const sparse plain = test::whole_gallery("poisson5:10");
  const reals exact = test::noise(100);
  for (const double penalty : {1e8, 1e30, 1e100}) {
    CAPTURE(penalty);
    const sparse whole = test::changed(
        plain, [&](auto i, auto j, double value) { return i == j && i < 10 ? penalty : value; });
    const any_matrix a(world(), whole.share(world()));
    reals x = a.make_vector();
    REQUIRE(sl::cg(a, test::part_for(a, whole.times(exact)), x, amg(a)).converged());
    CHECK(test::relative_distance(test::joined(world(), x), exact) < 1e-5);
  }
}

TEST_CASE("rows may all lie on a middle rank or on the two ends, and come in any order") {
  const sparse whole = test::whole_gallery("poisson5:10");
  const int ranks = world().size();
  for (const bool ends : {false, true}) {
    std::vector<global_index> starts{0};
    for (int r = 1; r < ranks; ++r) starts.push_back(ends ? 50 : (r > ranks / 2 ? 100 : 0));
    starts.push_back(100);
    sl::csr_rows<double> rows = whole.share(sl::ownership(starts), world().rank());
    const any_matrix sorted(world(), rows);
    for (int i = 0; i < rows.size(); ++i) {
      std::reverse(&rows.columns[rows.offsets[i]], rows.columns.data() + rows.offsets[i + 1]);
      std::reverse(&rows.values[rows.offsets[i]], rows.values.data() + rows.offsets[i + 1]);
    }
    const any_matrix reversed(world(), rows);
    const sl::amg_options options{.smoother = sl::amg_smoother::gauss_seidel, .coarsest_rows = 2};
    const amg m(reversed, options);
    check_solve(whole, reversed, m);
    CHECK(test::applied(reversed, m, test::noise(100)) ==
          test::applied(sorted, amg(sorted, options), test::noise(100)));
  }
}

TEST_CASE("a long path without a boundary is solved, or reported as inconsistent") {
  SKIP_UNLESS(world().size() <= 2);
  const sparse whole = test::paths(5000, 5000);
  const any_matrix a(world(), whole.share(world()));
  const amg m(a);
  CHECK(check_solve(whole, a, m) <= 30);
  reals x = a.make_vector();
  const reals b = test::part_for(a, test::noise(5000));
  CHECK(sl::cg(a, b, x, m, {.nullspace = sl::find_nullspace(a)}).status ==
        sl::status::inconsistent);
}

TEST_CASE("a constraint row without a diagonal is refused, with an alternative") {
  sparse bordered = test::whole_gallery("poisson5:6");
  bordered.entries.insert(bordered.entries.end(), {{35, 36, 1}, {36, 35, 1}});
  bordered.rows = bordered.cols = 37;
  const any_matrix a(world(), bordered.share(world()));
  CHECK_THAT(test::refusal(world(), [&] { const amg m(a); }),
             ContainsSubstring("zero in row 36") && ContainsSubstring("saddle point"));
}

TEST_CASE("through a time loop the preconditioner may be updated, or lag behind") {
  SKIP_UNLESS(world().size() <= 3);
  const sparse first = test::whole_gallery("poisson5:8");
  const any_matrix start(world(), first.share(world()));
  const amg lagging(start);
  amg updated(start);
  for (int step = 1; step <= 10; ++step) {
    const sparse whole = test::changed(
        first, [&](auto i, auto j, double value) { return i == j ? value + 0.3 * step : value; });
    const any_matrix a(world(), whole.share(world()));
    updated.update(a);
    CHECK(check_solve(whole, a, updated, step) <= check_solve(whole, a, lagging, step));
  }
}

TEST_CASE("200 right-hand sides on a stretched grid never trouble CG") {
  SKIP_UNLESS(world().size() == 2);
  test::laplacian cells{64};
  for (global_index i = 0; i < 64; ++i) {
    const global_index power = i / 8 - i % 8;
    const double aspect = std::pow(3.0, power);
    i % 8 > 0 ? cells.link(i, i - 1, aspect) : cells.ground(i, aspect);
    if (i >= 8) cells.link(i, i - 8, 1 / aspect);
  }
  const sparse whole = cells.matrix();
  const any_matrix a(world(), whole.share(world()));
  const amg m(a);
  for (int seed = 0; seed < 200; ++seed) REQUIRE(check_solve(whole, a, m, seed) <= 25);
}

TEST_CASE("PageRank does not vouch for scores that a hub's long sum has spoiled") {
  SKIP_UNLESS(world().size() <= 1);
  constexpr global_index n = 30000;
  test::whole_matrix<float> star{n, n, {{0, 0, 1}}};
  for (global_index i = 1; i < n; ++i) star.entries.push_back({i, 0, 1});
  const auto found = sl::pagerank(sl::bra<float, sl::csr>(world(), star.share(world())));
  double error = std::abs(found.scores[0] - (0.85 + 0.15 / n));
  for (global_index i = 1; i < n; ++i) error += std::abs(found.scores[i] - 0.15 / n);
  CHECK(error <= found.error_bound);
}
