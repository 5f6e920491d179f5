#pragma once

// Classical coarsening, which may be aggressive, with direct and multipass interpolation.

#include <span>
#include <utility>

#include <sparloom/amg/coarsenings.hpp>
#include <sparloom/amg/detail/classical/extended_i.hpp>
#include <sparloom/amg/detail/classical/interpolation.hpp>
#include <sparloom/amg/detail/classical/splitting.hpp>

namespace sparloom {
namespace detail {

/// Local.
inline buffer<local_index> owned_coarse_points(const coarse_points& points) {
  buffer<local_index> rows(points.coarse.owned());
  for (local_index i = 0, found = 0; found < std::ssize(rows); ++i) {
    rows[found] = i;
    found += points.contains(i) ? 1 : 0;
  }
  return rows;
}

/// Collective. A square block on the coarse points. It has an entry where one depends on another,
/// directly or through a fine point.
template <Scalar T>
local_matrix<T> paths_of_two(const cf_splitting<T>& split, const strength_graph& graph) {
  const coarse_points& points = split.points;
  const local_matrix<T> reach = links_to_coarse(split);
  const buffer<local_index> origins = owned_coarse_points(points);
  buffer<entry_index> work{0};
  for (const local_index i : origins) work.push_back(work.back() + graph.degree[i]);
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

/// Collective. If it is `aggressive`, only the coarse points stay that survive a second splitting,
/// or that no other can replace. The splitting is a pointer, so that all share one instantiation.
template <Scalar T>
coarse_points choose_coarse_points(const level<T>& fine, const strength<T>& links, splitter method,
                                   bool aggressive) {
  const strength_graph graph = strength_graph_of(
      fine.team(), fine.a, fine.halo,
      [&](local_index i, local_index /*j*/, T value) { return links.strong(i, value); });
  coarse_points points = numbered(graph, method(graph));
  if (!aggressive) return points;

  const local_matrix<T> paths = paths_of_two<T>({fine, links, points}, graph);
  const route halo = halo_route(fine.net, paths.cols.owners, paths.cols.ghosts);
  const strength_graph distant = strength_graph_of(
      graph.team, paths, halo, [](local_index i, local_index j, T /*count*/) { return i != j; });
  const coarse_marks survives = method(distant);
  coarse_marks marks(graph.points.size());
  parallel_for(fine.size(), threads_of(graph), [&](local_index i) {
    const local_index c = points.number[i];
    marks[i] = c != coarse_points::none && (survives[c] != 0 || distant.degree[c] == 0) ? 1 : 0;
  });
  return numbered(graph, std::move(marks));
}

/// Collective. Fills the empty rows of `p` from the strong neighbours whose rows are filled. These
/// stand in for all entries of their sign, and entries of the diagonal's sign are lumped on it, so
/// neither denominator can cancel.
template <Scalar T>
local_matrix<T> one_more_pass(const cf_splitting<T>& split, local_matrix<T> p, int truncation) {
  using real = real_t<T>;
  const level<T>& fine = split.fine;
  const strength<T>& links = split.links;
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.ghosts, p);
  const auto filled = [&](local_index i) {
    return p.entries.offsets[i + 1] > p.entries.offsets[i];
  };
  const auto terms = [&, truncate = truncator<T>(p.cols, truncation)](
                         local_index i, sparse_accumulator<T>& row) mutable {
    if (filled(i)) return p.entries.for_row(i, [&](local_index j, T w) { row.add(j, w); });
    T used{};
    links.for_strong(i, [&](local_index k, T a_ik) {
      used += static_cast<real>(filled(k)) * a_ik;
      p.entries.for_row(k, [&](local_index j, T w) { row.add(j, times(a_ik, w)); });
    });
    if (used == T{}) return;
    T opposite{};
    T lumped{};
    fine.a.entries.for_row(i, [&](local_index k, T a_ik) {
      if (links.coupled(k)) (links.weight(i, a_ik) > 0 ? opposite : lumped) += a_ik;
    });
    const T factor = -(opposite / used) / (lumped == T{} ? -opposite : lumped);
    for (const local_index j : row.columns()) row[j] = times(factor, row[j]);
    truncate(row);
  };
  return fine.rows_by(p.cols, column_order::sorted, terms);
}

/// Collective. Stüben's direct interpolation, repeated for the points within `passes` strong
/// connections of a coarse one.
template <Scalar T>
setup_matrix<T> multipass(const cf_splitting<T>& split, int passes, int truncation) {
  const auto& [coarse, number] = split.points;
  local_matrix<T> p = piecewise_constant<T>(split.fine.a.rows, {coarse.owners, coarse.rank},
                                            std::span(number).first(split.fine.size()));
  for (int pass = 0; pass < passes; ++pass) p = one_more_pass(split, std::move(p), truncation);
  drop_unused_ghosts(p);
  return with_same_layout(split.matrix(), std::move(p));
}

template <Scalar T>
prolongation<T> coarsen_classically(const fine_level<T>& given, interpolation_fill fill,
                                    const classical_method<T>& how) {
  const auto fine = level<T>::of(given);
  const strength<T> links(fine.team(), fine.a, fine.halo, fine.norms, how.strength);
  const bool aggressive = fine.depth < how.aggressive_levels;
  const auto points = choose_coarse_points(fine, links, how.split, aggressive);
  const cf_splitting<T> split(fine, links, points);
  // After aggressive coarsening every F-point is within three strong edges of a C-point.
  constexpr int aggressive_distance = 3;
  // With one weight in each row, the coarse matrix has no more entries than the fine one.
  const bool low_fill = fill == interpolation_fill::low;
  setup_matrix<T> p =
      aggressive || low_fill
          ? multipass(split, aggressive ? aggressive_distance : 1, low_fill ? 1 : how.truncation)
          : how.interpolate(split, how.truncation);
  return {std::move(p), {}, {owned_coarse_points(points)}};
}

}  // namespace detail

template <Scalar T>
setup_matrix<T> direct::interpolate(const split_level<T>& level, int truncation) {
  return detail::multipass(detail::cf_splitting<T>::of(level), 1, truncation);
}

}  // namespace sparloom
