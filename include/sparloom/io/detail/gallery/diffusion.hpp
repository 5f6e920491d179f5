#pragma once

// Diffusion on a grid of unit spacing, with homogeneous Dirichlet boundaries.

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/io/detail/gallery/generate.hpp>

namespace sparloom::detail {

/// Local. The matrix that couples each point p to `p + steps[k]` with `weights_at(p)[k]`.
template <std::size_t Size, class Weights>
csr_rows<double> stencil_rows(const any_team& team, const point_grid& grid,
                              const std::array<grid_point, Size>& steps,
                              const Weights& weights_at) {
  const auto length = [&](global_index i) { return steps_inside(grid, i, steps); };
  const auto row = [&](global_index i, const auto& emit) {
    const grid_point p = grid.point(i);
    const std::array<double, Size> weights = weights_at(p);
    for (std::size_t k = 0; k < Size; ++k) {
      if (grid.contains(p + steps[k])) emit(grid.index(p + steps[k]), weights[k]);
    }
  };
  return generate_rows(team, ownership::even(grid.size(), team.size()), length, row);
}

/// Local. `diagonal` in the middle of the stencil and -1 elsewhere.
template <std::size_t Size>
csr_rows<double> poisson_rows(const any_team& team, const point_grid& grid,
                              const std::array<grid_point, Size>& steps, double diagonal) {
  std::array<double, Size> weights{};
  weights.fill(-1);
  weights[Size / 2] = diagonal;
  return stencil_rows(team, grid, steps, [&](grid_point /*p*/) { return weights; });
}

/// Local. Seven points, with a coefficient 10^U(-3, 3) for each cube of 5 x 5 x 5 points. A face
/// conducts the harmonic mean of its two sides, or its inner side's value on the boundary.
inline csr_rows<double> jumps_rows(const any_team& team, global_index n) {
  constexpr global_index side = 5;
  const point_grid grid{n, n, n};
  const global_index across = (n + side - 1) / side;
  const point_grid cubes{across, across, across};

  // The layers of cubes that hold this rank's points and their neighbours.
  const auto rows = ownership::even(grid.size(), team.size());
  const global_index first =
      cubes.index({0, 0, (grid.point(rows.begin(team.rank())).z - 1) / side});
  const global_index end =
      cubes.index({0, 0, (grid.point(rows.end(team.rank())).z + 1) / side + 1});
  std::vector<double> coefficients;
  for (global_index cube = first; cube < end; ++cube) {
    coefficients.push_back(std::pow(10.0, 6 * uniform(cube) - 3));
  }
  const auto coefficient = [&](grid_point p) {
    return coefficients[cubes.index({p.x / side, p.y / side, p.z / side}) - first];
  };

  return stencil_rows(team, grid, star_steps, [&](grid_point p) {
    constexpr std::size_t middle = star_steps.size() / 2;
    std::array<double, star_steps.size()> weights{};
    const double here = coefficient(p);
    for (std::size_t k = 0; k < weights.size(); ++k) {
      if (k == middle) continue;
      const grid_point q = p + star_steps[k];
      const double there = grid.contains(q) ? coefficient(q) : here;
      const double face = here == there ? here : 2 * (here * there) / (here + there);
      weights[k] = -face;
      weights[middle] += face;
    }
    return weights;
  });
}

/// Local. Bilinear elements for -div(K grad u), where K conducts 1 at the angle pi / `divisor` from
/// the x axis and 0.001 across that direction.
inline csr_rows<double> rotated_rows(const any_team& team, global_index n, global_index divisor) {
  constexpr double epsilon = 0.001;
  const double c = std::cos(std::numbers::pi / static_cast<double>(divisor));
  const double s = std::sin(std::numbers::pi / static_cast<double>(divisor));
  const double kxx = c * c + epsilon * s * s;
  const double kyy = s * s + epsilon * c * c;
  const double kxy = (1 - epsilon) * c * s;
  const auto stiffness = [](int step) { return step == 0 ? 2.0 : -1.0; };
  const auto mass = [](int step) { return step == 0 ? 4.0 / 6 : 1.0 / 6; };

  std::array<grid_point, 9> steps{};
  std::array<double, 9> weights{};
  for (int k = 0; k < 9; ++k) {
    const int dx = k % 3 - 1;
    const int dy = k / 3 - 1;
    steps[k] = {dx, dy, 0};
    weights[k] =
        kxx * stiffness(dx) * mass(dy) + kyy * mass(dx) * stiffness(dy) - kxy * (dx * dy) / 2;
  }
  return stencil_rows(team, {n, n, 1}, steps, [&](grid_point /*p*/) { return weights; });
}

}  // namespace sparloom::detail
