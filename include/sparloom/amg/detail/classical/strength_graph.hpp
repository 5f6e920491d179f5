#pragma once

// The directed graph that a classical coarsening splits, and the coarse points that come of it.

#include <utility>

#include <sparloom/amg/coarsening.hpp>
#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>

namespace sparloom::detail {

inline int threads_of(const strength_graph& graph) {
  return threads_for(graph.offsets.back(), graph.team.threads());
}

/// The points of one thread.
inline row_range share_of(const strength_graph& graph, int thread) {
  return balanced_range(graph.offsets, threads_of(graph), thread);
}

/// Local. The entries of `a`, which is row-distributed, for which `keep(i, j, value)` holds.
template <Scalar T, class Keep>
strength_graph strength_graph_of(const any_team& team, const local_matrix<T>& a, const route& halo,
                                 const Keep& keep) {
  strength_graph graph{team,
                       a.rows.owned(),
                       a.rows.first(),
                       a.cols.ghosts,
                       [&team, &halo, size = a.cols.size()](coarse_marks& marks) {
                         marks.resize(size, 0);
                         fetch_ghosts<local_index>(team, halo, marks);
                       },
                       a.cols,
                       halo,
                       a.entries.offsets,
                       buffer<local_index>(a.rows.owned()),
                       buffer<local_index>(a.entries.columns.size())};
  on_threads(threads_of(graph), [&](int t) {
    const row_range mine = share_of(graph, t);
    for (local_index i = mine.begin; i < mine.end; ++i) {
      local_index* const targets = graph.targets.data() + graph.offsets[i];
      local_index degree = 0;
      a.entries.for_row(i, [&](local_index j, T value) {
        targets[degree] = j;
        degree += keep(i, j, value) ? 1 : 0;
      });
      graph.degree[i] = degree;
    }
  });
  return graph;
}

/// The coarse points, numbered in the order of the points themselves.
struct coarse_points {
  static constexpr local_index none = -1;

  index_map coarse;
  buffer<local_index> number;  ///< on `coarse`, of each owned and other point

  [[nodiscard]] bool contains(local_index point) const { return number[point] != none; }
};

/// Collective. It reads only the marks of the owned points.
inline coarse_points numbered(const strength_graph& graph, coarse_marks marks) {
  const local_index owned = graph.points.owned();
  if (std::ssize(marks) < owned)
    fail("a splitting gives ", marks.size(), " marks on rank ", graph.team.rank(), ", which owns ",
         owned, " points");
  marks.resize(graph.size(), 0);
  local_index count = 0;
  for (local_index i = 0; i < owned; ++i) marks[i] = marks[i] != 0 ? count++ : coarse_points::none;
  index_map coarse{owners_by_count(graph.team, count), graph.team.rank()};
  fetch_ghosts<local_index>(graph.team, graph.halo, marks);
  for (local_index j = owned; j < graph.points.size(); ++j) {
    if (marks[j] == coarse_points::none) continue;
    const int owner = graph.points.owners.owner(graph.points.global(j));
    coarse.ghosts.push_back(coarse.owners.begin(owner) + std::exchange(marks[j], count++));
  }
  return {std::move(coarse), std::move(marks)};
}

}  // namespace sparloom::detail
