#pragma once

#include <array>
#include <string_view>

#include <sparloom/core/error.hpp>
#include <sparloom/core/index.hpp>

namespace sparloom {

/// One size of the NAS CG benchmark, whose matrix is the gallery's "nas:NAME", under the
/// benchmark's own names.
struct nas_class {
  std::string_view name;
  local_index na;  ///< rows
  int nonzer;      ///< random entries in each vector
  int niter;       ///< steps of inverse iteration
  double shift;
  double zeta;  ///< the answer that verifies a run

  static constexpr int cgitmax = 25;  ///< steps of CG in each solve

  /// The operations that the benchmark credits a run with.
  [[nodiscard]] constexpr double operations() const {
    const double m = nonzer * (nonzer + 1);
    return 2.0 * niter * na * (3 + m + cgitmax * (5 + m) + 3);
  }
};

inline constexpr std::array<nas_class, 6> nas_classes{{
    {"S", 1400, 7, 15, 10, 8.5971775078648},
    {"W", 7000, 8, 15, 12, 10.362595087124},
    {"A", 14000, 11, 15, 20, 17.130235054029},
    {"B", 75000, 13, 75, 60, 22.712745482631},
    {"C", 150000, 15, 75, 110, 28.973605592845},
    {"D", 1500000, 21, 100, 500, 52.514532105794},
}};

/// Not collective. Throws `error` for an unknown name.
inline const nas_class& find_nas_class(std::string_view name) {
  for (const nas_class& known : nas_classes) {
    if (known.name == name) return known;
  }
  detail::fail("the NAS class must be S, W, A, B, C or D, not '", name, "'");
}

}  // namespace sparloom
