#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparloom/amg/api/amg.hpp>
#include <sparloom/amg/scaling/rows.hpp>
#include <sparloom/amg/setup/growth.hpp>
#include <sparloom/pc/api/field_split.hpp>
#include <sparloom/solve/api/hermitian.hpp>

namespace sparloom::detail {

/// What the choice of a method rests on. The same on every rank.
struct matrix_profile {
  double rows = 0;
  double nnz = 0;
  double radius = 1;       ///< of the graph, in edges, estimated for a nonsymmetric matrix
  double schur_terms = 0;  ///< of B Bᵀ in a saddle point
  double cores = 1;        ///< of all ranks
  double asymmetry = 0;    ///< ‖A − Aᴴ‖ / ‖A‖, scaled
  bool hermitian = false;
  bool triangular = false;
  bool zero_diagonal = false;  ///< in some row that has other entries
  bool weak_diagonal = false;  ///< that, or Σⱼ|aᵢⱼ| > 50 |aᵢᵢ| in 2% of the rows
  bool mixed_signs = false;    ///< on the diagonal
  bool saddle_point = false;   ///< the rows of a zero or opposite diagonal look like constraints
  bool symmetrisable = false;  ///< by a row scaling, it seems
  bool expander = false;       ///< a random graph, whose condition number stays small
  bool curl_like = false;      ///< nonzero row sums, and off-diagonals of either sign alike
  bool has_fields = false;     ///< the caller gives several
  int block_size = 1;

  /// Whether AMG can hope for a spectrum on one side of 0 and near the real axis.
  [[nodiscard]] bool diffusive() const {
    if (zero_diagonal || (saddle_point && hermitian)) return false;
    return hermitian
               ? !mixed_signs
               : symmetrisable || (asymmetry < mild_asymmetry && !mixed_signs && !weak_diagonal);
  }
};

/// Collective. Whether all nonzeros off the diagonal are on one side of it.
template <Scalar T>
bool is_triangular(const setup_matrix<T>& a) {
  const global_index first = a.row_owners().begin(a.team().rank());
  std::array<std::int64_t, 2> sides{};
  for (local_index i = 0, n = a.local_rows(); i < n && sides[0] + sides[1] < 2; ++i) {
    const auto [columns, values] = a.row(i);
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k] != i && values[k] != T{})
        sides[a.global_column(columns[k]) < first + i ? 0 : 1] = 1;
    }
  }
  max_each(a.team(), sides);
  return sides[0] + sides[1] == 1;
}

/// Collective. In sampled rows: the positive off-diagonals add up to over half of the negative
/// ones, and those to over half of the diagonal, as the edges' arbitrary directions make them in
/// H(curl).
template <Scalar T>
bool is_curl_like(const setup_matrix<T>& a) {
  const auto [rows, mixed] = sample_rows<2>(a, 1, [&](local_index i) {
    const auto [columns, values] = a.row(i);
    std::array<double, 2> sums{};
    for (std::size_t k = 0; k < columns.size(); ++k) {
      if (columns[k] != i)
        sums[std::real(values[k] / a.diagonal()[i]) > 0 ? 0 : 1] +=
            std::abs(values[k] / a.diagonal()[i]);
    }
    return std::array<std::int64_t, 2>{1, 2 * sums[0] > sums[1] && 2 * sums[1] > 1 ? 1 : 0};
  });
  return 2 * mixed > rows;
}

/// Collective. A breadth-first search on each rank reaches N rows in r steps. In d dimensions its
/// last step adds N d / r of them, and all n rows lie within r (n / N)^(1/d). This is the ranks'
/// mean.
template <Scalar T>
double graph_radius(const setup_matrix<T>& a) {
  constexpr std::size_t enough = 1500;
  const local_index owned = a.local_rows();
  std::vector<bool> seen(owned);
  std::vector<local_index> reached;
  for (local_index i = owned / 2; i < owned && reached.empty(); ++i) {
    if (a.row(i).size() > 2) seen[reached.emplace_back(i)] = true;
  }
  std::size_t before = 0;
  double steps = 0.5;
  for (; before < reached.size() && reached.size() < enough; ++steps) {
    for (const std::size_t end = reached.size(); before < end; ++before) {
      for (const local_index j : a.row(reached[before]).columns) {
        if (j < owned && !seen[j]) seen[reached.emplace_back(j)] = true;
      }
    }
  }
  const auto count = static_cast<double>(reached.size());
  double radius = reached.empty() ? 0 : steps;
  if (before < reached.size()) {
    const double dimensions = std::max(steps * (count - static_cast<double>(before)) / count, 1.0);
    radius *= std::pow(static_cast<double>(a.rows()) / count, 1 / dimensions);
  }
  const double ranks = sum_all(a.team(), reached.empty() ? 0.0 : 1.0);
  return sum_all(a.team(), radius) / std::max(ranks, 1.0);
}

/// Collective. The sum, over the rows of field 0, of the square of their entries in field 1.
template <Scalar T>
double schur_terms(const setup_matrix<T>& a, const std::vector<int>& fields) {
  const std::vector<int> all = a.with_ghosts(fields);
  double terms = 0;
  for (local_index i = 0; i < std::ssize(fields); ++i) {
    if (fields[i] == 0)
      terms += std::pow(
          std::ranges::count_if(a.row(i).columns, [&](local_index j) { return all[j] == 1; }), 2);
  }
  return sum_all(a.team(), terms);
}

/// Collective.
template <Scalar T>
matrix_profile examine(const setup_matrix<T>& a) {
  const auto diagonal = a.diagonal();
  const auto l1_norms = a.l1_norms();
  std::array<std::int64_t, 5> counts{a.local_nnz()};
  auto& [nnz, zero, weak, positive, negative] = counts;
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    const double size = std::abs(diagonal[i]);
    if (l1_norms[i] <= size) continue;
    zero += size == 0 ? 1 : 0;
    weak += l1_norms[i] > 50 * size ? 1 : 0;
    positive += std::real(diagonal[i]) > 0 ? 1 : 0;
    negative += std::real(diagonal[i]) < 0 ? 1 : 0;
  }
  sum_each(a.team(), counts);
  matrix_profile p{.rows = static_cast<double>(a.rows()), .nnz = static_cast<double>(nnz)};
  p.cores = static_cast<double>(sum_all(a.team(), a.team().threads()));
  p.zero_diagonal = zero > 0;
  p.weak_diagonal = zero > 0 || 50 * weak > a.rows();
  p.mixed_signs = positive > 0 && negative > 0;
  p.asymmetry = p.zero_diagonal ? asymmetry(a) : asymmetry_of(a);
  p.hermitian = p.asymmetry < nearly_hermitian<T>;
  p.triangular = !p.hermitian && is_triangular(a);
  if (const auto fields =
          p.weak_diagonal || p.mixed_signs ? saddle_point_fields(a) : std::nullopt) {
    p.saddle_point = true;
    p.schur_terms = schur_terms(a, *fields);
  }
  if (p.zero_diagonal) return p;
  p.symmetrisable = !p.hermitian && !p.triangular && !p.weak_diagonal && looks_symmetrisable(a);
  if (!p.hermitian) p.radius = graph_radius(a);
  p.expander = p.hermitian && is_expander(a);
  p.block_size = detect_block_size(a);
  p.curl_like = p.hermitian && p.block_size == 1 && is_curl_like(a);
  return p;
}

}  // namespace sparloom::detail
