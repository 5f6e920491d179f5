#pragma once

// AMG-CG on the systems of systems.hpp, in double and with every policy erased.

#include <algorithm>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/runtime/policies.hpp>

#include "amg/systems.hpp"

namespace test::solves {

using sparloom::amg_family;
using amg = sparloom::amg<double>;
using matrix = sparloom::matrix<double, sparloom::automatic, sparloom::any_partitioner,
                                sparloom::any_transport, sparloom::schedule::contiguous>;

inline matrix spread(const whole_matrix<double>& a) { return {world(), a.share(world())}; }

/// Collective. The iterations of a CG that must converge.
inline int iterations(const matrix& a, const amg& m, const std::vector<double>& b) {
  auto x = a.make_vector();
  const sparloom::solve_result result =
      sparloom::cg(a, part_for(a, b), x, m, {.max_iterations = 300});
  INFO(to_string(result.status));
  REQUIRE(result.converged());
  return result.iterations;
}

inline int iterations(const matrix& a, const amg& m) { return iterations(a, m, noise(a.rows())); }

/// The same, with the residual checked by a plain loop. The right-hand side is consistent.
inline int checked_iterations(const whole_matrix<double>& whole, const matrix& a, const amg& m,
                              int seed = 0) {
  const std::vector<double> b = whole.times(noise(whole.rows, seed));
  auto x = a.make_vector();
  const sparloom::solve_result result =
      sparloom::cg(a, part_for(a, b), x, m, {.max_iterations = 300});
  INFO(to_string(result.status));
  REQUIRE(result.converged());
  REQUIRE(relative_distance(whole.times(joined(a.team(), x)), b) <= 1.01e-8);
  return result.iterations;
}

inline amg_family each_family() {
  const amg_family family =
      GENERATE(amg_family::automatic, amg_family::aggregation, amg_family::classical);
  UNSCOPED_INFO("family " << static_cast<int>(family));
  return family;
}

inline void check_alike(int some, int others) {
  INFO(some << " and " << others << " iterations");
  REQUIRE(std::max(some, others) <= 1.2 * std::min(some, others) + 2);
}

}  // namespace test::solves
