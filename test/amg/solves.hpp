#pragma once

// AMG-CG on the systems of systems.hpp, in double and with every policy erased.

#include <algorithm>
#include <utility>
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

/// Collective. The iterations of a CG that must converge, and the whole of its x.
template <class T>
std::pair<int, std::vector<T>> solved(const sparloom::basic_matrix<T>& a, const sparloom::amg<T>& m,
                                      const std::vector<T>& b,
                                      const sparloom::solve_options& options = {
                                          .max_iterations = 300}) {
  auto x = a.make_vector();
  const sparloom::solve_result result = sparloom::cg(a, part_for(a, b), x, m, options);
  INFO(to_string(result.status));
  REQUIRE(result.converged());
  return {result.iterations, joined(a.team(), x)};
}

inline int iterations(const sparloom::basic_matrix<double>& a, const amg& m, int most = 300) {
  return solved(a, m, noise(a.rows()), {.max_iterations = most}).first;
}

/// The same, with the residual checked by a plain loop. The right-hand side is consistent.
inline int checked_iterations(const whole_matrix<double>& whole, const matrix& a, const amg& m,
                              int seed = 0) {
  const std::vector<double> b = whole.times(noise(whole.rows, seed));
  const auto [taken, x] = solved(a, m, b);
  REQUIRE(relative_distance(whole.times(x), b) <= 1.01e-8);
  return taken;
}

/// Collective. Between what two cycles make of one vector.
inline double distance_between(const sparloom::basic_matrix<double>& a, const amg& m,
                               const amg& other) {
  const std::vector<double> r = noise(a.rows());
  return relative_distance(applied(a, m, r), applied(a, other, r));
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
