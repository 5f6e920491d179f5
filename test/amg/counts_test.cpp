// Exact counts of AMG's messages and collective operations, on the benchmarks' virtual ranks. The
// totals are recorded: a change that moves one should know why. A cycle's 3 are those of `apply`.

#include <cstdint>
#include <ostream>
#include <vector>

#include <sparloom/api.hpp>
#include <sparloom/comm/tap.hpp>
#include <sparloom/model/automatic_tap.hpp>

#include "support/catch.hpp"
#include "virtual/ranks.hpp"

namespace {

namespace sl = sparloom;
using bench::operation;
using steps = std::vector<bench::step>;

constexpr std::int64_t ranks = 64;
constexpr std::int64_t nodes = ranks / bench::ranks_per_node;

struct traced {
  template <class X>
  traced(const char* problem, X transport, const sl::amg_options& options = {}) {
    bench::run_ranks(ranks, record, [&](const bench::virtual_team& team) {
      const sl::matrix<double, sl::csr, sl::partition::block_rows, X, sl::schedule::contiguous> a(
          team, sl::gallery(team, problem), {.transport = transport});
      team.once([&] { record.cut(); });
      const sl::amg<double> m(a, options);
      team.once([&] { setup = record.cut(); });
      auto x = a.make_vector();
      m.apply(a.make_vector(1), x);
      team.once([&] {
        cycle = record.cut();
        levels = m.report().levels;
      });
    });
  }

  bench::trace record;
  steps setup;
  steps cycle;
  std::vector<sl::amg_level> levels;
};

struct counts {
  std::int64_t collectives = 0;
  std::int64_t messages = 0;
  std::int64_t between_nodes = 0;

  bool operator==(const counts&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const counts& c) {
    return out << c.collectives << ", " << c.messages << ", " << c.between_nodes;
  }
};

counts counts_of(const steps& all) {
  counts found;
  for (const bench::step& s : all) {
    if (s.what != operation::exchange) {
      ++found.collectives;
      continue;
    }
    for (const auto& [from, to, bytes] : *s.messages) {
      ++found.messages;
      found.between_nodes += from / bench::ranks_per_node == to / bench::ranks_per_node ? 0 : 1;
    }
  }
  return found;
}

}  // namespace

TEST_CASE("the default hierarchy on strips talks to neighbours, and gathers one number a rank") {
  const traced run("rotated:256:8", bench::virtual_p2p{});
  CHECK(run.levels[0].traffic.messages == 2 * (ranks - 1));
  CHECK(run.levels[0].traffic.internode_messages == 2 * (nodes - 1));
  for (const bench::step& s : run.setup) {
    if (s.what == operation::all_gather) CHECK(s.bytes == ranks * sizeof(std::int64_t));
  }
  CHECK(counts_of(run.setup) == counts{185, 6859, 1030});
  CHECK(counts_of(run.cycle) == counts{3, 1104, 136});
}

TEST_CASE("without agglomeration, TAP joins the messages between two nodes") {
  const sl::amg_options spread{.agglomerate = false};
  const traced direct("rotated:256:8", bench::virtual_p2p{}, spread);
  const traced joined("rotated:256:8", sl::tap<bench::virtual_p2p>{}, spread);
  for (const sl::amg_level& level : joined.levels)
    CHECK(level.traffic.internode_messages <= nodes * (nodes - 1));
  CHECK(counts_of(direct.setup) == counts{183, 74836, 22560});
  CHECK(counts_of(direct.cycle) == counts{3, 10822, 2482});
  CHECK(counts_of(joined.setup) == counts{197, 91808, 12947});
  CHECK(counts_of(joined.cycle) == counts{3, 9361, 214});

  SECTION("and a model takes it on the levels where it pays") {
    sl::machine costly;
    costly.network.short_message.alpha = costly.network.eager.alpha = 1e-5;
    const traced chosen("rotated:256:8", sl::automatic_tap<bench::virtual_p2p>{costly}, spread);
    CHECK(chosen.levels.front().traffic == direct.levels.front().traffic);
    CHECK(chosen.levels.back().traffic == joined.levels.back().traffic);
    CHECK(joined.levels.back().traffic != direct.levels.back().traffic);
    CHECK(counts_of(chosen.setup) == counts{235, 107002, 22256});
  }
}
