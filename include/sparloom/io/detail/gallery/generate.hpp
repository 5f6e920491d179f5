#pragma once

#include <algorithm>
#include <array>
#include <numeric>

#include <sparloom/core/team.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom::detail {

/// Local. This rank's rows of a square matrix. `row(i, emit)` calls `emit(column, value)` for each
/// entry of global row i, and `length(i)` says how often it will.
template <class Length, class Row>
csr_rows<double> generate_rows(const any_team& team, const ownership& rows, const Length& length,
                               const Row& row) {
  const global_index first = rows.begin(team.rank());
  const entry_index count = rows.count(team.rank());
  csr_rows<double> a{rows.size()};
  a.offsets.resize(count + 1);
  parallel_for(count, team.threads(), [&](entry_index i) { a.offsets[i + 1] = length(first + i); });
  std::partial_sum(a.offsets.begin(), a.offsets.end(), a.offsets.begin());
  a.columns.resize(a.offsets.back());
  a.values.resize(a.offsets.back());
  parallel_for(count, team.threads(), [&](entry_index i) {
    entry_index k = a.offsets[i];
    row(first + i, [&](global_index column, double value) {
      a.columns[k] = column;
      a.values[k++] = value;
    });
  });
  return a;
}

struct grid_point {
  global_index x;
  global_index y;
  global_index z;
};

/// A box of points, numbered with x running fastest and z slowest.
struct point_grid {
  global_index nx;
  global_index ny;
  global_index nz;

  [[nodiscard]] global_index size() const { return nx * ny * nz; }
  [[nodiscard]] global_index index(grid_point p) const { return (p.z * ny + p.y) * nx + p.x; }
  [[nodiscard]] grid_point point(global_index i) const {
    return {i % nx, i / nx % ny, i / nx / ny};
  }
  [[nodiscard]] bool contains(grid_point p) const {
    return p.x >= 0 && p.x < nx && p.y >= 0 && p.y < ny && p.z >= 0 && p.z < nz;
  }
};

inline grid_point operator+(grid_point p, grid_point step) {
  return {p.x + step.x, p.y + step.y, p.z + step.z};
}

/// The offsets of the 7-point stencil, sorted by index.
inline constexpr std::array<grid_point, 7> star_steps{
    {{0, 0, -1}, {0, -1, 0}, {-1, 0, 0}, {0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/// The offsets of the 27-point stencil, sorted by index.
inline constexpr std::array<grid_point, 27> box_steps = [] {
  std::array<grid_point, 27> steps{};
  for (int k = 0; k < 27; ++k) steps[k] = {k % 3 - 1, k / 3 % 3 - 1, k / 9 - 1};
  return steps;
}();

/// How many of the `steps` from point i stay inside the grid.
template <class Steps>
entry_index steps_inside(const point_grid& grid, global_index i, const Steps& steps) {
  const grid_point p = grid.point(i);
  return std::ranges::count_if(steps, [&](grid_point step) { return grid.contains(p + step); });
}

}  // namespace sparloom::detail
