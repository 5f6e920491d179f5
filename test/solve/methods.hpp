#pragma once

// Every solver behind one call, and systems with known solutions to try them on.

#include <array>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/solve/detail/polynomial.hpp>

#include "support/catch.hpp"
#include "support/systems.hpp"

namespace test {

using method = sparloom::krylov_method;

inline constexpr std::array cg_methods{method::cg, method::flexible_cg, method::single_reduction_cg,
                                       method::pipelined_cg};
inline constexpr std::array general_methods{method::gmres, method::bicgstab, method::richardson};
inline constexpr std::array all_methods{
    method::cg,    method::flexible_cg, method::single_reduction_cg, method::pipelined_cg,
    method::gmres, method::bicgstab,    method::richardson};

template <class A, class T, class M>
sparloom::solve_result solve_by(method how, const A& a, const std::vector<T>& b, std::vector<T>& x,
                                const M& m, const sparloom::solve_options& options = {}) {
  switch (how) {
    case method::cg: return sparloom::cg(a, b, x, m, options);
    case method::flexible_cg: return sparloom::flexible_cg(a, b, x, m, options);
    case method::single_reduction_cg: return sparloom::single_reduction_cg(a, b, x, m, options);
    case method::pipelined_cg: return sparloom::pipelined_cg(a, b, x, m, options);
    case method::gmres: return sparloom::gmres(a, b, x, m, options);
    case method::bicgstab: return sparloom::bicgstab(a, b, x, m, options);
    case method::minres: return sparloom::minres(a, b, x, m, options);
    default: return sparloom::richardson(a, b, x, m, options);
  }
}

/// A system with a known solution, and a Jacobi preconditioner.
template <class T>
struct known_system {
  explicit known_system(const whole_matrix<T>& given)
      : whole(given),
        a(spread(given)),
        m(a, sparloom::jacobi{}),
        exact(small_numbers<T>(given.rows, 5)),
        b(mine(a, given.times(exact))) {}

  sparloom::solve_result solve(method how, const sparloom::solve_options& options = {}) {
    return solve_with(m, how, options);
  }

  /// From zero, with another preconditioner.
  sparloom::solve_result solve_with(const auto& other, method how,
                                    const sparloom::solve_options& options = {}) {
    x = a.make_vector();
    return solve_by(how, a, b, x, other, options);
  }

  [[nodiscard]] double error() const { return test::distance(gathered(x), exact); }
  [[nodiscard]] double residual() const {
    return test::distance(whole.times(gathered(x)), gathered(b));
  }

  whole_matrix<T> whole;
  rows_matrix<T> a;
  sparloom::relaxation<T> m;
  std::vector<T> exact;
  std::vector<T> b;
  std::vector<T> x;
};

inline whole_matrix<double> definite(double scale = 1) {
  return tridiagonal(40, -scale, 4 * scale, -scale);
}

}  // namespace test
