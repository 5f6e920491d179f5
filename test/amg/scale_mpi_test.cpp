// What must not grow with the ranks.

#include <algorithm>
#include <cstdint>
#include <vector>

#include <sparloom/solve/multigrid/level_meters.hpp>

#include "amg/solves.hpp"

namespace {

namespace sl = sparloom;
using test::world;
using test::solves::amg;
using test::solves::matrix;

std::vector<std::int64_t> collectives_by_level(const sl::mpi::team& team, const char* problem,
                                               const char* transport) {
  const matrix a(team, sl::gallery(team, problem), {.transport = sl::any_transport(transport)});
  std::vector<std::int64_t> counts;
  for (const sl::amg_cost& cost : amg(a, {.profile = true}).profile().setup)
    counts.push_back(cost.collectives);
  return counts;
}

}  // namespace

TEST_CASE("a coarse level takes at most 40 collective operations, and TAP two more than p2p",
          "[wide]") {
  const sl::mpi::team team(world().communicator(), {.threads = 1, .node = world().rank() / 2});
  const char* problem = GENERATE("rotated:120:8", "poisson27:20");
  const std::vector<std::int64_t> direct = collectives_by_level(team, problem, "p2p");
  const std::vector<std::int64_t> node_aware = collectives_by_level(team, problem, "tap");
  CAPTURE(problem, direct, node_aware);
  REQUIRE(direct.size() > 2);
  REQUIRE(node_aware.size() == direct.size());
  for (std::size_t depth = 0; depth < direct.size(); ++depth) {
    CHECK(node_aware[depth] <= direct[depth] + 2);
    CHECK(node_aware[depth] <= (depth == 0 ? 70 : 40));  // level 0 also examines the matrix
  }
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
