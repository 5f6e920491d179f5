#pragma once

// Aggressive coarsening: the coarse points are split once more, before any matrix is formed.

#include <utility>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/interpolation.hpp>

namespace sparloom::detail {

/// After aggressive coarsening every F-point is within three strong edges of a C-point.
inline constexpr int aggressive_distance = 3;

/// Collective. A square block on the coarse points. It has an entry where one depends on another,
/// directly or through a fine point.
template <Scalar T>
local_matrix<T> paths_of_two(const cf_splitting<T>& split, const strength_graph& graph) {
  const coarse_points& points = split.points;
  const local_matrix<T> reach = links_to_coarse(split);
  buffer<local_index> origins;
  buffer<entry_index> work{0};
  for (local_index i = 0; i < split.fine.size(); ++i) {
    if (!points.contains(i)) continue;
    origins.push_back(i);
    work.push_back(work.back() + graph.degree[i]);
  }
  const auto terms = [&](local_index c, sparse_accumulator<T>& row) {
    for (const local_index k : graph.of(origins[c])) {
      reach.entries.for_row(k, [&](local_index j, T value) {
        if (points.contains(k) || split.links.strong(k, value)) row.add(j, T{1});
      });
    }
  };
  local_matrix<T> paths{
      {reach.cols.owners, reach.cols.rank},
      reach.cols,
      build_rows<T>(work, reach.cols.size(), graph.team.threads(), column_order::any, terms)};
  drop_unused_ghosts(paths);
  return paths;
}

/// Collective. The coarse points that survive a second splitting, or that no other can replace.
template <Scalar T>
coarse_points aggressive_points(const cf_splitting<T>& split, const strength_graph& graph,
                                splitter method) {
  const local_matrix<T> paths = paths_of_two(split, graph);
  const route halo = halo_route(split.fine.net, paths.cols.owners, paths.cols.ghosts);
  const strength_graph distant = strength_graph_of(
      graph.team, paths, halo, [](local_index i, local_index j, T /*count*/) { return i != j; });
  const coarse_marks survives = method(distant);
  coarse_marks marks(graph.points.size());
  parallel_for(split.fine.size(), threads_of(graph), [&](local_index i) {
    const local_index c = split.points.number[i];
    marks[i] = c != coarse_points::none && (survives[c] != 0 || distant.degree[c] == 0) ? 1 : 0;
  });
  return numbered(graph, std::move(marks));
}

}  // namespace sparloom::detail
