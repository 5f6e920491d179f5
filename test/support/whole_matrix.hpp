#pragma once

// The serial reference for distributed results. Its numbers are small integers, so every order of
// summation gives the same bits and results compare with ==.

#include <algorithm>
#include <complex>
#include <cstdint>
#include <limits>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>

namespace test {

using sparloom::global_index;

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A number below `bound` that depends on the keys alone.
inline global_index pick(global_index bound, std::uint64_t key, std::uint64_t second_key = 0) {
  using sparloom::detail::hash;
  return static_cast<global_index>(hash(hash(key) + second_key) % bound);
}

/// From -4 to 4 in each part, so some are zero.
template <class T>
T small_number(std::uint64_t key, std::uint64_t second_key) {
  using real = sparloom::real_t<T>;
  const auto part = [&](std::uint64_t k) { return static_cast<real>(pick(9, k, second_key) - 4); };
  if constexpr (sparloom::detail::is_complex<T>) {
    return {part(key), part(~key)};
  } else {
    return part(key);
  }
}

template <class T>
std::vector<T> small_numbers(global_index size, std::uint64_t seed) {
  std::vector<T> values(size);
  for (global_index i = 0; i < size; ++i) values[i] = small_number<T>(i, seed);
  return values;
}

/// What `rank` owns of `whole`.
template <class V>
std::vector<V> part_of(const std::vector<V>& whole, const sparloom::ownership& owners, int rank,
                       int width = 1) {
  return {whole.begin() + owners.begin(rank) * width, whole.begin() + owners.end(rank) * width};
}

/// Shares of arbitrary sizes, in which every third rank has nothing.
inline sparloom::ownership ragged(global_index size, int ranks, int seed) {
  std::vector<global_index> starts{0};
  for (int r = 0; r < ranks; ++r) {
    const bool idle = ranks > 1 && (r + seed) % 3 == 0;
    starts.push_back(starts.back() + (idle ? 0 : 1 + pick(5, r, seed)));
  }
  const global_index weight = starts.back();
  for (global_index& start : starts) start = start * size / weight;
  return sparloom::ownership(starts);
}

template <class T>
struct whole_matrix {
  global_index rows = 0;
  global_index cols = 0;
  std::vector<sparloom::triplet<T>> entries{};  ///< by row, then by column

  [[nodiscard]] std::vector<T> times(const std::vector<T>& x) const {
    std::vector<T> y(rows);
    for (const auto& [i, j, value] : entries) y[i] += value * x[j];
    return y;
  }

  [[nodiscard]] std::vector<T> transpose_times(const std::vector<T>& x) const {
    std::vector<T> y(cols);
    for (const auto& [i, j, value] : entries) y[j] += value * x[i];
    return y;
  }

  [[nodiscard]] sparloom::csr_rows<T> share(const sparloom::ownership& owners, int rank) const {
    sparloom::csr_rows<T> mine{cols};
    mine.offsets.resize(owners.count(rank) + 1);
    for (const auto& [i, j, value] : entries) {
      if (i < owners.begin(rank) || i >= owners.end(rank)) continue;
      ++mine.offsets[i - owners.begin(rank) + 1];
      mine.columns.push_back(j);
      mine.values.push_back(value);
    }
    std::partial_sum(mine.offsets.begin(), mine.offsets.end(), mine.offsets.begin());
    return mine;
  }

  [[nodiscard]] sparloom::csr_rows<T> share(const sparloom::any_team& team) const {
    return share(sparloom::ownership::even(rows, team.size()), team.rank());
  }
};

/// Row i has those of the columns `column(i, 0)` up to `column(i, count(i))` that are in range.
template <class T, class Count, class Column>
whole_matrix<T> patterned(global_index rows, global_index cols, const Count& count,
                          const Column& column) {
  whole_matrix<T> a{rows, cols};
  for (global_index i = 0; i < rows; ++i) {
    std::set<global_index> columns;
    for (global_index k = 0; k < count(i); ++k) columns.insert(column(i, k));
    for (const global_index j : columns) {
      if (j >= 0 && j < cols) a.entries.push_back({i, j, small_number<T>(i, j)});
    }
  }
  return a;
}

/// About `per_row` entries in each row, anywhere.
template <class T = double>
whole_matrix<T> scattered(global_index rows, global_index cols, int per_row) {
  return patterned<T>(
      rows, cols, [=](global_index) { return cols > 0 ? per_row : 0; },
      [=](global_index i, global_index k) { return pick(cols, i + rows, k); });
}

/// The diagonals that lie `shifts` to the right of the main one.
template <class T = double>
whole_matrix<T> banded(global_index n, const std::vector<global_index>& shifts) {
  return patterned<T>(
      n, n, [&](global_index) { return std::ssize(shifts); },
      [&](global_index i, global_index k) { return i + shifts[k]; });
}

template <class T = double>
whole_matrix<T> full(global_index rows, global_index cols) {
  return patterned<T>(
      rows, cols, [=](global_index) { return cols; },
      [](global_index, global_index k) { return k; });
}

template <class T>
bool same_rows(const sparloom::csr_rows<T>& a, const sparloom::csr_rows<T>& b) {
  return a.cols == b.cols && a.offsets == b.offsets && a.columns == b.columns &&
         a.values == b.values;
}

}  // namespace test
