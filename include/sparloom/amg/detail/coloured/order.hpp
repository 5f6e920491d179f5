#pragma once

// The order in which Gauss-Seidel relaxes a rank's rows. Each thread has a part of them. A part is
// cut into windows, which keep a sweep in cache, and a window is coloured, so that the eight rows
// of a slice can be relaxed at once.

#include <array>
#include <vector>

#include <sparloom/schedule/schedule.hpp>
#include <sparloom/storage/detail/sliced/lane_rows.hpp>

namespace sparloom::detail {

struct sweep_order {
  static constexpr local_index padding = -1;
  static constexpr local_index window = 4096;  ///< its usual rows

  /// The most entries that its rows have in each triangle and in the halo.
  struct slice {
    local_index lower = 0;
    local_index upper = 0;
    local_index halo = 0;
    row_range colour;  ///< the positions of its colour in its window, from the part's first
  };

  struct part {
    row_range visits;       ///< in the `sequence`
    row_range positions{};  ///< whole slices
    buffer<slice> slices{};
  };

  [[nodiscard]] local_index visited(local_index k) const {
    return sequence.empty() ? k : sequence[k];
  }

  buffer<local_index> sequence;  ///< the rows, with neighbours close; empty if they are so already
  std::vector<part> parts{};
  buffer<local_index> row{};       ///< by position, or `padding`
  buffer<local_index> position{};  ///< by row, and then by ghost, whose positions come last
};

/// The `rows` of a slice, with row 0 for the padding.
[[gnu::always_inline]] inline std::array<local_index, lane_count> rows_or_first(
    const local_index* rows) {
  std::array<local_index, lane_count> made{};
  select(integers::at(rows), integers{}, integers::at(rows)).store(made.data());
  keep_in_memory(made);
  return made;
}

}  // namespace sparloom::detail
