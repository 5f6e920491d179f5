#pragma once

// What the interpolations of classical AMG have in common.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/amg/classical/strength_graph.hpp>
#include <sparloom/amg/setup/strength.hpp>
#include <sparloom/core/hash.hpp>
#include <sparloom/matrix/spgemm/sparse_product.hpp>

namespace sparloom {
namespace detail {

/// A level whose coarse points are chosen. Everything is borrowed.
template <Scalar T>
struct split_level {
  const level<T>& fine;
  const strength<T>& links;
  const coarse_points& points;

  /// Local. The block whose row i is what `terms(i, row)` adds, in the numbers of `cols`.
  template <class Terms>
  [[nodiscard]] local_matrix<T> rows_of(const index_map& cols, column_order order,
                                        const Terms& terms) const {
    return {
        fine.a.rows, cols,
        build_rows<T>(fine.a.entries.offsets, cols.size(), fine.team().threads(), order, terms)};
  }
};

/// Collective. For the owned rows and then the ghosts: a coarse point's row is 1 in its own column,
/// and a fine point's has its entries for coarse points, if their sign is opposite to the diagonal.
template <Scalar T>
local_matrix<T> links_to_coarse(const split_level<T>& split) {
  const level<T>& fine = split.fine;
  const local_index* const number = split.points.number.data();
  const auto terms = [&](local_index i, sparse_accumulator<T>& row) {
    if (split.points.contains(i)) return row.add(number[i], T{1});
    fine.a.entries.for_row(i, [&](local_index j, T value) {
      if (split.points.contains(j) && split.links.weight(i, value) > 0) row.add(number[j], value);
    });
  };
  local_matrix<T> reach = split.rows_of(split.points.coarse, column_order::any, terms);
  append_ghost_rows(fine.team(), fine.halo, fine.a.cols.ghosts, reach);
  return reach;
}

/// Cuts rows down to their largest weights. What is dropped is shared out among those in
/// proportion to their size, so the row sum stays. Each thread needs its own copy.
template <Scalar T>
class truncator {
 public:
  /// It borrows `cols`. With `most` = 0 it keeps everything.
  truncator(const index_map& cols, int most) : cols_(cols), most_(most) {}

  void operator()(sparse_accumulator<T>& row) {
    const std::span<local_index> columns = row.columns();
    if (most_ == 0 || columns.size() <= most_) return;
    const std::uint64_t least = rank_weights(row);
    T dropped{};
    real_t<T> kept = 0;
    std::size_t count = 0;
    for (std::size_t k = 0; k < columns.size(); ++k) {
      const T weight = row[columns[k]];
      const bool keep = keys_[k] >= least;
      dropped += static_cast<real_t<T>>(!keep) * weight;
      kept += static_cast<real_t<T>>(keep) * std::abs(weight);
      std::swap(columns[k], columns[count]);
      count += keep ? 1 : 0;
    }
    row.truncate(count);
    if (kept == 0) return;
    const T share = dropped / kept;
    for (const local_index j : row.columns()) row[j] += share * std::abs(row[j]);
  }

 private:
  /// Gives each weight a key, and returns the least that is kept. Weights that differ only by
  /// rounding, which depends on the ranks, tie; a hash of the global column then decides.
  std::uint64_t rank_weights(const sparse_accumulator<T>& row) {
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
    return best_.back();
  }

  const index_map& cols_;
  std::size_t most_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> best_;  // falling
};

}  // namespace detail

/// Makes the prolongation of a classical coarsening. The models are `extended_i` and `direct`; what
/// they exchange with it is internal.
template <class I>
concept Interpolation = requires(const detail::split_level<double>& split, int truncation) {
  { I::interpolate(split, truncation) } -> std::same_as<detail::local_matrix<double>>;
  { I::name } -> std::convertible_to<std::string_view>;
};

}  // namespace sparloom
