// PageRank and its inputs.

#include <boost/graph/adjacency_list.hpp>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include <sparloom/graph/links.hpp>
#include <sparloom/io/edge_list.hpp>
#include <sparloom/spectral/pagerank.hpp>

#include "spectral/composed.hpp"
#include "support/scratch.hpp"
#include "support/shared.hpp"
#include "support/systems.hpp"

namespace sl = sparloom;
using sl::global_index;
using sl::detail::text;
using test::composed;
using test::gathered;
using test::refusal;
using test::world;

namespace {

using reals = std::vector<double>;
using indices = std::vector<global_index>;
using whole_matrix = test::whole_matrix<double>;

/// PageRank by its definition, iterated until only rounding is left. `jump` adds up to 1.
reals surf(const whole_matrix& links, bool weighted, const reals& jump) {
  reals out(links.rows);
  for (const auto& [i, j, weight] : links.entries) out[i] += weighted ? weight : 1;
  reals x = jump;
  for (int step = 0; step < 300; ++step) {
    double jumping = 0.15;
    for (global_index i = 0; i < links.rows; ++i) jumping += out[i] == 0 ? 0.85 * x[i] : 0;
    reals next = jump;
    for (double& share : next) share *= jumping;
    for (const auto& [i, j, weight] : links.entries) {
      if (out[i] > 0) next[j] += 0.85 * x[i] * (weighted ? weight : 1) / out[i];
    }
    x = next;
  }
  return x;
}

/// A graph as "ids | row>column:weight ...", by node numbers.
std::string listed(const sl::csr_rows<double>& links, const indices& ids = {}) {
  std::vector<sl::triplet<double>> mine;
  const global_index first =
      sl::ownership::from_counts(world(), links.size()).begin(world().rank());
  for (int i = 0; i < links.size(); ++i) {
    for (auto k = links.offsets[i]; k < links.offsets[i + 1]; ++k) {
      mine.push_back({first + i, links.columns[k], links.values[k]});
    }
  }
  std::string all;
  for (const global_index id : gathered(ids)) all += text(id, ' ');
  all += '|';
  for (const auto& [i, j, weight] : gathered(mine)) all += text(' ', i, '>', j, ':', weight);
  return all;
}

}  // namespace

TEST_CASE("PageRank is within its tolerance of the definition, on every partitioner") {
  auto links = test::patterned<double>(
      200, 200, [](global_index i) { return i % 4; },
      [](global_index i, global_index k) { return test::pick(150, i, k); });
  for (auto& link : links.entries) link.value = std::abs(link.value);
  reals jump(200);
  for (int i = 0; i < 200; i += 2) jump[i] = 0.01;
  for (const char* partitioner : test::partitioners) {
    const auto a = composed(links.share(world()), partitioner);
    reals mine = test::part_of(jump, a.row_owners(), world().rank());
    for (double& share : mine) share *= 300;
    const auto check = [&](const sl::pagerank_options<double>& with, const reals& exact) {
      const auto found = sl::pagerank(a, with);
      const reals scores = gathered(found.scores);
      double error = 0;
      for (int i = 0; i < 200; ++i) error += std::abs(scores[i] - exact[i]);
      REQUIRE(found.converged());
      REQUIRE(error <= found.error_bound);
      REQUIRE(found.error_bound <= with.tolerance);
      REQUIRE(std::accumulate(scores.begin(), scores.end(), 0.0) == Approx(1).epsilon(1e-13));
    };
    check({.tolerance = 1e-3}, surf(links, false, reals(200, 0.005)));
    check({.weighted = true, .personalisation = mine}, surf(links, true, jump));
  }
}

TEST_CASE("PageRank says why it stops, and refuses bad input") {
  const auto a = composed(test::scattered(30, 30, 3).share(world()));
  CHECK(sl::pagerank(a, {.max_iterations = 2}).status == sl::status::iteration_limit);
  CHECK(sl::pagerank(a, {.tolerance = 1e-30}).status == sl::status::stagnation);
  const auto with = [&](const sl::pagerank_options<double>& options) {
    return refusal(world(), [&] { static_cast<void>(sl::pagerank(a, options)); });
  };
  CHECK_THAT(with({.damping = 1}), ContainsSubstring("the damping is 1"));
  CHECK_THAT(with({.tolerance = 0}), ContainsSubstring("the tolerance is 0"));
  CHECK_THAT(with({.weighted = true}), ContainsSubstring("weights cannot be negative"));
  CHECK_THAT(with({.personalisation = a.make_vector(0)}), ContainsSubstring("adds up to 0"));
  CHECK_THAT(with({.personalisation = a.make_vector(-1)}), ContainsSubstring("of node 0"));
  CHECK_THAT(with({.personalisation = reals(31)}), ContainsSubstring("has 31 entries"));
  const auto oblong = composed(test::full(3, 4).share(world()));
  CHECK_THAT(refusal(world(), [&] { static_cast<void>(sl::pagerank(oblong)); }),
             ContainsSubstring("is 3 x 4"));
}

TEST_CASE("Edge lists read alike however they were saved") {
  const test::scratch folder;
  const auto read = [&](const std::string& bytes, const sl::graph_options& options = {},
                        const std::string& name = "g.txt") {
    const sl::graph_rows graph = sl::read_graph(world(), folder.save(bytes, name), options);
    return listed(graph.links, graph.ids);
  };
  for (const char* bytes :
       {"1 4\n4 1\n1 2\n1 4\n", "# Nodes: 3\r\n# From\tTo\n1\t4\r\n4\t1\r\n\r\n1\t2\r\n1\t4",
        "\uFEFFfrom,to\n1,4\n4,1\n% half\n1,2\n1,4\n,\n", "id_1;id_2\r\"1\";4\r4;1\r1;2\r1;4\r",
        " 1 4 7 2020-01-01\n4 1 -1 2020-01-02 # late\n1.0 2.0 0 x\n+1 4 1 2\n"}) {
    CAPTURE(bytes);
    REQUIRE(read(bytes) == "0 1 2 3 4 | 1>2:1 1>4:2 4>1:1");
    REQUIRE(read(bytes, {.used_ids_only = true}, "g.gz") == "1 2 4 | 0>1:1 0>2:2 2>0:1");
  }
  for (const char* bytes :
       {"# ToNodeId\tFromNodeId\tWeight\n1\t2\t0.5\n", "weight,Target ID,Source ID\n,,\n0.5,1,2\n",
        ",a,b,weight\n0,2,1,0.5\n", "weight,a,b\n0.5,2,1\n", "# a small graph\n2 1 0.5\n",
        "\"\",\"from\",\"to\",\"w\"\n\"1\",2,1,0.5\n",
        "src,dst,seen,weight\n2,1,2020-01-01 12:00,0.5\n", ",2,1,\"0.5\",\"a, #b\"\n"}) {
    CAPTURE(bytes);
    REQUIRE(read(bytes, {.weighted = true}) == "0 1 2 | 2>1:0.5");
  }
  CHECK(read("0 1 0.5\n1 1 2\n", {true, true}) == "0 1 | 0>1:0.5 1>0:0.5 1>1:2");
  CHECK(read("9223372036854775807 5\n", {.used_ids_only = true}) ==
        "5 9223372036854775807 | 1>0:1");
  const char* market = "%%MatrixMarket matrix coordinate real general\n3 3 1\n3 1 2.5\n";
  CHECK(read(market) == "1 2 3 | 2>0:2.5");
  CHECK(read(market, {.used_ids_only = true}) == "1 3 | 1>0:2.5");

  const auto refused = [&](const std::string& bytes, bool weighted = false) {
    const auto path = folder.save(bytes, "g.txt");
    return refusal(world(), [&] { sl::read_edge_list(world(), path, {weighted}); });
  };
  CHECK_THAT(refused("# none\n"), ContainsSubstring("g.txt: there are no edges"));
  CHECK_THAT(refused("0 1\n\n2\n"), ContainsSubstring("g.txt, line 3: a field is missing"));
  CHECK_THAT(refused("0 1\n", true), ContainsSubstring("line 1: a field is missing"));
  CHECK_THAT(refused("0 1\n1 2 3\n"), ContainsSubstring("line 2: the first edge has 2 fields"));
  CHECK_THAT(refused("0 1\n1 -2\n"), ContainsSubstring("line 2: the target id is -2"));
  CHECK_THAT(refused("0 1\n1.5 2\n"), ContainsSubstring("line 2: the source id \"1.5\" is not"));
  CHECK_THAT(refused("0 1 1\n1 2 nan\n", true), ContainsSubstring("line 2: the value \"nan\""));
  CHECK_THAT(refused("0 9223372036854775807\n"), ContainsSubstring("the used ids only"));
  CHECK_THAT(refused("# Edges from to\n0 1 2\n"), ContainsSubstring("source must come first"));
  for (const char* bytes : {"id,u,v\n0,5,6\n", "id u v\n0 5 6\n", "# id u v\n0 5 6\n",
                            "# edge,u,v\n0,5,6\n", "_id;source;v\n0;5;6\n"}) {
    CHECK_THAT(refused(bytes), ContainsSubstring("name those two columns source and target"));
  }
  CHECK_THAT(refused("id,from,to,cost\n0,5,6,2\n", true), ContainsSubstring("the weight open"));
  CHECK_THAT(refused("0,1,5%\n", true), ContainsSubstring("percent sign"));
  CHECK_THAT(refused("0,1,\"0,5\"\n", true), ContainsSubstring("decimal comma"));
  CHECK_THAT(refused("0,1,,2020\n", true), ContainsSubstring("the value \"\" is not a number"));
  CHECK_THAT(refused("1,234 5,678\n"), ContainsSubstring("is not a whole number"));
  CHECK_THAT(refused(market), ContainsSubstring("line 1: this is a Matrix Market file"));
}

TEST_CASE("Any Boost.Graph graph gives its links") {
  using weight = boost::property<boost::edge_weight_t, float>;
  boost::adjacency_list<boost::listS, boost::listS, boost::undirectedS, boost::no_property, weight>
      g;
  const std::vector v{add_vertex(g), add_vertex(g), add_vertex(g), add_vertex(g)};
  add_edge(v[0], v[2], 0.5F, g);
  add_edge(v[2], v[1], 3.0F, g);
  add_edge(v[1], v[2], 1.0F, g);
  CHECK(listed(sl::links_of(world(), g)) == "| 0>2:1 1>2:2 2>0:1 2>1:2");
  const auto weighted = sl::links_of(world(), g, get(boost::edge_weight, g));
  CHECK(listed(weighted) == "| 0>2:0.5 1>2:4 2>0:0.5 2>1:4");
  CHECK(weighted.cols == 4);
}

TEST_CASE("PageRank matches the reference on real graphs") {
  const auto folder = test::shared_file("matrices");
  if (!folder) return;
  const auto reference = nlohmann::json::parse(std::ifstream(*folder / "reference.json"));
  const auto check_top = [&](const std::string& name, bool used_only) {
    const auto graph = sl::read_graph(world(), *folder / name, {.used_ids_only = used_only});
    REQUIRE(graph.links.cols == reference[name][used_only ? "used_ids" : "rows"]);
    const auto found = sl::pagerank(composed(graph.links));
    const auto top = sl::top_nodes(world(), found.scores, 5, graph.ids);
    for (int k = 0; k < 5; ++k) {
      const auto& known =
          reference[name][used_only ? "pagerank_top5_used_ids" : "pagerank_top5"][k];
      REQUIRE(top[k].id == known["node"].get<int>() + (name.ends_with(".mtx.gz") ? 1 : 0));
      REQUIRE(top[k].score == Approx(known["score"].get<double>()).epsilon(0).margin(1e-10));
    }
  };
  for (const char* name : {"wiki-Vote.txt.gz", "web-Google_10k.txt.gz"}) {
    CAPTURE(name);
    check_top(name, true);
    if (world().size() == 2 || name[1] == 'i') check_top(name, false);
  }
  for (const char* name : {"wiki-Vote.mtx.gz", "web-Google_10k.mtx.gz", "cond-mat-2005.mtx.gz"}) {
    CAPTURE(name);
    check_top(name, false);
  }
}
