#pragma once

// Choosing the preconditioner of one block by trying it.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>
#include <sparloom/pc/detail/ilu.hpp>
#include <sparloom/solve/detail/gmres.hpp>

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
  const any_operator<T> product = product_by(a);
  return gmres_rate(product, m, applied(product, x), steps);
}

/// Collective. The factor by which the last of four steps x += M (b − A x) shrinks the residual.
template <Scalar T>
double contraction(const setup_matrix<T>& a, const any_operator<T>& m) {
  const vector_space<T> space(a);
  const any_operator<T> product = product_by(a);
  buffer<T> r = applied(product, space.random());
  const auto norm = [&] { return std::sqrt(std::abs(space.dot(r, r))); };
  const double start = norm();
  double before = start;
  for (int step = 0; step < 4; ++step) {
    before = norm();
    const buffer<T> gain = applied(product, applied(m, r));
    parallel_for(a.local_rows(), a.team().threads(), [&](local_index i) { r[i] -= gain[i]; });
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

/// Local. The row's values, with zeros for each entry of the diagonal's sign and its opposite; or
/// nothing if one has no opposite. Among several, `merit(k)` picks the greatest.
template <Scalar T, class Merit>
std::optional<std::vector<T>> without_pairs(const setup_matrix<T>& a, local_index i,
                                            const Merit& merit) {
  const auto [columns, values] = a.row(i);
  std::vector<T> kept(values.begin(), values.end());
  for (std::size_t k = 0; k < kept.size(); ++k) {
    if (columns[k] == i || std::real(kept[k]) * std::real(a.diagonal()[i]) <= 0) continue;
    std::optional<std::size_t> best;
    for (std::size_t l = 0; l < kept.size(); ++l) {
      const bool cancels = std::abs(kept[k] + kept[l]) <= 1e-6 * std::abs(kept[k]);
      if (cancels && (!best || merit(l) > merit(*best))) best = l;
    }
    if (!best) return std::nullopt;
    kept[k] = kept[*best] = T{};
  }
  return kept;
}

/// Collective. `a` without the links between components, if it is such a matrix.
///
/// On a staggered grid, the symmetric gradient couples components that share no nodes, so AMG
/// cannot treat them as a block. By Korn's inequality the matrix is spectrally like that without
/// those links (Axelsson's separate displacement components). They come in pairs ±η in each row. Of
/// two links with the same value, the one between components has more neighbours in common.
template <Scalar T>
std::optional<setup_matrix<T>> separate_components(const setup_matrix<T>& a) {
  constexpr std::size_t longest_row = 15;  // in 3D
  const matrix_analysis analysis(a);
  if (!analysis.rows().positive_off_diagonals() || analysis.block_size() > 1) return std::nullopt;
  const double paired = vector_space(a).sum([&](local_index i) {
    if (a.row(i).size() > longest_row) return 0;
    const auto kept = without_pairs(a, i, [](std::size_t) { return 0; });
    return kept && !std::ranges::equal(*kept, a.row(i).values) ? 1 : 0;
  });
  if (paired < 0.8 * static_cast<double>(a.rows())) return std::nullopt;

  csr_rows<T> rows = a.to_rows();
  for (T& value : rows.values) value = value == T{} ? T{} : T{1};
  const setup_matrix<T> pattern = a.with_rows(rows);
  const setup_matrix<T> paths = pattern.times(pattern);
  rows = {.cols = a.cols()};
  for (local_index i = 0; i < a.local_rows(); ++i) {
    const sparse_row<T> row = a.row(i);
    const auto kept = without_pairs(a, i, [&, twice = paths.row(i)](std::size_t k) {
      const auto at = std::ranges::find(twice.columns, a.global_column(row.columns[k]),
                                        [&](local_index j) { return paths.global_column(j); });
      return std::real(twice.values[at - twice.columns.begin()]);
    });
    for (std::size_t k = 0; k < row.size(); ++k) {
      const T value = kept ? (*kept)[k] : row.values[k];
      if (value == T{}) continue;
      rows.columns.push_back(a.global_column(row.columns[k]));
      rows.values.push_back(value / real_t<T>{2});
    }
    rows.offsets.push_back(std::ssize(rows.values));
  }
  const setup_matrix<T> half = a.with_rows(rows);
  return half.plus(analysis.hermitian() ? half.adjoint() : half);
}

/// Collective. What `given` builds; else D⁻¹ for a diagonal matrix, relaxation for one that is as
/// well conditioned as a mass matrix, and multigrid for the rest.
template <Scalar T>
named_operator<T> block_solver(const factory<T>& given, const setup_matrix<T>& a,
                               const setup_context<T>& context = {}) {
  if (given) return {built(given, a, context), "the given preconditioner"};
  const matrix_analysis analysis(a);
  if (analysis.diagonal().coupled == 0)
    return {diagonal_operator(a.team(), inverse_diagonal(a)), "division"};
  if (analysis.rows().positive_off_diagonals() && !analysis.zero_row_sums()) {
    // Where it can be coloured, this is symmetric Gauss-Seidel for less than the cost of a product.
    const any_operator<T> sweeps =
        pc::amg<T>{{.strength = 0.25, .block_size = 1, .max_levels = 1, .rescale = false}}.build(a);
    if (gmres_rate(a, sweeps, 6) < 0.35) return {sweeps, "relaxation"};
  }
  if (const auto separate = separate_components(a)) {
    named_operator<T> cycle = multigrid_or_ilu<T>(*separate, {});
    if (gmres_rate(a, cycle.op, 8) < 0.6) return {cycle.op, cycle.name + " on each component"};
  }
  return multigrid_or_ilu(a, context);
}

}  // namespace sparloom::detail
