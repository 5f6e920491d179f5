#pragma once

// A Boost.Graph graph as a matrix of links.

#include <boost/container_hash/hash.hpp>
#include <boost/graph/graph_traits.hpp>
#include <boost/property_map/property_map.hpp>
#include <boost/range/iterator_range_core.hpp>

#include <concepts>
#include <unordered_map>
#include <vector>

#include <sparloom/matrix/assemble.hpp>

namespace sparloom {

/// A Boost.Graph graph that lists its vertices, and the edges out of each.
template <class G>
concept BoostGraph = requires(const G& g, typename boost::graph_traits<G>::vertex_descriptor v) {
  vertices(g);
  target(*out_edges(v, g).first, g);
};

/// A property map that gives each edge of `G` a number.
template <class W, class G>
concept EdgeWeights = requires(const W& w, typename boost::graph_traits<G>::edge_descriptor e) {
  { get(w, e) } -> std::convertible_to<double>;
};

/// This rank's even share of the rows of the matrix whose entry (i, j) sums the `weights` of the
/// edges from node i to node j. Node i is the i-th of `vertices(graph)`, so the graph needs no
/// vertex index. An undirected edge goes both ways. Every rank gives the whole graph.
///
/// Collective. Throws `error` if the ranks' graphs differ in size, or for a weight that is not
/// finite. Borrows nothing.
template <BoostGraph G, EdgeWeights<G> W = boost::static_property_map<double>>
csr_rows<double> links_of(const any_team& team, const G& graph, const W& weights = W(1.0)) {
  return detail::agree(team, [&] {
    using vertex = typename boost::graph_traits<G>::vertex_descriptor;
    std::unordered_map<vertex, global_index, boost::hash<vertex>> number;
    for (const vertex v : boost::make_iterator_range(vertices(graph))) {
      number.emplace(v, std::ssize(number));
    }
    detail::require_same(team, std::ssize(number), "the number of vertices");
    const ownership nodes = ownership::even(std::ssize(number), team.size());
    std::vector<triplet<double>> links;
    for (const auto& [v, i] : number) {
      if (nodes.owner(i) != team.rank()) continue;
      for (const auto edge : boost::make_iterator_range(out_edges(v, graph))) {
        links.push_back(
            {i, number.at(target(edge, graph)), static_cast<double>(get(weights, edge))});
      }
    }
    return assemble(team, nodes, nodes.size(), links);
  });
}

}  // namespace sparloom
