#pragma once

// Linear elasticity on the unit cube, with n x n x n nodes and trilinear elements. The nodes of the
// face z = 0 are clamped and eliminated. Free node i has the unknowns 3i, 3i + 1 and 3i + 2.

#include <array>
#include <utility>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/io/detail/gallery/generate.hpp>

namespace sparloom::detail {

/// Where corner 0 to 7 of an element lies: bit 0 is x, bit 1 is y and bit 2 is z.
constexpr int corner_offset(int corner, int axis) { return corner / (1 << axis) % 2; }

/// The integral over a unit element of (d/dx_i of corner a's shape function) times (d/dx_j of
/// corner b's). Along each axis it is a whole number of sixths.
inline double gradient_product(int a, int i, int b, int j) {
  int sixths_cubed = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int slope_a = 2 * corner_offset(a, axis) - 1;
    const int slope_b = 2 * corner_offset(b, axis) - 1;
    if (axis == i) {
      sixths_cubed *= axis == j ? 6 * slope_a * slope_b : 3 * slope_a;
    } else if (axis == j) {
      sixths_cubed *= 3 * slope_b;
    } else {
      sixths_cubed *= slope_a == slope_b ? 2 : 1;
    }
  }
  return sixths_cubed / 216.0;
}

/// The stiffness of a cubic element of side h, for Young's modulus 1 and Poisson's ratio 0.3.
/// Row 3a + i belongs to the displacement of corner a along axis i.
inline std::array<std::array<double, 24>, 24> element_stiffness(double h) {
  constexpr double nu = 0.3;
  constexpr double lambda = nu / ((1 + nu) * (1 - 2 * nu));
  constexpr double mu = 1 / (2 * (1 + nu));
  std::array<std::array<double, 24>, 24> stiffness{};
  for (int row = 0; row < 24; ++row) {
    for (int column = 0; column <= row; ++column) {
      const auto [a, i] = std::pair(row / 3, row % 3);
      const auto [b, j] = std::pair(column / 3, column % 3);
      double value = lambda * gradient_product(a, i, b, j) + mu * gradient_product(a, j, b, i);
      if (i == j) {
        for (int k = 0; k < 3; ++k) value += mu * gradient_product(a, k, b, k);
      }
      stiffness[row][column] = stiffness[column][row] = h * value;
    }
  }
  return stiffness;
}

/// The free nodes. Their layer z lies at the height (z + 1) h.
inline point_grid free_nodes(global_index n) { return {n, n, n - 1}; }

/// Local. If `varied`, Young's modulus is U(0.5, 1.5) in each element; otherwise it is 1.
inline csr_rows<double> elasticity_rows(const any_team& team, global_index n, bool varied) {
  const point_grid nodes = free_nodes(n);
  const point_grid elements{n - 1, n - 1, n - 1};
  const auto stiffness = element_stiffness(1 / static_cast<double>(n - 1));

  const auto length = [&](global_index i) { return 3 * steps_inside(nodes, i / 3, box_steps); };
  const auto row = [&](global_index i, const auto& emit) {
    const grid_point p = nodes.point(i / 3);
    // Every row adds its elements in the same global order, so the matrix is exactly symmetric.
    std::array<std::array<double, 3>, box_steps.size()> sums{};
    for (int a = 0; a < 8; ++a) {
      const grid_point element =
          p + grid_point{-corner_offset(a, 0), -corner_offset(a, 1), 1 - corner_offset(a, 2)};
      if (!elements.contains(element)) continue;
      const double modulus = varied ? 0.5 + uniform(elements.index(element)) : 1;
      for (int b = 0; b < 8; ++b) {
        const auto step = [&](int axis) {
          return 1 + corner_offset(b, axis) - corner_offset(a, axis);
        };
        auto& sum = sums[step(0) + 3 * step(1) + 9 * step(2)];
        for (int j = 0; j < 3; ++j) sum[j] += modulus * stiffness[i % 3 + 3L * a][3 * b + j];
      }
    }
    for (int k = 0; k < std::ssize(box_steps); ++k) {
      if (!nodes.contains(p + box_steps[k])) continue;
      for (int j = 0; j < 3; ++j) emit(3 * nodes.index(p + box_steps[k]) + j, sums[k][j]);
    }
  };

  std::vector<global_index> starts(team.size() + 1);
  for (int r = 0; r <= team.size(); ++r) starts[r] = 3 * split_point(nodes.size(), team.size(), r);
  return generate_rows(team, ownership(std::move(starts)), length, row);
}

/// Local. The x, y and z of each node that `elasticity_rows` gives to this rank.
inline std::vector<double> elasticity_coordinates(const any_team& team, global_index n) {
  const point_grid nodes = free_nodes(n);
  const auto owners = ownership::even(nodes.size(), team.size());
  std::vector<double> coordinates;
  for (global_index i = owners.begin(team.rank()); i < owners.end(team.rank()); ++i) {
    const grid_point p = nodes.point(i);
    for (const global_index steps : {p.x, p.y, p.z + 1}) {
      coordinates.push_back(static_cast<double>(steps) / static_cast<double>(n - 1));
    }
  }
  return coordinates;
}

}  // namespace sparloom::detail
