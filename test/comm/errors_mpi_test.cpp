// A failure on one rank breaks off the messages of a setup, and leaves nothing behind.

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/comm/collectively.hpp>
#include <sparloom/comm/routers.hpp>
#include <sparloom/partition/detail/halo.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>

#include "support/products.hpp"

namespace {

namespace sl = sparloom;
using test::world;

/// Sends `length` numbers to the next rank, and says whether those of the one before have come.
bool passes_on(int length, int seed, bool by_handshake) {
  const int ranks = world().size();
  const std::vector to{(world().rank() + 1) % ranks};
  const std::vector from{(world().rank() + ranks - 1) % ranks};
  const auto numbers_of = [&](int rank) {
    std::vector<int> numbers(length);
    std::iota(numbers.begin(), numbers.end(), seed * ranks + rank);
    return numbers;
  };
  const std::vector<int> mine = numbers_of(world().rank());
  if (!by_handshake)
    return sl::detail::shared_among<int>(world(), mine, to, from) == numbers_of(from[0]);
  const auto out = sl::detail::grouped_by_rank<int>(world(), mine, [&](int) { return to[0]; });
  return std::ranges::equal(sl::detail::sparse_all_to_all(world(), out).items, numbers_of(from[0]));
}

}  // namespace

TEST_CASE("a failure between any two messages is every rank's, and the next ones arrive intact",
          "[wide][hosts]") {
  constexpr int steps = 6;
  const int length = GENERATE(1, 300'000);  // sent at once, or in two pieces on request
  const int ranks = world().size();
  for (int failing_step = 0; failing_step <= steps; ++failing_step) {
    for (const auto& who : {std::pair(0, 1), {ranks - 1, 1}, {ranks - 1, 9}}) {
      const int first_to_fail = who.first;
      const int delay = who.second;
      CAPTURE(length, failing_step, first_to_fail, delay);
      bool intact = true;
      const auto run = [&] {
        for (int step = 0; step <= steps; ++step) {
          if (step == failing_step + (world().rank() < first_to_fail ? delay : 0))
            throw std::runtime_error("rank " + std::to_string(world().rank()));
          if (step < steps) intact &= passes_on(length, step, step % 3 == 2 || step == 3);
        }
      };
      const std::string message = test::refusal(world(), [&] { sl::collectively(world(), run); });
      // The lower ranks fail later, if they get so far, and so do not count.
      REQUIRE(message == "rank " + std::to_string(first_to_fail));
      REQUIRE(intact);
      REQUIRE(passes_on(length, 100, failing_step % 2 == 0));
      sl::detail::sync_errors(world());
    }
  }
}

TEST_CASE("a sum is one collective operation, a handshake one, and messages to known peers none") {
  SKIP_UNLESS(world().size() > 1);
  const auto cost_of = [](const auto& action) {
    sl::detail::meter cost;
    const sl::detail::metering charged(world(), cost);
    CHECK(action());
    return std::pair(cost.collectives, cost.messages[0] + cost.messages[1]);
  };
  using cost = std::pair<std::int64_t, std::int64_t>;
  const std::int64_t odd = (std::int64_t{1} << 55U) + 1;  // which no double holds
  CHECK(cost_of([&] { return sl::sum_over_ranks(world(), odd) == odd * world().size(); }) ==
        cost(1, 0));
  CHECK(cost_of([] { return passes_on(3, 0, true); }) == cost(1, 2));
  CHECK(cost_of([] { return passes_on(3, 0, false); }) == cost(0, 2));
}

TEST_CASE("a node finds the relays of its links without hearing of all others", "[wide]") {
  const int ranks = world().size();
  const sl::mpi::team team(world().communicator(), {.node = world().rank() % ((ranks + 1) / 2)});
  const int nodes = std::ranges::max(team.nodes()) + 1;
  const int here = team.nodes()[team.rank()];
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    std::vector<sl::node_link> mine;
    for (int from = 0; from < nodes; ++from) {
      const std::uint64_t draw = sl::detail::hash((seed * ranks + team.rank()) * nodes + from);
      if (from != here && draw % 4 == 0) mine.push_back({from, here});
    }
    const sl::detail::node_leaders near(team.nodes(), sl::detail::nearby_links(team, mine));
    const sl::detail::node_leaders all(team.nodes(),
                                       sl::detail::gather_all<sl::node_link>(team, mine));
    for (const sl::node_link link : mine) {  // rank k is on node k
      CHECK(near.between(link.from, team.rank()).sender ==
            all.between(link.from, team.rank()).sender);
      CHECK(near.between(link.from, team.rank()).receiver ==
            all.between(link.from, team.rank()).receiver);
    }
  }
}
