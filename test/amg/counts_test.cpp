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

template <class X>
using matrix_on =
    sl::matrix<double, sl::csr, sl::partition::block_rows, X, sl::schedule::contiguous>;

struct traced {
  template <class X>
  traced(const char* problem, X transport, const sl::amg_options& options = {}) {
    bench::run_ranks(ranks, record, [&](const bench::virtual_team& team) {
      const matrix_on<X> a(team, sl::gallery(team, problem), {.transport = transport});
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
    if (s.what == operation::all_gather) CHECK(s.bytes * s.stride == ranks * sizeof(std::int64_t));
  }
  CHECK(counts_of(run.setup) == counts{89, 8174, 997});
  CHECK(counts_of(run.cycle) == counts{3, 768, 76});
}

TEST_CASE("the collectives of a level that has moved are those of its owners") {
  const traced run("rotated:256:8", bench::virtual_p2p{}, {.profile = true});
  std::vector<int> of_others(run.levels.size());
  for (const bench::step& s : run.setup) {
    if (s.what == operation::exchange || !s.level) continue;
    of_others[*s.level] += s.stride < ranks / run.levels[*s.level].active_ranks ? 1 : 0;
  }
  // Two checked reductions hand a level over to its sub-team, and three close the setup.
  CHECK(of_others == std::vector{0, 0, 2, 2, 2, 2, 3});
}

TEST_CASE("undoing the signs of the unknowns takes as many collectives on 64 ranks as on 16") {
  const auto collectives_on = [](int count) {
    bench::trace record;
    bench::run_ranks(count, record, [](const bench::virtual_team& team) {
      sl::csr_rows<double> rows = sl::gallery(team, "poisson5:128");
      const auto sign = [](sl::global_index i) { return sl::detail::uniform(i) < 0.5 ? -1 : 1; };
      const sl::global_index first = sl::global_index{team.rank()} * rows.size();
      for (sl::local_index i = 0; i < rows.size(); ++i) {
        for (auto k = rows.offsets[i]; k < rows.offsets[i + 1]; ++k)
          rows.values[k] *= sign(first + i) * sign(rows.columns[k]);
      }
      const matrix_on<bench::virtual_p2p> a(team, rows);
      const sl::amg<double> m(a, {.max_levels = 1});
      team.once([&] { CHECK_THAT(m.report().notes.at(0), ContainsSubstring("rescaled")); });
    });
    return counts_of(record.cut()).collectives;
  };
  CHECK(collectives_on(64) == collectives_on(16));
}

TEST_CASE("without agglomeration, TAP joins the messages between two nodes") {
  const sl::amg_options spread{.agglomerate = false};
  const traced direct("rotated:256:8", bench::virtual_p2p{}, spread);
  const traced joined("rotated:256:8", sl::tap<bench::virtual_p2p>{}, spread);
  for (const sl::amg_level& level : joined.levels)
    CHECK(level.traffic.internode_messages <= nodes * (nodes - 1));
  CHECK(counts_of(direct.setup) == counts{83, 70180, 20271});
  CHECK(counts_of(direct.cycle) == counts{3, 7896, 2402});
  CHECK(counts_of(joined.setup) == counts{96, 82986, 10539});
  CHECK(counts_of(joined.cycle) == counts{3, 6210, 120});

  SECTION("and a model takes it on the levels where it pays") {
    sl::machine costly;
    costly.network.short_message.alpha = costly.network.eager.alpha = 1e-5;
    const traced chosen("rotated:256:8", sl::automatic_tap<bench::virtual_p2p>{costly}, spread);
    CHECK(chosen.levels.front().traffic == direct.levels.front().traffic);
    CHECK(chosen.levels.back().traffic == joined.levels.back().traffic);
    CHECK(joined.levels.back().traffic != direct.levels.back().traffic);
    CHECK(counts_of(chosen.setup) == counts{139, 106881, 22335});
  }
}
