#include <fmt/format.h>

#include <memory>
#include <numeric>

#include <sparloom/io/edge_list.hpp>
#include <sparloom/spectral/pagerank.hpp>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"

namespace program {
namespace {

struct pagerank_arguments {
  std::string graph;
  maybe_text out;
  maybe_text out_ids;
  maybe_text personalisation;
  maybe_text damping;
  maybe_text tolerance;
  int max_iterations = sl::pagerank_options<double>{}.max_iterations;
  int top = 10;
  sl::graph_options reading;
};

/// Collective. Ends the stage "read".
sl::graph_rows read_graph(context& run, const pagerank_arguments& given) {
  if (names_gallery(run, given.graph)) {
    if (given.reading.undirected || given.reading.used_ids_only) {
      fail("--undirected and --used-ids-only are for files, not for the gallery");
    }
    sl::graph_rows graph{matrix_source(run, given.graph).read<double>(), {}};
    const auto nodes = sl::ownership::from_counts(run.team, graph.links.size());
    graph.ids.resize(graph.links.size());
    std::iota(graph.ids.begin(), graph.ids.end(), nodes.begin(run.team.rank()));
    return graph;
  }
  check_composition(run);
  run.progress.show("reading");
  sl::graph_rows graph = sl::read_graph(run.team, given.graph, given.reading);
  run.end_stage("read");
  const sl::entry_index links = sl::sum_over_ranks(run.team, graph.links.offsets.back());
  run.out.set("matrix", given.graph);
  run.out.set("rows", graph.links.cols);
  run.out.set("cols", graph.links.cols);
  run.out.set("nnz", links);
  run.out.say("Graph", fmt::format("{}: {}, {}", given.graph, counted(graph.links.cols, "node"),
                                   counted(links, "link")));
  return graph;
}

/// Local. Names a negative weight by the file's ids, which the library does not know.
void refuse_negative_weights(const sl::graph_rows& graph, const std::string& name) {
  const auto& [links, ids] = graph;
  for (sl::local_index i = 0; i < links.size(); ++i) {
    for (sl::entry_index k = links.offsets[i]; k < links.offsets[i + 1]; ++k) {
      if (links.values[k] >= 0) continue;
      fail(name, ": a link from node ", ids[i], " has the weight ", links.values[k],
           ", but weights cannot be negative; without --weighted, all links count alike");
    }
  }
}

/// Collective. The scores and their ids are replaced together or not at all.
void write_results(context& run, const pagerank_arguments& given, const std::vector<double>& scores,
                   const std::vector<sl::global_index>& ids) {
  std::vector<double> real_ids;
  std::vector<sl::dense_file<double>> files;
  if (given.out_ids) {
    if (!ids.empty() && ids.back() > sl::global_index{1} << 53U) {
      fail("--out-ids writes real numbers, which cannot hold the id ", ids.back());
    }
    real_ids.assign(ids.begin(), ids.end());
    files.push_back({*given.out_ids, 1, real_ids});
  }
  if (given.out) files.push_back({*given.out, 1, scores});
  run.progress.show("writing");
  run.lap();
  sl::write_dense_files<double>(run.team, files);
  if (!given.out) return;
  run.end_stage("write");
  run.out.set("out", *given.out);
  run.out.say("Written to", *given.out);
}

exit_status rank_nodes(context& run, const pagerank_arguments& given) {
  sl::pagerank_options<double> options{.max_iterations = given.max_iterations,
                                       .weighted = given.reading.weighted};
  if (given.damping) options.damping = real_argument("--damping", *given.damping);
  if (given.tolerance) options.tolerance = real_argument("--tolerance", *given.tolerance);
  sl::graph_rows graph = read_graph(run, given);
  if (options.weighted) refuse_negative_weights(graph, given.graph);
  const auto nodes = sl::ownership::from_counts(run.team, graph.links.size());
  const auto [order, links] = compose(run, std::move(graph.links));
  std::vector<double> jumps;
  if (given.personalisation) {
    jumps =
        order.to_new(sl::read_vector(run.team, *given.personalisation, nodes), links.row_owners());
    options.personalisation = jumps;
  }
  run.end_stage("setup");

  run.progress.show("iterating");
  sl::pagerank_result<double> found = sl::pagerank(links, options);
  run.end_stage("solve");
  run.out.set("status", std::string(to_string(found.status)));
  run.out.set("iterations", found.iterations);
  run.out.set("error_bound", found.error_bound);
  run.out.say("PageRank", fmt::format("{} after {}; the 1-norm of the error is at most {:.2g}",
                                      to_string(found.status),
                                      counted(found.iterations, "iteration"), found.error_bound));
  const std::vector<double> scores =
      sl::redistribute(run.team, order.to_user(std::move(found.scores)), nodes);
  run.out.say("Top nodes", fmt::format("{:>12}  score", "id"));
  for (int place = 0; const auto [id, score] : top_nodes(run.team, scores, given.top, graph.ids)) {
    run.out.set(fmt::format("top/{}/node", place), id);
    run.out.set(fmt::format("top/{}/score", place++), score);
    run.out.say("", fmt::format("{:>12}  {:.6g}", id, score));
  }
  if (!found.converged()) {
    if (given.out) run.out.say("Not written", *given.out);
    return exit_status::not_reached;
  }
  write_results(run, given, scores, graph.ids);
  return exit_status::done;
}

}  // namespace

command pagerank_command() {
  auto given = std::make_shared<pagerank_arguments>();
  return {
      "pagerank",
      "Rank the nodes of a graph",
      "sparloom pagerank web-Google.txt.gz --used-ids-only --top 5",
      {{"GRAPH", "", &given->graph,
        "An edge list, a Matrix Market file (whose ids count from 1) or a gallery name"},
       output_argument("--out", given->out,
                       "Where to write one score for each node, by ascending id"),
       output_argument("--out-ids", given->out_ids, "Where to write the ids of those nodes"),
       {"--top", "N", &given->top, "How many nodes to list (default: 10)"},
       {"--used-ids-only", "", &given->reading.used_ids_only,
        "Leave out ids that are in no edge, instead of counting them as isolated nodes"},
       {"--undirected", "", &given->reading.undirected, "Let each edge go both ways"},
       {"--weighted", "", &given->reading.weighted,
        "Follow links in proportion to their values, an edge list's third field"},
       {"--personalisation", "FILE", &given->personalisation,
        "A vector of how often the surfer jumps to each node (default: equally)"},
       {"--damping", "D", &given->damping, "How often the surfer follows a link (default: 0.85)"},
       {"--tolerance", "T", &given->tolerance, "For the 1-norm of the error (default: 1e-10)"},
       {"--max-iterations", "N", &given->max_iterations, "Give up after this many"}},
      [given](context& run) { return rank_nodes(run, *given); }};
}

}  // namespace program
