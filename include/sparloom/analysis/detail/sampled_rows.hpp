#pragma once

// What kind of matrix this is, judged from a sample of its rows. The sample depends on global
// indices alone and the counts are integers, so the verdict is the same at any rank count.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>

namespace sparloom::detail {

/// Local. The sums of `count(i)`, an array of counts, over this rank's rows i of sampled nodes.
template <std::size_t N, Scalar T, class Count>
std::array<std::int64_t, N> sample_own_rows(const setup_matrix<T>& matrix, int block_size,
                                            const Count& count) {
  constexpr global_index samples = 512;
  const index_map& rows = state_of(matrix).a.rows;
  const global_index nodes = rows.owners.size() / block_size;
  const csr_pointers<T> a = state_of(matrix).a.entries.pointers();
  std::vector<local_index> sample;
  for (global_index s = 0; s < std::min(samples, nodes); ++s) {
    const global_index node = nodes <= samples ? s : static_cast<global_index>(hash(s) % nodes);
    for (global_index row = node * block_size; row < (node + 1) * block_size; ++row) {
      if (rows.owns(row)) sample.push_back(static_cast<local_index>(row - rows.first()));
    }
  }
  // In a loop of their own, the cache misses overlap.
  std::erase_if(sample, [&, d = matrix.diagonal(), l1_norms = matrix.l1_norms()](local_index i) {
    prefetch_ahead(a.columns + a.offsets[i], 0);
    for (const int line : {0, 1}) prefetch_ahead(a.values + a.offsets[i], 64 * line);
    return l1_norms[i] <= std::abs(d[i]);
  });
  std::array<std::int64_t, N> sums{};
  for (const local_index i : sample) {
    const std::array<std::int64_t, N> counts = count(i);
    for (std::size_t k = 0; k < N; ++k) sums[k] += counts[k];
  }
  return sums;
}

/// Collective. The sum of one `count(i)` over the sampled rows of all ranks.
template <Scalar T, class Count>
std::int64_t sum_over_sample(const setup_matrix<T>& a, const Count& count) {
  const auto one = [&](local_index i) { return std::array<std::int64_t, 1>{count(i)}; };
  return sum_all(a.team(), sample_own_rows<1>(a, 1, one)[0]);
}

/// A count whose sum over the rows is positive if the `fact` holds for most.
inline std::int64_t for_or_against(bool fact) { return fact ? 1 : -1; }

/// Files often keep no more digits than this.
inline constexpr double cancels = 1e-4;

/// What holds for most rows that are coupled to any other, once `majorities` is summed over ranks.
struct row_statistics {
  std::array<std::int64_t, 2> majorities;

  /// A row has sizeable entries of the diagonal's sign.
  [[nodiscard]] bool positive_off_diagonals() const { return majorities[0] > 0; }
  /// |Σⱼ aᵢⱼ| < 0.01 Σⱼ|aᵢⱼ|, so constants are what smoothing leaves.
  [[nodiscard]] bool smooth_constant() const { return majorities[1] > 0; }
};

/// Local.
template <Scalar T>
row_statistics own_row_statistics(const setup_matrix<T>& matrix) {
  return {sample_own_rows<2>(matrix, 1, [&](local_index i) {
    const double sign = std::real(matrix.diagonal()[i]) < 0 ? -1 : 1;
    T sum{};
    double along = 0;
    double against = 0;
    state_of(matrix).a.entries.for_row(i, [&](local_index j, T value) {
      sum += value;
      if (j == i) return;
      along = std::max(along, sign * std::real(value));
      against = std::max(against, -sign * std::real(value));
    });
    return std::array{for_or_against(along > against / 10),
                      for_or_against(std::abs(sum) < 100 * cancels * matrix.l1_norms()[i])};
  })};
}

/// Local. For the first row of a node of that `size`: 1 if it and the last reach much the same
/// nodes, and −1 if a quarter of those are reached by only one. Otherwise 0.
template <Scalar T>
std::int64_t reaches_alike(const setup_matrix<T>& a, local_index i, int size) {
  if (a.global_column(i) % size != 0 || i + size > a.local_rows()) return 0;
  std::vector<global_index> either;
  std::size_t apart = 0;
  for (const local_index row : {i, i + size - 1}) {
    std::vector<global_index> nodes;
    for (const local_index j : a.row(row).columns) nodes.push_back(a.global_column(j) / size);
    keep_distinct(nodes);
    apart += nodes.size();
    either.insert(either.end(), nodes.begin(), nodes.end());
  }
  keep_distinct(either);
  return for_or_against(4 * (2 * either.size() - apart) <= either.size());
}

/// Collective. The largest number of unknowns per node that the matrix bears out, or 1. The
/// same reduction gives the `rows`.
///
/// Either each unknown of a node has a constant of its own that A annihilates, as the translations
/// of elasticity are; or the pattern is made of dense blocks, and A does not annihilate the one
/// constant of a scalar problem, as it does for discontinuous or high-order elements. Strong
/// anisotropy has such constants too, on its lines or planes, but their rows reach other nodes.
template <Scalar T>
int detected_block_size(const setup_matrix<T>& matrix, row_statistics& rows) {
  constexpr int largest = 6;
  const global_index first = state_of(matrix).a.cols.first();
  const local_index owned = matrix.local_rows();
  const auto ghosts = matrix.ghosts();
  // By size from 2: positive if most rows balance, and if entries fill over 4/5 of the blocks.
  std::array<std::int64_t, largest - 1> balanced{};
  std::array<std::int64_t, largest - 1> filled{};
  std::array<std::int64_t, largest - 1> alike{};
  for (int size = 2; size <= largest; ++size) {
    if (matrix.rows() % size != 0 || matrix.rows() == size) continue;
    const auto margins = sample_own_rows<3>(matrix, size, [&](local_index i) {
      std::array<T, largest> sums{};
      std::int64_t nodes = 0;
      global_index node = -largest;  // its first column
      const auto [columns, values] = matrix.row(i);
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const global_index j = columns[k] < owned ? first + columns[k] : ghosts[columns[k] - owned];
        if (j < node || j >= node + size) {
          node = j - j % size;
          ++nodes;
        }
        sums[j - node] += values[k];
      }
      const auto small = [&](T sum) { return std::abs(sum) < cancels * matrix.l1_norms()[i]; };
      const bool balances = std::ranges::all_of(sums, small);
      return std::array<std::int64_t, 3>{for_or_against(balances),
                                         5 * std::ssize(columns) - 4 * nodes * size,
                                         balances ? reaches_alike(matrix, i, size) : 0};
    });
    balanced[size - 2] = margins[0];
    filled[size - 2] = margins[1];
    alike[size - 2] = margins[2];
  }
  rows = own_row_statistics(matrix);
  sum_together(matrix.team(), balanced, filled, alike, rows.majorities);
  for (int size = largest; size > 1; --size) {
    if (balanced[size - 2] > 0 && alike[size - 2] >= 0) return size;
    if (filled[size - 2] > 0 && !rows.smooth_constant()) return size;
  }
  return 1;
}

/// Collective. In most sampled rows the positive off-diagonals add up to over half of the negative
/// ones, and those to over half of the diagonal, as the edges' arbitrary directions make them in
/// H(curl).
template <Scalar T>
bool is_curl_like(const setup_matrix<T>& a) {
  const auto mixed = [&](local_index i) {
    double positive = 0;
    double negative = 0;
    state_of(a).a.entries.for_row(i, [&](local_index j, T value) {
      const T relative = value / a.diagonal()[i];
      if (j != i) (std::real(relative) > 0 ? positive : negative) += std::abs(relative);
    });
    return for_or_against(2 * positive > negative && 2 * negative > 1);
  };
  return sum_over_sample(a, mixed) > 0;
}

}  // namespace sparloom::detail
