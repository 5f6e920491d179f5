#pragma once

#include <sparloom/api_mpi.hpp>

#include "amg/systems.hpp"
#include "contract/stage.hpp"

namespace test {

/// Collective over the team of `a`. Solves for a known x, and returns the iterations.
inline int check_solve(const whole_matrix<double>& whole, const sl::basic_matrix<double>& a,
                       const sl::amg<double>& m, int seed = 0,
                       const sl::solve_options& options = {}) {
  const reals b = whole.times(noise(whole.rows, seed));
  reals x = a.make_vector();
  const sl::solve_result result = sl::cg(a, part_for(a, b), x, m, options);
  REQUIRE(to_string(result.status) == "converged");
  REQUIRE(relative_distance(whole.times(joined(a.team(), x)), b) < 1.01e-8);
  return result.iterations;
}

}  // namespace test
