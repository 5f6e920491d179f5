#pragma once

// Choosing the preconditioner of one block by trying it.

#include <cmath>
#include <limits>
#include <string>

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/detail/blocks/separate_components.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/pc/detail/ilu.hpp>
#include <sparloom/pc/relaxation.hpp>
#include <sparloom/solve/detail/gmres.hpp>
#include <sparloom/solve/detail/polynomial.hpp>

namespace sparloom::detail {

template <Scalar T>
struct named_operator {
  any_operator<T> op;
  std::string name;
};

/// Collective. The factor by which each of so many steps of GMRES shrinks the residual of A x = b.
template <Scalar T>
double gmres_rate(const any_operator<T>& a, const any_operator<T>& m, const buffer<T>& b,
                  int steps) {
  solve_options options;
  options.rtol = 0;  // only the residual is of interest
  options.atol = std::sqrt(std::numeric_limits<real_t<T>>::epsilon()) * norm_of<T>(a.team(), b);
  options.restart = options.max_iterations = steps;
  std::vector<T> x(b.size());
  const solve_result result = gmres(a, b, x, m, options);
  if (!is_finite(result.relative_residual)) return 1;
  return std::pow(result.relative_residual, 1.0 / std::max(result.iterations, 1));
}

/// Collective. The same for b = A x with a random x, which is consistent even if A is singular.
template <Scalar T>
double gmres_rate(const setup_matrix<T>& a, const any_operator<T>& m, int steps) {
  const buffer<T> x = rough_vector(a);
  const any_operator<T> product = a.matrix();
  return gmres_rate(product, m, applied(product, x), steps);
}

/// Collective. The factor by which the last of four steps x += M (b − A x) shrinks the residual.
template <Scalar T>
double contraction(const setup_matrix<T>& a, const any_operator<T>& m) {
  const vector_space<T> space(a);
  const any_operator<T> product = a.matrix();
  buffer<T> r = applied(product, space.random());
  const auto norm = [&] { return std::sqrt(std::abs(space.dot(r, r))); };
  const double start = norm();
  double before = start;
  for (int step = 0; step < 4; ++step) {
    before = norm();
    space.update(-1, applied(product, applied(m, r)), 1, r);
  }
  const double after = norm();
  if (!is_finite(after)) return std::numeric_limits<double>::max();
  return after <= 1e-4 * start ? 0 : std::max(after / before, std::pow(after / start, 0.25));
}

/// Collective. A small block can afford more fill.
template <Scalar T>
named_operator<T> strong_ilu(const setup_matrix<T>& a) {
  const bool small = sum_over_ranks(a.team(), a.local_nnz()) < 200'000;
  return {pc::ilu{.drop_tolerance = small ? 1e-4 : 1e-3, .overlap = 2}.build(a), "threshold ILU"};
}

/// Collective. AMG, unless convection or the like makes its cycle diverge.
template <Scalar T>
named_operator<T> multigrid_or_ilu(const setup_matrix<T>& a, const setup_context<T>& context) {
  constexpr double converges = 0.9;
  any_operator<T> cycle = pc::amg<T>{}.build(a, context);
  if (cycle.symmetric() || contraction(a, cycle) < converges) return {cycle, "AMG"};
  cycle = {};
  cycle = pc::amg<T>{{.smoother = amg_smoother::l1_jacobi, .sweeps = 2}}.build(a, context);
  if (contraction(a, cycle) < converges) return {cycle, "AMG with l1-Jacobi"};
  return strong_ilu(a);
}

/// Collective. What `given` builds; else AMG for what should be a pressure Laplacian. Where it does
/// not look like one, as in optimisation, ILU may do better.
template <Scalar T>
named_operator<T> laplacian_solver(const factory<T>& given, const setup_matrix<T>& a) {
  if (given) return {built(given, a), "the given preconditioner"};
  named_operator<T> cycle = multigrid_or_ilu<T>(a, {});
  if (matrix_analysis(a).zero_row_sums()) return cycle;
  const double rate = gmres_rate(a, cycle.op, 12);
  if (rate < 0.4) return cycle;
  named_operator<T> factors = strong_ilu(a);
  return gmres_rate(a, factors.op, 12) < rate * rate ? factors : cycle;
}

/// Collective. What `given` builds; else D⁻¹ for a diagonal matrix, a polynomial for one that is as
/// well conditioned as a mass matrix, and multigrid for the rest.
template <Scalar T>
named_operator<T> block_solver(const factory<T>& given, const setup_matrix<T>& a,
                               const setup_context<T>& context = {}) {
  if (given) return {built(given, a, context), "the given preconditioner"};
  const matrix_analysis analysis(a);
  if (analysis.diagonal().coupled == 0)
    return {diagonal_operator(a.team(), inverse_diagonal(a)), "division"};
  if (!analysis.zero_row_sums()) {
    const any_operator<T> polynomial = pc::relaxation{chebyshev{4, 0.1}}.build(a);
    if (gmres_rate(a, polynomial, 6) < 0.28) return {polynomial, "Chebyshev"};
  }
  if (const auto separate = separate_components(a)) {
    named_operator<T> cycle = multigrid_or_ilu<T>(*separate, {});
    if (gmres_rate(a, cycle.op, 8) < 0.6) return {cycle.op, cycle.name + " on each component"};
  }
  return multigrid_or_ilu(a, context);
}

}  // namespace sparloom::detail
