// What must not grow with the ranks.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/scaling/potentials.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>

#include "amg/solves.hpp"

namespace {

namespace sl = sparloom;
using test::world;
using test::solves::amg;
using test::solves::matrix;

std::vector<std::int64_t> collectives_by_level(const sl::mpi::team& team, const char* problem,
                                               const char* transport) {
  const matrix a(team, sl::gallery(team, problem), {.transport = sl::any_transport(transport)});
  sl::amg_options options{.profile = true};
  if (std::string_view(problem).starts_with("elasticity"))
    options.coordinates = {3, sl::gallery_coordinates(team, problem)};
  std::vector<std::int64_t> counts;
  for (const sl::amg_cost& cost : amg(a, options).profile().setup)
    counts.push_back(cost.collectives);
  return counts;
}

/// The default smoother as a caller's, which notes the size of each level's team.
struct watchful_chebyshev {
  template <class T>
  [[nodiscard]] auto prepare(const sl::smoother_input<T>& input) const {
    team_sizes->push_back(input.matrix.team().size());
    return sl::chebyshev{2, 0.2}.prepare(input);
  }

  std::vector<int>* team_sizes;
};

void check_same_hierarchy(const matrix& a, const amg& some, const amg& other) {
  const auto& levels = some.report().levels;
  REQUIRE(levels.size() == other.report().levels.size());
  for (std::size_t depth = 0; const sl::amg_level& expected : other.report().levels) {
    const sl::amg_level& level = levels[depth++];
    CHECK(std::tie(level.rows, level.nnz, level.active_ranks, level.drop_tolerance) ==
          std::tie(expected.rows, expected.nnz, expected.active_ranks, expected.drop_tolerance));
    CHECK(level.traffic.internode_words == expected.traffic.internode_words);
  }
  CHECK(test::solves::distance_between(a, some, other) < 1e-9);
}

}  // namespace

TEST_CASE("a level takes at most 40 collective operations, and TAP two more than p2p", "[wide]") {
  const sl::mpi::team team(world().communicator(), {.threads = 1, .node = world().rank() / 2});
  const char* problem = GENERATE("rotated:120:8", "rotated:120:2", "poisson27:26", "elasticity:15");
  const std::vector<std::int64_t> direct = collectives_by_level(team, problem, "p2p");
  const std::vector<std::int64_t> node_aware = collectives_by_level(team, problem, "tap");
  CAPTURE(problem, direct, node_aware);
  REQUIRE(direct.size() > 2);
  REQUIRE(node_aware.size() == direct.size());
  for (std::size_t depth = 0; depth < direct.size(); ++depth) {
    CHECK(node_aware[depth] <= direct[depth] + 2);
    CHECK(node_aware[depth] <= 40);
  }
}

TEST_CASE("sub-teams make the hierarchy that a caller's smoother gets on the whole team",
          "[wide]") {
  const auto [transport, sparsify] =
      GENERATE(table<const char*, sl::amg_sparsify>({{"p2p", sl::amg_sparsify::none},
                                                     {"put", sl::amg_sparsify::none},
                                                     {"tap-get", sl::amg_sparsify::non_galerkin},
                                                     {"collective", sl::amg_sparsify::sparse},
                                                     {"tap", sl::amg_sparsify::hybrid}}));
  CAPTURE(transport, sparsify);
  const sl::mpi::team team(world().communicator(), {.threads = 1, .node = world().rank() / 3});
  sl::csr_rows<double> rows = sl::gallery(team, "poisson27:12");
  const matrix a(team, rows, {.transport = sl::any_transport(transport)});
  std::vector<sl::global_index> announced;
  sl::amg_options options{.family = sl::amg_family::classical,
                          .coarsest_rows = 4,
                          .precision = sl::amg_precision::full,
                          .sparsify = sparsify,
                          .drop_tolerances = {0.2}};
  std::vector<int> team_sizes;
  amg on_whole_team(a, watchful_chebyshev{&team_sizes}, options);
  options.progress = [&](int /*level*/, sl::global_index size) { announced.push_back(size); };
  amg on_sub_teams(a, options);

  const auto& levels = on_sub_teams.report().levels;
  REQUIRE(levels.size() > 2);
  CHECK(levels.back().active_ranks == 1);
  CHECK(team_sizes == std::vector(levels.size() - 1, team.size()));
  CHECK(std::ranges::equal(announced, levels, {}, {}, &sl::amg_level::rows));
  check_same_hierarchy(a, on_sub_teams, on_whole_team);

  for (double& value : rows.values) value *= value > 0 ? 2.01 : 2;
  const matrix later(team, rows, {.transport = sl::any_transport(transport)});
  on_sub_teams.update(later);
  on_whole_team.update(later);
  check_same_hierarchy(later, on_sub_teams, on_whole_team);

  CHECK(on_sub_teams.restorable() == (sparsify >= sl::amg_sparsify::sparse));
  while (on_whole_team.restorable()) {
    on_sub_teams.restore();
    on_whole_team.restore();
    check_same_hierarchy(later, on_sub_teams, on_whole_team);
  }
  CHECK_FALSE(on_sub_teams.restorable());
}

TEST_CASE("a rank that the coarse levels leave idle joins few of their collectives", "[wide]") {
  SKIP_UNLESS(world().size() > 2);
  const matrix a(world(), sl::gallery(world(), "poisson5:40"));
  const auto joined = [&](int max_levels) {
    sl::detail::meter cost;
    const sl::detail::metering charged(world(), cost);
    const amg m(a, {.coarsest_rows = 4, .max_levels = max_levels});
    REQUIRE(std::ssize(m.report().levels) == max_levels);
    REQUIRE(m.report().levels[1].active_ranks <= (world().size() + 1) / 2);
    return cost.collectives;
  };
  const std::int64_t with_two_levels = joined(2);
  const std::int64_t with_four_levels = joined(4);
  if (world().rank() % 2 == 1) CHECK(with_four_levels == with_two_levels);
}

TEST_CASE("pointer jumping adds up a chain through all ranks", "[wide]") {
  // Entry i leads to i − 2 at a cost of i, so from i the costs add up to ⌊(i + 1)² / 4⌋.
  const sl::ownership owners =
      sl::ownership::even(sl::global_index{2} * world().size(), world().size());
  const sl::global_index first = owners.begin(world().rank());
  std::vector<sl::detail::pointer<sl::global_index>> pointers;
  for (const sl::global_index i : {first, first + 1})
    pointers.push_back({i < 2 ? sl::detail::nowhere : i - 2, i});
  const auto at = [](sl::local_index i) { return std::pair(i, sl::global_index{0}); };
  sl::detail::jump_pointers(world(), owners, pointers, at, std::plus{});
  for (sl::global_index i = first; const auto& [to, cost] : pointers) {
    CHECK(to == sl::detail::nowhere);
    CHECK(cost == (i + 1) * (i + 1) / 4);
    ++i;
  }
}

TEST_CASE("a spanning forest finds the potential on a path that winds through the ranks",
          "[wide]") {
  constexpr sl::global_index n = 301;
  const sl::global_index step = GENERATE(1, 38, 150);
  test::laplacian path{n};
  for (sl::global_index k = 1; k < n; ++k) path.link((k - 1) * step % n, k * step % n, 1);
  const sl::setup_matrix<double> a(test::solves::spread(path.matrix()));
  const auto potential = [](sl::global_index i) {
    return (i % 3 == 0 ? -1.0 : 1.0) * (1.0 + i % 7);
  };
  std::vector<sl::detail::potential_link<double>> links;
  for (sl::local_index i = 0; i < a.local_rows(); ++i) {
    for (const sl::local_index j : a.row(i).columns)
      links.push_back({potential(a.global_column(j)) / potential(a.global_column(i)), 1});
  }
  const std::vector<double> found =
      test::joined(world(), sl::detail::potential_forest<double>(a, links).run());
  for (sl::global_index i = 0; i < n; ++i)
    REQUIRE(std::abs(found[i] / found[0] - potential(i) / potential(0)) < 1e-9);
}

TEST_CASE("four iterations of CG make twelve reductions, and of pipelined CG four") {
  SKIP_UNLESS(world().size() > 1);
  const matrix a(world(), sl::gallery(world(), "rotated:60:8"));
  const amg m(a);
  const auto reductions = [&](const auto& method, int iterations) {
    auto x = a.make_vector();
    sl::detail::meter cost;
    const sl::detail::metering charged(world(), cost);
    REQUIRE(method(a, a.make_vector(1), x, m, {.max_iterations = iterations}).iterations ==
            iterations);
    return cost.collectives;
  };
  CHECK(reductions(sl::cg, 7) - reductions(sl::cg, 3) == 12);
  CHECK(reductions(sl::pipelined_cg, 7) - reductions(sl::pipelined_cg, 3) == 4);
}

TEST_CASE("agglomeration makes no rank's level heavier than the finest", "[wide]") {
  const char* problem = "elasticity:10";
  const matrix a(world(), sl::gallery(world(), problem));
  const std::int64_t finest = sl::max_over_ranks(world(), a.local_nnz());
  const amg m(a, {.coordinates = {3, sl::gallery_coordinates(world(), problem)}});
  REQUIRE(m.report().levels.size() > 1);
  for (const sl::amg_level& level : m.report().levels) {
    CAPTURE(level.rows, level.nnz, level.active_ranks);
    CHECK(level.nnz <= finest * level.active_ranks);
  }
  CHECK(m.report().levels[1].active_ranks <= (world().size() + 1) / 2);
  test::solves::iterations(a, m);
}

TEST_CASE("an ownership answers as its starts do, also where only every fourth rank owns rows") {
  const std::vector<sl::global_index> starts =
      GENERATE(values<std::vector<sl::global_index>>({{0, 0},
                                                      {0, 5},
                                                      {0, 0, 0, 0},
                                                      {0, 7, 7, 7},
                                                      {0, 3, 3, 3, 3, 8, 8},
                                                      {0, 0, 0, 0, 0, 2},
                                                      {0, 3, 3, 3, 3, 3, 3, 3, 3, 9, 9, 9, 9, 11},
                                                      {0, 1, 1, 4, 6}}));
  const sl::ownership owners(starts);
  REQUIRE(owners.ranks() == std::ssize(starts) - 1);
  REQUIRE(owners.size() == starts.back());
  for (int rank = 0; rank < owners.ranks(); ++rank) {
    CHECK(owners.begin(rank) == starts[rank]);
    CHECK(owners.end(rank) == starts[rank + 1]);
    for (auto i = starts[rank]; i < starts[rank + 1]; ++i) CHECK(owners.owner(i) == rank);
  }
  std::vector<sl::global_index> longer = starts;
  longer.push_back(starts.back());
  CHECK(owners != sl::ownership(longer));
}
