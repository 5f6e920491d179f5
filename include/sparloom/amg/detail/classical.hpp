#pragma once

#include <string>

#include <sparloom/amg/detail/classical/aggressive.hpp>
#include <sparloom/amg/detail/extended_i.hpp>
#include <sparloom/amg/detail/multipass.hpp>
#include <sparloom/amg/detail/splitting.hpp>

namespace sparloom::detail {

/// Collective. The splitting is a pointer, so that all splittings share one instantiation.
template <Scalar T>
coarse_points choose_coarse_points(const level<T>& fine, const strength<T>& links, splitter method,
                                   bool aggressive) {
  const strength_graph graph = strength_graph_of(
      fine.team(), fine.a, fine.halo,
      [&](local_index i, local_index /*j*/, T value) { return links.strong(i, value); });
  coarse_points points = numbered(graph, method(graph));
  if (aggressive) return aggressive_points<T>({fine, links, points}, graph, method);
  return points;
}

/// Local.
inline coarse_roots roots_of(const coarse_points& points) {
  buffer<local_index> rows(points.coarse.owned());
  for (local_index i = 0, found = 0; found < std::ssize(rows); ++i) {
    rows[found] = i;
    found += points.contains(i) ? 1 : 0;
  }
  return {std::move(rows)};
}

template <Scalar T>
prolongation<T> coarsen_classically(const fine_level<T>& given, interpolation_fill fill,
                                    const classical_method<T>& how) {
  const auto fine = level<T>::of(given);
  const strength<T> links(fine.team(), fine.a, fine.halo, fine.norms, how.strength);
  const bool aggressive = fine.depth < how.aggressive_levels;
  const auto points = choose_coarse_points(fine, links, how.split, aggressive);
  const cf_splitting<T> split(fine, links, points);
  // With one weight in each row, the coarse matrix has no more entries than the fine one.
  const bool low_fill = fill == interpolation_fill::low;
  setup_matrix<T> p =
      aggressive || low_fill
          ? multipass(split, aggressive ? aggressive_distance : 1, low_fill ? 1 : how.truncation)
          : how.interpolate(split, how.truncation);
  return {std::move(p), {}, roots_of(points)};
}

}  // namespace sparloom::detail
