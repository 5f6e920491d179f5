// The cost model, its calibration and file, forecasts, and the transport that chooses.

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/io/machine_file.hpp>
#include <sparloom/model/forecast.hpp>
#include <sparloom/model/measure.hpp>

#include "comm/watched.hpp"

namespace sl = sparloom;

namespace {

using test::watched;
using whole_matrix = test::whole_matrix<double>;
using matrix = test::routed_matrix;

sl::product_forecast forecast_of(const whole_matrix& whole, const sl::any_partitioner& partitioner,
                                 const sl::any_transport& transport,
                                 const sl::forecast_options& options) {
  const sl::self alone(test::world().rank() == 0 ? 2 : 1);
  return sl::forecast(alone, whole.share(alone), partitioner, transport, options);
}

/// Everything is free.
sl::machine free_machine() { return {{}, {}, {}, {}, {0, 1, 0, 0}, 1, 0, 0}; }

/// Only messages between nodes cost, one second each.
sl::machine slow_network() {
  sl::machine m = free_machine();
  m.injection.alpha = 1;
  return m;
}

/// Only stages cost, one second each.
sl::machine slow_stages() {
  sl::machine m = free_machine();
  m.socket.latency = m.node.latency = m.network.latency = 1;
  return m;
}

/// The text of the nominal machine, with the line that begins with `start` replaced.
std::string edited(const std::string& start, const std::string& line) {
  std::string text = "\n" + sl::detail::machine_text({});
  const std::size_t at = text.find("\n" + start) + 1;
  return text.replace(at, text.find('\n', at) - at, line).substr(1);
}

}  // namespace

TEST_CASE("a forecast counts what the launched ranks count", "[wide]") {
  const int ranks = test::world().size();
  const int per_node = ranks > 6 ? 3 : 2;
  const auto team = test::on_node(test::world().rank() / per_node);
  // The other transports take the routes of p2p or tap; the program's tests go through them all.
  const std::vector<sl::any_transport> transports{sl::p2p{}, sl::collective{}, sl::tap<sl::p2p>{},
                                                  sl::automatic_tap<sl::p2p>{slow_network()}};
  for (const whole_matrix& whole : {test::scattered(300, 280, 2), test::full(40, 40)}) {
    const sl::ownership owners = test::ragged(whole.rows, ranks, 1);
    for (const char* name : test::partitioners) {
      for (const sl::any_transport& transport : transports) {
        CAPTURE(whole.rows, name, transport.routes);
        const sl::any_partitioner partitioner(name);
        const matrix a(team, whole.share(owners, team.rank()), {{}, partitioner, transport});
        const sl::product_forecast seen = forecast_of(
            whole, partitioner, transport, {ranks, per_node, owners, {}, slow_network()});
        REQUIRE(seen.traffic == a.traffic());
        REQUIRE(seen.grid == a.grid());
        REQUIRE(seen.nnz_max == sl::detail::max_all(team, a.local_nnz()));
      }
    }
  }
}

TEST_CASE("each term of the model gives what can be worked out by hand") {
  // Each of 8 ranks sends 80 bytes to every other: 1 on its socket, 2 more on its node, 4 beyond.
  const auto seconds = [](const auto& change, int per_node = 4) {
    sl::machine m = free_machine();
    m.sockets = 2;
    change(m);
    const sl::product_forecast f =
        forecast_of(test::full(80, 80), {}, {}, {8, per_node, {}, {}, m});
    return std::pair(f.seconds(), f.local_seconds + f.communication_seconds_max);
  };
  const auto both = [](double time) { return std::pair(time, time); };
  CHECK(seconds([](sl::machine& m) { m.nonzero = 2; }) == both(2 * 800));
  CHECK(seconds([](sl::machine& m) { m.socket.short_message = {3, 1}; }) == both(3 + 80));
  CHECK(seconds([](sl::machine& m) { m.node.short_message = {3, 1}; }) == both(2 * (3 + 80)));
  CHECK(seconds([](sl::machine& m) { m.queue_search = 1; }) == both(7 * 7));
  CHECK(seconds([](sl::machine& m) { m.node.latency = 2, m.network.latency = 5; }) == both(5));

  const auto with_limits = [&](int short_limit, int eager_limit) {
    return seconds([&](sl::machine& m) {
      m.network = {0, short_limit, eager_limit, {1, 0}, {10, 0}, {100, 0}};
    });
  };
  CHECK(with_limits(81, 81) == both(4));
  CHECK(with_limits(80, 81) == both(40));
  CHECK(with_limits(8, 80) == both(400));

  // Max-rate: k · s / min(R_node, k · R_rank), with k = 4, s = 320 and R_rank = 1.
  for (const double node_rate : {2, 8}) {
    CHECK(seconds([&](sl::machine& m) {
            m.network.short_message.beta = 1;
            m.injection.beta = 1 / node_rate;
          }) == both(4 * 320 / std::min(node_rate, 4.0)));
  }

  // Two switches of two nodes: 16 messages leave each, on 4 uplinks or on one.
  const auto two_switches = [](sl::machine& m) { m.switches = sl::switch_costs{2, 4, 7, 1}; };
  CHECK(seconds(two_switches, 2) == std::pair(7 + 16 * 80 / 4.0, 7 + 16 * 80.0));
}

TEST_CASE("the ranking lists each composition as it is forecast alone, fastest first") {
  const sl::self alone(1);
  const whole_matrix whole = test::scattered(400, 400, 5);
  const sl::forecast_options options{16, 4, {}, {}, slow_network()};
  const auto ranking = sl::forecast(alone, whole.share(alone), options);
  REQUIRE(ranking.size() == 10);
  double before = 0;
  for (const auto& [partitioner, transport, product] : ranking) {
    const sl::product_forecast single =
        forecast_of(whole, sl::any_partitioner(partitioner), sl::any_transport(transport), options);
    CHECK(product.traffic == single.traffic);
    CHECK(product.imbalance == Approx(16.0 * product.nnz_max / whole.entries.size()));
    CHECK(std::exchange(before, single.seconds()) <= product.seconds());
  }
  CHECK(ranking.front().transport == "tap");
  CHECK(ranking.back().product.seconds() >= 4 * 12);  // no better than bra's direct messages
}

TEST_CASE("a forecast refuses what no run could be") {
  const auto refuses = [](const sl::forecast_options& options, const char* phrase) {
    CHECK_THROWS_WITH(
        forecast_of(test::full(6, 6), sl::partition::block_block{{2, 2}}, {}, options),
        ContainsSubstring(phrase));
  };
  refuses({0}, "ranks, not 0");
  refuses({4, -1}, "ranks_per_node is -1");
  refuses({3}, "2 x 2 does not fit 3 ranks");
  refuses({4, 0, sl::ownership::even(7, 4)}, "7 rows on 4 ranks, not of 6 on 4");
  refuses({4, 0, {}, 0}, "scalar_bytes is 0");
  refuses({4, 0, {}, {}, {.nonzero = std::nan("")}}, "nonzero is nan");
}

TEST_CASE("the automatic transport takes the faster way, by model and by trial") {
  const int ranks = test::world().size();
  SKIP_UNLESS(ranks >= 4);
  const auto team = test::on_node(test::world().rank() * 2 / ranks);
  const whole_matrix whole = test::full(28, 28);
  for (const char* partitioner : {"bra", "bca"}) {
    const auto traffic_under = [&](const sl::any_transport& transport) {
      const matrix a = test::make(team, whole, partitioner, transport);
      test::check_product(a, whole);
      return a.traffic();
    };
    const sl::traffic direct = traffic_under(sl::p2p{});
    const sl::traffic tap = traffic_under(sl::tap<sl::p2p>{});
    REQUIRE(direct != tap);
    CHECK(traffic_under(sl::automatic_tap<sl::put>{slow_network()}) == tap);
    CHECK(traffic_under(sl::automatic_tap<sl::p2p>{slow_stages()}) == direct);
    CHECK(traffic_under(sl::automatic_tap<watched>{.inner = {.crossing_ms = 4}}) == tap);
    CHECK(traffic_under(sl::automatic_tap<watched>{.inner = {.start_ms = 2}}) == direct);
    // Rank 0's model alone would choose otherwise than the others'.
    const sl::traffic mixed = traffic_under(
        sl::automatic_tap<sl::p2p>{team.rank() == 0 ? slow_stages() : slow_network()});
    CHECK((mixed == direct || mixed == tap));
  }
  sl::automatic_tap<sl::p2p> odd;
  if (team.rank() == 1) odd.model.emplace();
  CHECK_THAT(test::refusal(team, [&] { matrix(team, whole.share(team), {.transport = odd}); }),
             ContainsSubstring("whether the transport has a model"));
}

TEST_CASE("calibration recovers a machine whose times are known", "[wide]") {
  // 4 nodes of 2 sockets, whose ranks alternate between them; 2 nodes share a switch's one uplink.
  const int rank = test::world().rank();
  SKIP_UNLESS(test::world().size() == 16);
  const auto team = test::on_node(rank / 4);
  const sl::locality_costs socket{1e-7, 128, 4096, {1e-7, 1e-10}, {3e-7, 2e-10}, {2e-6, 1e-10}};
  const sl::locality_costs node{3e-7, 256, 2048, {2e-7, 1e-10}, {5e-7, 3e-10}, {3e-6, 2e-10}};
  const sl::locality_costs network{2e-6, 512, 16384, {4e-7, 1e-10}, {9e-7, 4e-10}, {6e-6, 3e-10}};
  const sl::message_cost injection{2e-7, 1e-10};
  const auto timer = [&](const sl::plan& p) {
    const auto n = static_cast<double>(p.send.peers.size());
    const auto senders = sl::detail::sum_all(team, rank < 4 && n > 0 ? 1 : 0);
    if (n == 0) return sl::detail::max_all(team, 0.0);
    if (n > 100) return sl::detail::max_all(team, 1e-7 * n + 3e-9 * n * n);
    const int peer = p.send.peers.front();
    const double bytes = 8 * p.send.count(0);
    const auto& at = peer / 4 != rank / 4 ? network : (peer % 2 == rank % 2 ? socket : node);
    const sl::message_cost& line = bytes < at.short_limit
                                       ? at.short_message
                                       : (bytes < at.eager_limit ? at.eager : at.rendezvous);
    double each = line.alpha + line.beta * bytes;
    if (&at == &network)
      each = std::max(each, senders * (injection.alpha + injection.beta * bytes));
    if (peer / 8 != rank / 8) each = std::max(each, 2 * 5e-10 * bytes);
    return sl::detail::max_all(team, at.latency + (peer / 8 != rank / 8 ? 1e-6 : 0) + n * each);
  };
  const sl::machine found = sl::detail::measure_messages(team, timer, rank % 2, {2, 1});

  sl::machine known{socket, node, network, injection, {2, 1, 1e-6, 5e-10}, 2, 3e-9};
  known.socket.measured = known.node.measured = known.network.measured = true;
  std::vector<double> values;
  sl::for_each_parameter(known, [&](const auto&, double v) { values.push_back(v); });
  sl::for_each_parameter(found, [&, k = 0](const std::string& name, double v) mutable {
    CAPTURE(name);
    CHECK(v == Approx(values[k++]).epsilon(0.01));
  });
}

TEST_CASE("a machine's text reads back exactly, and no part of it passes for the whole") {
  sl::machine m;
  m.network = {1e-6 / 3, 12, 34, {0.1, 5e-324}, {1000, 0}, {std::sqrt(5.0), 1e-300}, true};
  const std::string text = sl::detail::machine_text(m);
  CHECK(sl::detail::parse_machine(text) == m);
  SKIP_UNLESS(test::world().size() <= 1);
  for (std::size_t length = 0; length + 1 < text.size(); ++length) {
    CHECK_THROWS_AS(sl::detail::parse_machine(text.substr(0, length)), sl::error);
  }
  CHECK(sl::detail::parse_machine(edited("sockets", "\r\n\tsockets  4 # mine\r")).sockets == 4);

  const auto refuses = [](const std::string& start, const std::string& line, const char* phrase) {
    CHECK_THROWS_WITH(sl::detail::parse_machine(edited(start, line), "m.txt"),
                      ContainsSubstring(phrase));
  };
  refuses("sparloom", "sparloom-machine 2", "m.txt, line 1: the file has version 2");
  refuses("sparloom", "1 2 3", "line 1: expected \"sparloom-machine 1\"");
  refuses("socket.latency", "socket.latncy 1", "line 4: unknown parameter 'socket.latncy'");
  refuses("socket.latency", "socket.latency", "line 4: expected a name and a value");
  refuses("socket.latency", "socket.latency -1", "line 4: socket.latency is -1, outside 0");
  refuses("socket.latency", "socket.latency nan", "is NaN");
  refuses("socket.latency", "", "m.txt: socket.latency is missing");
  refuses("socket.latency", "nonzero 1", "nonzero is given twice");
  refuses("socket.measured", "socket.measured 2", "neither 0 nor 1");
  refuses("sockets", "sockets 0", "sockets is 0, below 1");
  refuses("sockets", "sockets 1.5", "not a whole number");
  refuses("sockets", "sockets 4294967297", "above the limit");
  refuses("node.short_limit", "node.short_limit 99999", "above the eager_limit");
  refuses("end", "end\nsockets 1", "more after \"end\"");
}
