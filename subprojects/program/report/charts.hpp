#pragma once

// Charts as SVG, styled by the page of html.hpp. Everything is local.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace program::html {

struct residual_at {
  int iteration;
  double residual;
};

/// The `history` on a logarithmic scale, with a line at the `goal` and a dot at the `result`. It
/// leaves out what is zero or not finite.
std::string convergence_chart(std::vector<residual_at> history, double goal, residual_at result);

/// Counts over a square of indices, in square cells.
struct heat_map {
  /// For indices below `extent`, with at most `most_cells` along a side.
  heat_map(std::int64_t extent, std::int64_t most_cells);

  void add(std::int64_t i, std::int64_t j, std::int64_t count) {
    counts[i / cell * side + j / cell] += count;
  }

  std::int64_t extent;
  std::int64_t cell;                 ///< indices along the side of a cell
  std::int64_t side;                 ///< cells along a side
  std::vector<std::int64_t> counts;  ///< row by row
};

/// The map with titles for its axes, and a legend that counts in `unit`s.
std::string heat_chart(const heat_map& map, std::string_view down, std::string_view across,
                       std::string_view unit);

}  // namespace program::html
