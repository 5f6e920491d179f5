// Strength, aggregation and the coarse matrices, against plain loops over the whole matrix.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <vector>

#include <sparloom/amg/detail/aggregation.hpp>
#include <sparloom/amg/detail/classical.hpp>
#include <sparloom/amg/detail/defaults/modes.hpp>

#include "amg/stages.hpp"

namespace sl = sparloom;
using sl::global_index;
using sl::interpolation_fill;
using test::world;
using test::stages::by_rows;
using test::stages::gap;
using test::stages::index_sets;
using test::stages::level;
using test::stages::level_of;
using test::stages::links_of;
using test::stages::network;
using test::stages::product;
using test::stages::rows_of;
using test::stages::sparse;
using test::stages::strong_sets;
using test::stages::transpose;

namespace {

by_rows inverse_rows(const sparse& a) {
  return rows_of(world(), sl::detail::inverse_of(level_of(a)).rows);
}

}  // namespace

TEST_CASE("strong connections follow their definition, for either sign") {
  const sparse a = network(14, GENERATE(false, true));
  const level fine = level_of(test::scaled(a, GENERATE(1.0, -1.0)));
  const auto links = links_of(fine);
  const index_sets expected = strong_sets(rows_of(a));
  for (int i = 0; i < fine.size(); ++i) {
    std::set<global_index> found;
    links.for_strong(i, [&](int j, double /*value*/) { found.insert(fine.a.cols.global(j)); });
    REQUIRE(found == expected[fine.a.rows.global(i)]);
  }
  for (int j = 0; j < fine.a.cols.size(); ++j) {
    REQUIRE(links.coupled(j) == !expected[fine.a.cols.global(j)].empty());
  }
}

TEST_CASE("aggregates are connected, and hold every row that has a strong connection") {
  const sparse a = network(70, false);
  const level fine = level_of(a);
  const auto links = links_of(fine);
  const auto groups = sl::detail::aggregator<double>(world(), fine.a, fine.halo, links).run();
  const auto of = test::joined(world(), std::vector(groups.of.begin(), groups.of.end()));
  const index_sets strong = strong_sets(rows_of(a));

  std::vector<global_index> parent(a.rows);
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](global_index i) {
    while (parent[i] != i) i = parent[i];
    return i;
  };
  for (global_index i = 0; i < a.rows; ++i) {
    REQUIRE((of[i] == sl::detail::no_aggregate) == strong[i].empty());
    for (const global_index j : strong[i]) {
      if (of[j] == of[i]) parent[root(i)] = root(j);
    }
  }
  index_sets pieces(groups.owners.size());
  for (global_index i = 0; i < a.rows; ++i) {
    if (!strong[i].empty()) pieces.at(of[i]).insert(root(i));
  }
  REQUIRE(std::ranges::all_of(pieces, [](const auto& roots) { return roots.size() == 1; }));
  REQUIRE(groups.owners.size() < a.rows / 3);
}

TEST_CASE("the tentative prolongator is orthonormal and reproduces the modes") {
  const sparse a = test::whole_gallery("elasticity:6");
  level fine = level_of(a, sl::ownership::even(a.rows, world().size()));
  sl::amg_options options;
  options.coordinates = {3, sl::gallery_coordinates(world(), "elasticity:6")};
  fine.unknowns = sl::detail::near_nullspace_of(fine.matrix, options, {.dimensions = 3});
  const by_rows modes = rows_of(fine.unknowns.modes);
  REQUIRE(fine.unknowns.modes.cols == 6);

  const by_rows forces = product(rows_of(a), modes);
  const auto strained = std::ranges::count_if(forces, [](const auto& row) {
    return std::ranges::any_of(row,
                               [](const auto& entry) { return std::abs(entry.second) > 1e-10; });
  });
  REQUIRE(strained <= a.rows / 3);  // the clamped layer of nodes, and the next of the six

  const sl::detail::local_aggregates groups(
      sl::detail::aggregate_nodes(fine, sl::detail::amalgamated(fine), 0.1, {}), world().rank(), 1);
  const auto made = sl::detail::piecewise_orthonormal(fine, groups);
  const by_rows t = rows_of(world(), made.p);
  by_rows expected = modes;
  const by_rows entries = rows_of(a);
  for (global_index i = 0; i < a.rows; ++i) {
    const auto off_diagonal = [&](const auto& entry) {
      return entry.first != i && entry.second != 0;
    };
    if (std::ranges::none_of(entries[i], off_diagonal)) expected[i].clear();
  }
  REQUIRE(gap(product(t, rows_of(made.coarse.modes)), expected) < 1e-10);

  const by_rows gram = product(transpose(t, made.p.cols.owners.size()), t);
  by_rows identity(gram.size());
  for (global_index c = 0; c < std::ssize(gram); ++c) identity[c][c] = gram[c].empty() ? 0 : 1;
  REQUIRE(gap(gram, identity) < 1e-9);
}

TEST_CASE("the Galerkin product is the triple product") {
  const sparse a = network(GENERATE(3, 40), true);
  const level fine = level_of(a);
  const auto chosen = GENERATE(false, true)
                          ? sl::aggregation{}.coarsen(fine, interpolation_fill::full)
                          : sl::classical<>{}.coarsen(fine, interpolation_fill::full);
  sl::detail::local_prolongation<double> made{state_of(chosen.p).a};
  const by_rows p = rows_of(world(), made.p);
  auto coarse =
      sl::detail::galerkin_product(fine, sl::detail::transfer_by(fine.net, made.p), made.p);
  if (const int run = GENERATE(1, 2, 8); run > 1)
    sl::detail::agglomerate(world(), sl::detail::in_runs(coarse.rows.owners, run), made, coarse);
  const by_rows r = transpose(p, coarse.rows.owners.size());
  REQUIRE(gap(rows_of(world(), coarse), product(r, product(rows_of(a), p))) < 1e-10);
  REQUIRE(rows_of(world(), made.p) == p);
}

TEST_CASE("a coarsening takes a copy of a level, with its changes") {
  const level fine = level_of(network(14, false));
  const level other = level_of(network(14, true));
  const auto check = [&](const auto& method) {
    const auto p_of = [&](const sl::fine_level<double>& given) {
      return rows_of(world(), state_of(method.coarsen(given, interpolation_fill::full).p).a);
    };
    const sl::fine_level<double>& original = fine;
    sl::fine_level<double> copy = original;
    CHECK(p_of(copy) == p_of(fine));
    copy.matrix = other.matrix;
    copy.lambda_max = other.lambda_max;
    copy.hermitian = other.hermitian;
    CHECK(p_of(copy) == p_of(other));
    copy.unknowns.block_size = 0;
    CHECK_THROWS_WITH(p_of(copy), ContainsSubstring("block size is 0"));
  };
  check(sl::aggregation{});
  check(sl::classical<>{});
}

TEST_CASE("the coarse inverse inverts") {
  const sparse a = test::scaled(network(6, GENERATE(false, true)), GENERATE(1.0, -1e50));
  by_rows identity(a.rows);
  for (global_index i = 0; i < a.rows; ++i) identity[i][i] = 1;
  REQUIRE(gap(product(inverse_rows(a), rows_of(a)), identity) < 1e-10);
}

TEST_CASE("a singular coarse matrix gets a generalised inverse of ordinary size") {
  test::laplacian graph{26};  // two grids, and a vertex on its own
  graph.add_grid(0, 4);
  graph.add_grid(17, 3);
  const bool directed = GENERATE(false, true);
  if (directed) graph.pull(0, 5, 0.3);
  const by_rows a = rows_of(graph.matrix());
  const by_rows g = inverse_rows(graph.matrix());
  REQUIRE(gap(product(a, product(g, a)), a) < 1e-10);
  REQUIRE(gap(g, by_rows(g.size())) < 10);
  if (!directed) REQUIRE(gap(g, transpose(g, graph.n)) < 1e-12);
}
