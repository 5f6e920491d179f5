#pragma once

// For orderings that are serial algorithms: the whole graph of a matrix, on rank 0.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/reordering.hpp>

namespace sparloom::detail {

/// An undirected graph in CSR arrays, with sorted neighbours and without loops.
struct adjacency {
  std::vector<entry_index> offsets;
  buffer<local_index> neighbours;

  [[nodiscard]] local_index size() const { return static_cast<local_index>(offsets.size()) - 1; }
};

struct vertex_pair {
  local_index from;
  local_index to;
};

/// Local. The graph with these `edges`, whichever their direction and however often they come.
inline adjacency symmetrised(local_index vertices, std::span<const vertex_pair> edges) {
  adjacency g{std::vector<entry_index>(vertices + entry_index{1}, 0),
              buffer<local_index>(2 * edges.size())};
  for (const auto [from, to] : edges) {
    ++g.offsets[from];
    ++g.offsets[to];
  }
  std::partial_sum(g.offsets.begin(), g.offsets.end(), g.offsets.begin());
  for (const auto [from, to] : edges) {
    g.neighbours[--g.offsets[from]] = to;
    g.neighbours[--g.offsets[to]] = from;
  }

  entry_index kept = 0;
  for (local_index v = 0; v < vertices; ++v) {
    const auto begin = g.neighbours.begin() + std::exchange(g.offsets[v], kept);
    const auto end = g.neighbours.begin() + g.offsets[v + 1];
    std::sort(begin, end);
    std::for_each(begin, std::unique(begin, end), [&](local_index w) { g.neighbours[kept++] = w; });
  }
  g.neighbours.resize(g.offsets.back() = kept);
  return g;
}

/// Local. The entries of `a` off the diagonal.
template <Scalar T>
buffer<vertex_pair> edges_of(const local_matrix<T>& a) {
  narrow<local_index>(a.rows.owners.size(), "the number of rows to reorder on one rank");
  buffer<vertex_pair> edges;
  edges.reserve(a.entries.values.size());
  a.entries.visit([&](local_index i, local_index j, T /*value*/) {
    if (i == j) return;
    edges.push_back(
        {static_cast<local_index>(a.rows.global(i)), static_cast<local_index>(a.cols.global(j))});
  });
  return edges;
}

/// Collective. The pattern of A + Aᵀ on rank 0, and a graph without vertices on the others.
template <Scalar T>
adjacency gathered_pattern(const any_team& team, const csr_rows<T>& rows) {
  rank_buffers<vertex_pair> edges{{0}, edges_of(square_block(team, rows))};
  edges.offsets.resize(team.size() + 1, std::ssize(edges.items));
  edges = sparse_all_to_all(team, edges);
  return symmetrised(team.rank() == 0 ? static_cast<local_index>(rows.cols) : 0, edges.items);
}

}  // namespace sparloom::detail
