#pragma once

#pragma push_macro("I")  // <complex.h> defines it, and Boost names template parameters so
#undef I
#include <boost/graph/graph_traits.hpp>
#include <boost/iterator/counting_iterator.hpp>
#include <boost/iterator/transform_iterator.hpp>
#pragma pop_macro("I")

#include <span>
#include <utility>

#include <sparloom/core/index.hpp>

namespace sparloom::detail {

/// Borrowed CSR arrays as a graph of Boost.Graph: a vertex for each row, and an edge from it to
/// each of its columns, all of which must be rows too. Algorithms for undirected graphs need a
/// symmetric pattern. It models IncidenceGraph, AdjacencyGraph and VertexListGraph.
struct csr_graph {
  std::span<const entry_index> offsets;
  std::span<const local_index> columns;

  using vertex_descriptor = local_index;
  using edge_descriptor = std::pair<local_index, local_index>;
  using vertices_size_type = local_index;
  using edges_size_type = entry_index;
  using degree_size_type = local_index;

  struct edge_from {
    local_index source = 0;
    edge_descriptor operator()(local_index target) const { return {source, target}; }
  };

  using vertex_iterator = boost::counting_iterator<local_index>;
  using adjacency_iterator = const local_index*;
  using out_edge_iterator = boost::transform_iterator<edge_from, adjacency_iterator>;

  using directed_category = boost::undirected_tag;
  using edge_parallel_category = boost::disallow_parallel_edge_tag;
  struct traversal_category : boost::incidence_graph_tag,
                              boost::adjacency_graph_tag,
                              boost::vertex_list_graph_tag {};

  static constexpr local_index null_vertex() { return -1; }
};

inline local_index num_vertices(const csr_graph& g) {
  return static_cast<local_index>(g.offsets.size()) - 1;
}

inline std::pair<csr_graph::vertex_iterator, csr_graph::vertex_iterator> vertices(
    const csr_graph& g) {
  return {0, num_vertices(g)};
}

inline std::pair<const local_index*, const local_index*> adjacent_vertices(local_index v,
                                                                           const csr_graph& g) {
  return {g.columns.data() + g.offsets[v], g.columns.data() + g.offsets[v + 1]};
}

inline std::pair<csr_graph::out_edge_iterator, csr_graph::out_edge_iterator> out_edges(
    local_index v, const csr_graph& g) {
  const auto [begin, end] = adjacent_vertices(v, g);
  return {{begin, {v}}, {end, {v}}};
}

inline local_index out_degree(local_index v, const csr_graph& g) {
  return static_cast<local_index>(g.offsets[v + 1] - g.offsets[v]);
}

inline local_index source(csr_graph::edge_descriptor e, const csr_graph& /*g*/) { return e.first; }
inline local_index target(csr_graph::edge_descriptor e, const csr_graph& /*g*/) { return e.second; }

}  // namespace sparloom::detail
