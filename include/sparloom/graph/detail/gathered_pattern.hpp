#pragma once

// For orderings: the whole graph of a matrix on rank 0, and the numbering that a partition gives.

#include <algorithm>
#include <concepts>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/index.hpp>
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

struct part_numbering {
  std::vector<global_index> starts;   ///< of each part, and the end
  std::vector<global_index> numbers;  ///< of each vertex
};

/// Local. The numbering that takes the `parts` in turn, given the part of every vertex.
template <std::integral Part>
part_numbering numbered_by_part(const std::vector<Part>& part_of, int parts) {
  std::vector<global_index> next(parts + 1, 0);
  for (const Part part : part_of) ++next[part + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  part_numbering made{next, std::vector<global_index>(part_of.size())};
  std::ranges::transform(part_of, made.numbers.begin(), [&](Part part) { return next[part]++; });
  return made;
}

}  // namespace sparloom::detail
