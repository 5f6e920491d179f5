#pragma once

// The library's coarsenings, splittings and interpolations.

#include <string>
#include <string_view>

#include <sparloom/amg/coarsening.hpp>

namespace sparloom {
namespace detail {

using splitter = coarse_marks (*)(const strength_graph&);

/// Collective. PMIS, after Ruge and Stüben's `first_pass` if asked. It is a template only so that
/// it can be compiled apart, with each scalar's coarsenings.
template <class Deferred>
coarse_marks split_points(const strength_graph& graph, bool first_pass);

/// A `classical` without its types.
template <Scalar T>
struct classical_method {
  double strength;
  int aggressive_levels;
  int truncation;
  splitter split;
  setup_matrix<T> (*interpolate)(const split_level<T>&, int);
};

/// Collective.
template <Scalar T>
prolongation<T> coarsen_classically(const fine_level<T>& given, interpolation_fill fill,
                                    const classical_method<T>& how);

}  // namespace detail

/// Smoothed aggregation, after Vaněk, Mandel and Brezina.
struct aggregation {
  /// An entry is strong from this fraction of the largest in its row.
  double strength = 0.25;
  /// Whether the finest level's aggregates reach two links from their root.
  bool aggressive = false;

  /// Collective. Throws `error` for a strength outside [0, 1).
  template <Scalar T>
  [[nodiscard]] prolongation<T> coarsen(const fine_level<T>& level, interpolation_fill fill) const;

  /// Local.
  [[nodiscard]] std::string describe() const {
    return detail::text("smoothed aggregation, strength ", strength,
                        aggressive ? ", 1 aggressive level" : "");
  }
};

/// Parallel modified independent sets. The result is the same at any rank and thread count.
struct pmis {
  static constexpr std::string_view name = "PMIS";

  /// Collective.
  template <class Deferred = double>
  static coarse_marks split(const strength_graph& graph) {
    return detail::split_points<Deferred>(graph, false);
  }
};

/// Ruge and Stüben's first pass within each thread's rows, and PMIS for the seams between them. It
/// gives more regular coarse grids than `pmis`, but they depend on the ranks and threads.
struct hmis {
  static constexpr std::string_view name = "HMIS";

  /// Collective.
  template <class Deferred = double>
  static coarse_marks split(const strength_graph& graph) {
    return detail::split_points<Deferred>(graph, true);
  }
};

/// The extended+i interpolation of De Sterck, Falgout, Nolting and Yang (2008). It reaches the
/// coarse points at distance two, which the sparse grids of `pmis` and `hmis` need.
struct extended_i {
  static constexpr std::string_view name = "extended+i";

  /// Collective.
  template <Scalar T>
  static setup_matrix<T> interpolate(const split_level<T>& level, int truncation);
};

/// Interpolation from a point's own strong coarse neighbours. It is cheaper to set up than
/// `extended_i`, but the iterations grow with the problem.
struct direct {
  static constexpr std::string_view name = "direct";

  /// Collective.
  template <Scalar T>
  static setup_matrix<T> interpolate(const split_level<T>& level, int truncation);
};

/// Classical AMG, after Ruge and Stüben: some of the unknowns form the coarse level, and the others
/// are interpolated from them. It takes no notice of blocks or near-nullspace vectors.
///
/// An `amg` built with it throws `error` for a strength outside [0, 1) or a negative count.
template <Splitting Points = pmis, Interpolation Weights = extended_i>
struct classical {
  /// An entry is strong from this fraction of the largest in its row.
  double strength = 0.25;
  /// So many levels, from the finest, are split twice and use multipass interpolation in place of
  /// `Weights`. That makes the hierarchy much smaller, and costs iterations.
  int aggressive_levels = 0;
  /// The most entries in a row of the interpolation; 0 keeps all.
  int truncation = 4;

  /// Collective.
  template <Scalar T>
  [[nodiscard]] prolongation<T> coarsen(const fine_level<T>& fine, interpolation_fill fill) const {
    const auto interpolate = [](const split_level<T>& split, int most) {
      return Weights::interpolate(split, most);
    };
    const auto split = [](const strength_graph& graph) {
      if constexpr (requires { Points::template split<T>(graph); }) {
        return Points::template split<T>(graph);
      } else {
        return Points::split(graph);
      }
    };
    return detail::coarsen_classically<T>(
        fine, fill, {strength, aggressive_levels, truncation, split, interpolate});
  }

  /// Local. Every `amg` asks for this first, so it is where bad counts are refused.
  [[nodiscard]] std::string describe() const {
    if (aggressive_levels < 0)
      detail::fail("aggressive_levels is ", aggressive_levels, ", below 0");
    if (truncation < 0) detail::fail("truncation is ", truncation, ", below 0");
    std::string words = detail::text("classical, ", Points::name, ", strength ", strength, ", ",
                                     Weights::name, " interpolation");
    if (truncation > 0) words += detail::text(" cut to ", truncation);
    if (aggressive_levels > 0) {
      words += detail::text(", ", aggressive_levels, " aggressive level",
                            aggressive_levels > 1 ? "s" : "");
    }
    return words;
  }
};

}  // namespace sparloom
