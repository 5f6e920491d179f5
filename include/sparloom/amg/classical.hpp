#pragma once

#include <string>

#include <sparloom/amg/classical/aggressive.hpp>
#include <sparloom/amg/extended_i.hpp>
#include <sparloom/amg/multipass.hpp>
#include <sparloom/amg/splitting.hpp>

namespace sparloom {
namespace detail {

/// Collective. The splitting is a pointer, so that all splittings share one instantiation.
template <Scalar T>
coarse_points choose_coarse_points(const level<T>& fine, const strength<T>& links, splitter method,
                                   bool aggressive) {
  const dependencies graph = strength_graph_of(
      fine.team(), fine.a, fine.halo,
      [&](local_index i, local_index /*j*/, T value) { return links.strong(i, value); });
  coarse_points points = numbered(graph, method(graph));
  if (aggressive) return thinned<T>({fine, links, points}, graph, method);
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

}  // namespace detail

/// Classical AMG, after Ruge and Stüben: some of the unknowns form the coarse level, and the others
/// are interpolated from them. It takes no notice of blocks or near-nullspace vectors.
///
/// An `amg` built with it throws `error` for a strength outside [0, 1) or a negative count.
template <Splitting S = pmis, Interpolation I = extended_i>
struct classical {
  /// An entry is strong from this fraction of the largest in its row.
  double strength = 0.25;
  /// So many levels, from the finest, are split twice and use multipass interpolation in place of
  /// `I`. That makes the hierarchy much smaller, and costs iterations.
  int aggressive_levels = 0;
  /// The most entries in a row of the interpolation; 0 keeps all.
  int truncation = 4;

  /// Collective.
  template <Scalar T>
  [[nodiscard]] detail::prolongation<T> coarsen(const detail::level<T>& fine,
                                                detail::thrift care) const {
    const detail::strength<T> links(fine.team(), fine.a, fine.halo, fine.facts, strength);
    const bool aggressive = fine.depth < aggressive_levels;
    const auto points = detail::choose_coarse_points(fine, links, &S::split, aggressive);
    const detail::split_level<T> split{fine, links, points};
    // With one weight in each row, the coarse matrix has no more entries than the fine one.
    const bool sparing = care == detail::thrift::sparing;
    detail::local_matrix<T> p =
        aggressive || sparing
            ? detail::multipass(split, aggressive ? detail::aggressive_distance : 1,
                                sparing ? 1 : truncation)
            : I::interpolate(split, truncation);
    detail::drop_unused_ghosts(p);
    return {std::move(p), {}, detail::roots_of(points)};
  }

  /// Local. Every `amg` asks for this first, so it is where bad counts are refused.
  [[nodiscard]] std::string describe() const {
    if (aggressive_levels < 0)
      detail::fail("aggressive_levels is ", aggressive_levels, ", below 0");
    if (truncation < 0) detail::fail("truncation is ", truncation, ", below 0");
    std::string words = detail::text("classical, ", S::name, ", strength ", strength, ", ", I::name,
                                     " interpolation");
    if (truncation > 0) words += detail::text(" cut to ", truncation);
    if (aggressive_levels > 0) {
      words += detail::text(", ", aggressive_levels, " aggressive level",
                            aggressive_levels > 1 ? "s" : "");
    }
    return words;
  }
};

}  // namespace sparloom
