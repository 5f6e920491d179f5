#pragma once

// A Boost.Graph graph as a matrix: its links, or its Laplacian.

#pragma push_macro("I")  // <complex.h> defines it, and Boost names template parameters so
#undef I
#include <boost/container_hash/hash.hpp>
#include <boost/graph/graph_traits.hpp>
#include <boost/property_map/property_map.hpp>
#include <boost/range/iterator_range_core.hpp>
#pragma pop_macro("I")

#include <concepts>
#include <unordered_map>
#include <vector>

#include <sparloom/matrix/detail/assemble.hpp>

namespace sparloom {
namespace detail::property {

using boost::get;  // in `sparloom` that name is a transport, which would hide every map's own

template <class Map, class Key>
auto value_at(const Map& map, const Key& key) -> decltype(get(map, key)) {
  return get(map, key);
}

}  // namespace detail::property

/// A Boost.Graph graph that lists its vertices, and the edges out of each.
template <class G>
concept BoostGraph = requires(const G& g, typename boost::graph_traits<G>::vertex_descriptor v) {
  vertices(g);
  target(*out_edges(v, g).first, g);
};

/// A property map that gives each edge of `G` a number.
template <class W, class G>
concept EdgeWeights = requires(const W& w, typename boost::graph_traits<G>::edge_descriptor e) {
  { detail::property::value_at(w, e) } -> std::convertible_to<double>;
};

namespace detail {

/// Collective. The rows of the adjacency matrix, or of the `laplacian`.
template <class G, class W>
csr_rows<double> rows_from_edges(const any_team& team, const G& graph, const W& weights,
                                 bool laplacian) {
  return agree(team, [&] {
    using vertex = typename boost::graph_traits<G>::vertex_descriptor;
    std::unordered_map<vertex, global_index, boost::hash<vertex>> number;
    for (const vertex v : boost::make_iterator_range(vertices(graph))) {
      number.emplace(v, std::ssize(number));
    }
    require_same(team, std::ssize(number), "the number of vertices");
    const ownership nodes = ownership::even(std::ssize(number), team.size());
    std::vector<triplet<double>> entries;
    for (const auto& [v, i] : number) {
      if (nodes.owner(i) != team.rank()) continue;
      for (const auto edge : boost::make_iterator_range(out_edges(v, graph))) {
        const auto weight = static_cast<double>(property::value_at(weights, edge));
        const global_index j = number.at(target(edge, graph));
        if (!laplacian) entries.push_back({i, j, weight});
        if (laplacian && i != j) entries.insert(entries.end(), {{i, j, -weight}, {i, i, weight}});
      }
    }
    return assemble(team, nodes, nodes.size(), entries);
  });
}

}  // namespace detail

/// This rank's even share of the rows of the adjacency matrix, whose entry (i, j) sums the
/// `weights` of the edges from node i to node j. Node i is the i-th of `vertices(graph)`, so the
/// graph needs no vertex index. An undirected edge goes both ways. Every rank gives the whole
/// graph.
///
/// Collective. Throws `error` if the ranks' graphs differ in size, or for a weight that is not
/// finite. Borrows nothing.
template <BoostGraph G, EdgeWeights<G> W = boost::static_property_map<double>>
csr_rows<double> links_of(const any_team& team, const G& graph, const W& weights = W(1.0)) {
  return detail::rows_from_edges(team, graph, weights, /*laplacian=*/false);
}

/// The rows of the Laplacian D − `links_of`, where the diagonal D makes every row sum to zero.
/// Loops drop out. The matrix is singular, so solve with its `find_nullspace`.
///
/// Collective. Throws as `links_of` does. Borrows nothing.
template <BoostGraph G, EdgeWeights<G> W = boost::static_property_map<double>>
csr_rows<double> laplacian_of(const any_team& team, const G& graph, const W& weights = W(1.0)) {
  return detail::rows_from_edges(team, graph, weights, /*laplacian=*/true);
}

}  // namespace sparloom
