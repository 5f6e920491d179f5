#pragma once

// The directed graph that a classical coarsening splits, and the coarse points that come of it.

#include <span>
#include <utility>

#include <sparloom/comm/exchange.hpp>
#include <sparloom/matrix/spgemm/local_matrix.hpp>

namespace sparloom::detail {

/// The points on which each owned point depends. It borrows the matrix that it was drawn from,
/// whose layout it shares: a row's edges are packed at the start of the row's room.
struct dependencies {
  const any_team& team;
  const index_map& points;
  const route& halo;  ///< brings the other points
  std::span<const entry_index> offsets;
  buffer<local_index> degree;
  buffer<local_index> targets;

  [[nodiscard]] std::span<const local_index> of(local_index i) const {
    return {targets.data() + offsets[i], static_cast<std::size_t>(degree[i])};
  }
  [[nodiscard]] int threads() const { return threads_for(offsets.back(), team.threads()); }
  [[nodiscard]] row_range share(int thread) const {
    return balanced_range(offsets, threads(), thread);
  }
};

/// Local. The entries of `a`, which has whole rows, for which `keep(i, j, value)` holds.
template <Scalar T, class Keep>
dependencies strength_graph_of(const any_team& team, const local_matrix<T>& a, const route& halo,
                               const Keep& keep) {
  dependencies graph{team,
                     a.cols,
                     halo,
                     a.entries.offsets,
                     buffer<local_index>(a.rows.owned()),
                     buffer<local_index>(a.entries.columns.size())};
  on_threads(graph.threads(), [&](int t) {
    const row_range mine = graph.share(t);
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

/// For the owned points and then the others: 1 for a coarse point, 0 for a fine one.
using coarse_marks = buffer<local_index>;

/// The coarse points, numbered in the order of the points themselves.
struct coarse_points {
  static constexpr local_index none = -1;

  index_map coarse;
  buffer<local_index> number;  ///< on `coarse`, of each owned and other point

  [[nodiscard]] bool contains(local_index point) const { return number[point] != none; }
};

/// Collective. It reads only the marks of the owned points.
inline coarse_points numbered(const dependencies& graph, coarse_marks marks) {
  const local_index owned = graph.points.owned();
  local_index count = 0;
  for (local_index i = 0; i < owned; ++i) {
    const local_index mark = std::exchange(marks[i], marks[i] != 0 ? count : coarse_points::none);
    count += mark;
  }
  index_map coarse{ownership::from_counts(graph.team, count), graph.team.rank()};
  fetch_ghosts<local_index>(graph.team, graph.halo, marks);
  for (local_index j = owned; j < graph.points.size(); ++j) {
    if (marks[j] == coarse_points::none) continue;
    const int owner = graph.points.owners.owner(graph.points.global(j));
    coarse.ghosts.push_back(coarse.owners.begin(owner) + std::exchange(marks[j], count++));
  }
  return {std::move(coarse), std::move(marks)};
}

}  // namespace sparloom::detail
