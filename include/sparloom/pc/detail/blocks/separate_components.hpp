#pragma once

// On a staggered grid, the symmetric gradient couples components that share no nodes, so AMG cannot
// treat them as a block. By Korn's inequality the matrix is spectrally like that without those
// links (Axelsson's separate displacement components). They come in pairs ±η in each row.

#include <algorithm>
#include <optional>
#include <vector>

#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/pc/detail/blocks/vector_space.hpp>

namespace sparloom::detail {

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

/// Collective. `a` without the links between components, if it is such a matrix. Of two links with
/// the same value, the one between components has more neighbours in common.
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

}  // namespace sparloom::detail
