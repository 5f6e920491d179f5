// The messages of a product, against the papers' formulas and against what really is sent.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include <sparloom/io/gallery.hpp>

#include "comm/watched.hpp"

namespace sl = sparloom;

namespace {

using sl::global_index;
using test::make;
using test::sent_message;
using test::watched;
using test::world;
using whole_matrix = test::whole_matrix<double>;
using matrix = test::routed_matrix;

sl::traffic total_of(const sl::any_team& team, const std::vector<sent_message>& log) {
  std::int64_t words = 0;
  std::int64_t crossings = 0;
  std::int64_t crossing_words = 0;
  for (const auto [peer, count] : log) {
    words += count;
    if (team.nodes()[peer] == team.nodes()[team.rank()]) continue;
    ++crossings;
    crossing_words += count;
  }
  using sl::detail::max_all;
  using sl::detail::sum_all;
  return {max_all(team, log.size()), max_all(team, words),     sum_all(team, log.size()),
          sum_all(team, words),      sum_all(team, crossings), sum_all(team, crossing_words)};
}

/// Every request goes to `hub` first, and then to the owner if it `arrives`.
struct via_hub {
  int hub = 0;
  bool arrives = true;

  [[nodiscard]] std::vector<sl::routing_step> steps(const sl::routing_input& /*input*/) const {
    std::vector<sl::routing_step> all{{[hub = hub](int /*here*/, int /*owner*/) { return hub; }}};
    if (arrives) all.push_back(sl::routing_step::to_owner());
    return all;
  }
};

template <class Routes>
struct routed : sl::p2p {
  Routes routes;
};

/// Block rows, with any lines for the expand.
struct along {
  sl::grid_lines lines;

  [[nodiscard]] sl::placement place(const sl::ownership& /*rows*/,
                                    const sl::ownership& /*cols*/) const {
    return {.expand = lines};
  }
};

matrix make_along(const whole_matrix& whole, const sl::grid_lines& lines,
                  const sl::any_transport& transport = {}) {
  return {world(), whole.share(world()), {{}, along{lines}, transport}};
}

int log2_of(int power) { return std::countr_zero(static_cast<unsigned>(power)); }

/// Section 3.1.4 of the BBA paper, for a full matrix on an npy × npx grid of powers of two.
void check_bba_formulas(int npy, int npx) {
  CAPTURE(npy, npx);
  const int p = npy * npx;
  const int n = 3 * p;
  const whole_matrix whole = test::full(n, n);
  for (const char* transport : {"p2p", "put"}) {
    const matrix a = make(world(), whole, "bba", sl::any_transport(transport), {npy, npx});
    test::check_product(a, whole);
    const sl::traffic t = a.traffic();
    CHECK(t.messages_max == 2 * log2_of(npx) + log2_of(npy / npx) + 1);
    // Equation 3 without its last term, which stands for padding that is not sent here.
    CHECK(t.words_max == n / npy + n / npx - n / p);
    if (npy != npx) continue;
    CHECK(t.words_max == n * (2 * npx - 1) / p);
    const int off_diagonal = p - npx;
    CHECK(t.messages == p * 2 * log2_of(npx) + off_diagonal);
    CHECK(t.words == p * 2 * (n / npx - n / p) + off_diagonal * n / p);
  }
}

}  // namespace

TEST_CASE("bba sends what its paper says on 2x2, 4x2 and 4x4 grids", "[wide]") {
  const int ranks = world().size();
  const auto [npy, npx] = sl::detail::fitted({}, ranks);
  if (ranks >= 4 && std::has_single_bit(static_cast<unsigned>(ranks))) check_bba_formulas(npy, npx);

  const int n = 2 * ranks;  // the bound on the words holds on every grid
  const sl::traffic t = make(world(), test::full(n, n), "bba", sl::p2p{}).traffic();
  CHECK(t.words_max <= n / npy + n / npx - n / ranks);
}

TEST_CASE("bba sends what its paper says on 8x4 and 16x2 grids", "[.][ranks32]") {
  check_bba_formulas(8, 4);
  check_bba_formulas(16, 2);
}

TEST_CASE("bra sends its halo, or the whole vector when the halo is nearly that", "[wide]") {
  const auto& team = world();
  const std::int64_t p = team.size();
  const sl::traffic halo = make(team, test::banded(20 * p, {-3, 0, 1}), "bra", sl::p2p{}).traffic();
  CHECK(halo.messages == 2 * (p - 1));
  CHECK(halo.words == (3 + 1) * (p - 1));

  whole_matrix dense = test::full(20 * p, 20 * p);
  std::erase_if(dense.entries, [](const auto& e) { return e.column % 20 == 0; });
  const sl::traffic whole = make(team, dense, "bra", sl::p2p{}).traffic();
  CHECK(whole.messages_max == p - 1);
  CHECK(whole.words_max == 20 * (p - 1));
}

TEST_CASE("the reported traffic is what the transport is given", "[wide]") {
  const auto team = test::on_node(world().rank() / 3);
  std::vector<sent_message> log;
  const watched direct{&log};
  for (const whole_matrix& whole : {test::scattered(300, 280, 2), test::full(70, 70)}) {
    for (const char* partitioner : test::partitioners) {
      for (const auto& transport : {sl::any_transport(direct), {sl::tap<watched>{direct}}}) {
        CAPTURE(whole.rows, partitioner, transport.routes);
        const matrix a = make(team, whole, partitioner, transport);
        log.clear();
        test::multiply(a);
        REQUIRE(a.traffic() == total_of(team, log));
      }
    }
  }
}

TEST_CASE("under TAP a value or a partial sum crosses once, in one message per pair of nodes",
          "[wide]") {
  const int rank = world().rank();
  const whole_matrix whole = test::scattered(480, 480, 2);
  const auto owners = sl::ownership::even(480, world().size());
  for (const int node : {rank / 4, rank % 3, rank == 0 ? 0 : 1 + rank / 5}) {
    const auto team = test::on_node(node);
    const auto node_of = [&](global_index i) { return team.nodes()[owners.owner(i)]; };
    std::set<std::pair<int, int>> links;
    std::set<std::pair<int, global_index>> values;  // which node needs which entry of x
    std::set<std::pair<int, global_index>> sums;    // which node adds to which entry of y
    for (const auto& [i, j, value] : whole.entries) {
      if (node_of(i) == node_of(j)) continue;
      links.emplace(node_of(j), node_of(i));
      values.emplace(node_of(i), j);
      sums.emplace(node_of(j), i);
    }
    for (const auto& [partitioner, words] : {std::pair("bra", values), {"bca", sums}}) {
      const sl::traffic t = make(team, whole, partitioner, sl::tap<sl::p2p>{}).traffic();
      CHECK(t.internode_messages == std::ssize(links));
      CHECK(t.internode_words == std::ssize(words));
    }
  }
}

TEST_CASE("TAP spreads a node's messages over its ranks", "[wide]") {
  for (const int per_node : {2, 3, 4}) {
    const auto team = test::on_node(world().rank() / per_node);
    const int mine = team.nodes()[team.rank()];
    const auto ranks_here = std::ranges::count(team.nodes(), mine);
    const int other_nodes = team.nodes().back();
    for (const char* partitioner : {"bra", "bca"}) {
      CAPTURE(per_node, partitioner);
      std::vector<sent_message> log;
      test::multiply(make(team, test::full(48, 48), partitioner, sl::tap<watched>{{&log}}));
      const auto crossings =
          std::ranges::count_if(log, [&](sent_message m) { return team.nodes()[m.peer] != mine; });
      CHECK(crossings >= other_nodes / ranks_here);
      CHECK(crossings <= (other_nodes + ranks_here - 1) / ranks_here);
    }
  }
}

TEST_CASE("nas:A on 4 nodes of 4 ranks crosses in 12 messages under TAP, against 192", "[wide]") {
  SKIP_UNLESS(world().size() == 16);
  const auto team = test::on_node(world().rank() / 4);
  constexpr global_index order = 14000;
  const auto rows = sl::gallery(team, "nas:A");
  const sl::traffic direct = matrix(team, rows).traffic();
  const sl::traffic tap = matrix(team, rows, {.transport = sl::tap<sl::p2p>{}}).traffic();
  CHECK(direct.internode_messages == 192);
  CHECK(direct.internode_words == 12 * order);
  CHECK(tap.internode_messages == 12);
  CHECK(tap.internode_words == 3 * order);
}

TEST_CASE("a transport's own router decides the messages", "[wide]") {
  const auto& team = world();
  const std::int64_t p = team.size();
  const whole_matrix whole = test::full(5 * p, 5 * p);
  for (const char* partitioner : test::partitioners) {
    test::check_product(make(team, whole, partitioner, routed<via_hub>{}), whole);
  }
  // The hub gets each piece once, and sends each other rank all but its own.
  const sl::traffic t = make(team, whole, "bra", routed<via_hub>{}).traffic();
  CHECK(t.messages == 2 * (p - 1));
  CHECK(t.words == 5 * (p - 1) + 5 * (p - 1) * (p - 1));

  if (p == 1) return;
  const auto refusal = [&](const sl::any_transport& transport) {
    return test::refusal(team, [&] { make(team, whole, "bra", transport); });
  };
  CHECK_THAT(refusal(routed<via_hub>{{}, {-1}}), ContainsSubstring("from rank 0 to rank -1"));
  CHECK_THAT(refusal(routed<via_hub>{{}, {0, false}}), ContainsSubstring("ends on rank 0"));
  CHECK_THAT(refusal(routed<via_hub>{{}, {0, team.rank() == 1}}),
             ContainsSubstring("disagree on the routing"));
}

TEST_CASE("a routing may be given by name") {
  static_assert(sl::tap<sl::p2p>::routes == sl::routing::via_nodes);
  const auto team = test::on_node(world().rank() / 2);
  const whole_matrix whole = test::full(40, 40);
  const auto traffic = [&](const sl::any_transport& x) {
    return make(team, whole, "bra", x).traffic();
  };
  const std::int64_t nodes = team.nodes().back() + 1;
  CHECK(traffic(routed<sl::routing>{{}, sl::routing::via_nodes}).internode_messages ==
        nodes * (nodes - 1));

  sl::any_transport changed("tap");
  CHECK(changed.routes == sl::routing::via_nodes);
  changed.routes = sl::routing::as_partitioned;
  CHECK(traffic(changed) == traffic(sl::p2p{}));
}

TEST_CASE("a user's partitioner can ask for recursive doubling", "[wide]") {
  const int p = world().size();
  const int n = 20 * p;
  const whole_matrix whole = test::full(n, n);
  const matrix a = make_along(whole, sl::recursively(sl::grid_columns({p, 1})));
  test::check_product(a, whole);
  CHECK(a.traffic().words_max == n - n / p);
  if (std::has_single_bit(static_cast<unsigned>(p))) CHECK(a.traffic().messages_max == log2_of(p));

  // These lines do not suit block rows, which need entries from every line.
  const sl::grid_lines unsuited = sl::grid_rows(sl::detail::fitted({}, p));
  for (const char* transport : {"p2p", "collective"}) {
    for (const sl::grid_lines& lines : {unsuited, sl::recursively(unsuited)})
      test::check_product(make_along(whole, lines, sl::any_transport(transport)), whole);
  }
}

TEST_CASE("grid lines that do not fit the ranks are refused") {
  const int p = world().size();
  const auto refuses = [&](const char* phrase, const auto& change) {
    sl::grid_lines lines = sl::grid_columns({p, 1});
    change(lines);
    CHECK_THAT(test::refusal(world(), [&] { make_along(test::full(9, 9), lines); }),
               ContainsSubstring(phrase));
  };
  refuses("relays, not", [](auto& lines) { lines.relay.pop_back(); });
  refuses("in line -1", [](auto& lines) { lines.line_of[0] = -1; });
  refuses("no permutation", [&](auto& lines) { lines.relay[0] = p; });
  if (p < 3) return;
  refuses("no permutation", [](auto& lines) { lines.relay[0] = 1; });
  refuses("line 1 has 1 ranks", [](auto& lines) { lines.line_of[0] = 1; });
  refuses("disagree on the partitioner",
          [](auto& lines) { std::swap(lines.relay[0], lines.relay[world().rank()]); });
}

TEST_CASE("TAP's messages between nodes are on their way when local work begins", "[wide]") {
  const sl::mpi::team team(world().communicator(), {.node = world().rank() / 3});
  const auto owners = sl::ownership::even(team.size(), team.size());
  std::vector<global_index> others(team.size());
  std::iota(others.begin(), others.end(), 0);
  std::erase(others, team.rank());
  const std::int64_t nodes = team.nodes().back() + 1;
  for (const auto towards : {sl::detail::direction::expand, sl::detail::direction::fold}) {
    std::vector<sent_message> log;
    const sl::detail::network net(team, sl::tap<watched>{{.log = &log}});
    sl::detail::exchange<double> all(net, sl::detail::halo_route(net, owners, others), towards);
    std::fill_n(all.wanted(), others.size(), 1.0);
    double mine = 1;
    all.start(&mine);
    const std::vector<sent_message> started = log;
    if (towards == sl::detail::direction::expand) {
      all.finish_expand();
    } else {
      all.finish_fold([&](std::size_t /*at*/, double term) { mine += term; });
      CHECK(mine == team.size());
    }
    CHECK(total_of(team, started).internode_messages == nodes * (nodes - 1));
  }
}

TEST_CASE("waiting is charged to the phase that waits, while the timing is on") {
  const auto& team = world();
  constexpr double delay = 0.005;
  for (const char* partitioner : {"bra", "bca", "bba"}) {
    CAPTURE(partitioner);
    const matrix a = make(team, test::full(28, 28), partitioner, watched{.finish_ms = 5});
    const auto total = [&] {
      const sl::phase_times t = a.phase_times();
      return t.local + t.transpose + t.expand + t.fold;
    };
    test::multiply(a);
    CHECK(total() == 0);

    a.time_phases();
    test::multiply(a);
    a.time_phases(false);
    const sl::phase_times t = a.phase_times();
    const auto [height, width] = a.grid();
    CHECK(t.local > 0);
    if (height > 1) CHECK(t.expand >= delay);
    if (width > 1) CHECK(t.fold >= delay);
    CHECK((height > 1 && width > 1 ? t.transpose >= delay : t.transpose == 0));

    const double timed = total();
    test::multiply(a);
    CHECK(total() == timed);
    a.time_phases();
    CHECK(total() == 0);
  }
}
