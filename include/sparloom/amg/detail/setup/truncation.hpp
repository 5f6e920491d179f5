#pragma once

// Truncating a row of P: hypre's trunc_factor and P_max_elmts.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/storage/detail/spgemm/sparse_accumulator.hpp>

namespace sparloom::detail {

/// Keeps the weights for which `keep(position)` holds, and the row sum: each of them gets a share
/// of what is dropped, in proportion to its size.
template <Scalar T, class Keep>
void truncate_row(sparse_accumulator<T>& row, const Keep& keep) {
  const std::span<local_index> columns = row.columns();
  T dropped{};
  real_t<T> kept = 0;
  std::size_t count = 0;
  for (std::size_t k = 0; k < columns.size(); ++k) {
    const T weight = row[columns[k]];
    const bool stays = keep(k);
    dropped += static_cast<real_t<T>>(!stays) * weight;
    kept += static_cast<real_t<T>>(stays) * std::abs(weight);
    std::swap(columns[k], columns[count]);
    count += stays ? 1 : 0;
  }
  if (count == columns.size()) return;
  row.truncate(count);
  if (kept == 0) return;
  const T share = dropped / kept;
  for (const local_index j : row.columns()) row[j] += share * std::abs(row[j]);
}

/// Drops the weights below `fraction` of the largest.
template <Scalar T>
void drop_small_weights(sparse_accumulator<T>& row, real_t<T> fraction) {
  real_t<T> largest = 0;
  for (const local_index j : row.columns()) largest = std::max(largest, std::abs(row[j]));
  truncate_row(
      row, [&](std::size_t k) { return std::abs(row[row.columns()[k]]) >= fraction * largest; });
}

/// Cuts rows down to their largest weights. Each thread needs its own copy.
template <Scalar T>
class truncator {
 public:
  /// It borrows `cols`. With `most` = 0 it keeps everything.
  truncator(const index_map& cols, int most) : cols_(cols), most_(most) {}

  /// Weights that differ only by rounding, which depends on the ranks, tie; a hash of the global
  /// column then decides.
  void operator()(sparse_accumulator<T>& row) {
    if (most_ == 0 || row.columns().size() <= most_) return;
    // Irrational, so that no simple ratio of weights falls on the edge of a step.
    constexpr double steps = 1000 * std::numbers::pi;
    double largest = std::numeric_limits<real_t<T>>::min();
    for (const local_index j : row.columns()) largest = std::max<double>(largest, std::abs(row[j]));
    keys_.clear();
    best_.assign(most_, 0);
    for (const local_index j : row.columns()) {
      const double size = std::min(steps, std::abs(row[j]) / largest * steps);
      std::uint64_t key =
          std::uint64_t{static_cast<std::uint32_t>(size)} << 48U | hash(cols_.global(j)) >> 16U;
      keys_.push_back(key);
      for (std::uint64_t& better : best_) {
        const std::uint64_t held = better;
        better = std::max(held, key);
        key = std::min(held, key);
      }
    }
    truncate_row(row, [&, least = best_.back()](std::size_t k) { return keys_[k] >= least; });
  }

 private:
  const index_map& cols_;
  std::size_t most_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> best_;  // falling
};

}  // namespace sparloom::detail
