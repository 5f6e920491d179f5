#pragma once

#include <algorithm>
#include <concepts>
#include <utility>
#include <vector>

#include <sparloom/core/detail/counting_sort.hpp>
#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/pc/detail/ilu/factors.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

/// A strict triangle as one stream, in the order in which a solve reads it.
///
/// Substitution by rows waits for the row before and mispredicts each row's length. So within
/// windows that fit the cache, rows go by level (the longest chain of rows that they depend on) and
/// then by length. Neighbours in the stream are then independent and equally long.
template <Scalar Stored>
class scheduled_triangle {
 public:
  template <Scalar T>
  scheduled_triangle(const local_csr<T>& a, bool upper)
      : columns_(a.offsets.back()), values_(a.offsets.back()) {
    const local_index n = a.rows();
    rows_.reserve(n);
    std::vector<local_index> level(n, 0);  // 0 outside the window
    std::vector<local_index> order;
    const auto length = [&](local_index i) {
      return static_cast<local_index>(a.offsets[i + 1] - a.offsets[i]);
    };
    entry_index next = 0;
    for (local_index step = 0; step < n;) {
      order.clear();
      local_index deepest = 0;
      for (; step < n && std::ssize(order) < window; ++step) {
        const local_index i = upper ? n - 1 - step : step;
        if (length(i) == 0) continue;
        local_index before = 0;
        a.for_row(i, [&](local_index j, T) { before = std::max(before, level[j]); });
        level[i] = before + 1;
        deepest = std::max(deepest, level[i]);
        order.push_back(i);
      }
      counting_sort(order, 64, [&](local_index i) { return std::min(length(i), 63); });
      counting_sort(order, deepest + 1, [&](local_index i) { return level[i]; });
      for (const local_index i : order) {
        level[i] = 0;
        rows_.push_back({i, length(i)});
        a.for_row(i, [&](local_index j, T value) {
          columns_[next] = j;
          values_[next++] = static_cast<Stored>(value);
        });
      }
    }
  }

  /// y = (I + the triangle)⁻¹ y.
  template <Scalar T>
  void solve(T* y) const {
    const local_index* columns = columns_.data();
    const Stored* values = values_.data();
    const auto term = [&](local_index k) {
      return times(static_cast<T>(values[k]), y[columns[k]]);
    };
    for (const auto [i, length] : rows_) {
      prefetch_ahead(columns);
      prefetch_ahead(values);
      T even = y[i];
      T odd{};
      local_index k = 0;
      for (; k + 1 < length; k += 2) {
        even -= term(k);
        odd += term(k + 1);
      }
      if (k < length) even -= term(k);
      y[i] = even - odd;
      columns += length;
      values += length;
    }
  }

  /// y = (I + the triangle)⁻ᴴ y, by the same stream backwards.
  template <Scalar T>
  void solve_adjoint(T* y) const {
    entry_index k = std::ssize(values_);
    for (auto at = rows_.rbegin(); at != rows_.rend(); ++at) {
      const T known = y[at->number];
      for (const entry_index first = k - at->length; k > first; --k)
        y[columns_[k - 1]] -= times(conjugate(static_cast<T>(values_[k - 1])), known);
    }
  }

 private:
  static constexpr local_index window = 4096;

  struct row {
    local_index number;
    local_index length;
  };

  buffer<row> rows_;
  buffer<local_index> columns_;
  buffer<Stored> values_;
};

/// Solves with `lu_factors`.
template <Scalar T>
class triangular_solver {
 public:
  /// Rounds L and U to float if `single` asks for that and they fit.
  triangular_solver(lu_factors<T> f, bool single)
      : inverse_diagonal_(std::move(f.inverse_diagonal)) {
    const auto pack = [&](auto& into) {
      into.emplace_back(std::exchange(f.lower, {}), false);
      into.emplace_back(f.upper, true);
    };
    single && !std::same_as<T, single_t<T>> && f.largest < 1e20 ? pack(narrow_) : pack(full_);
  }

  [[nodiscard]] bool rounded() const { return !narrow_.empty(); }

  /// y = (I + U)⁻¹ (I + L)⁻¹ D⁻¹ x, which may be done in place.
  void solve(const T* x, T* y) const {
    const T* d = inverse_diagonal_.data();
    vectorised_for(0, std::ssize(inverse_diagonal_), [=](auto i) { y[i] = times(d[i], x[i]); });
    for (const auto& triangle : narrow_) triangle.solve(y);
    for (const auto& triangle : full_) triangle.solve(y);
  }

  /// y = D⁻ᴴ (I + L)⁻ᴴ (I + U)⁻ᴴ y.
  void solve_adjoint(T* y) const {
    for (auto t = narrow_.rbegin(); t != narrow_.rend(); ++t) t->solve_adjoint(y);
    for (auto t = full_.rbegin(); t != full_.rend(); ++t) t->solve_adjoint(y);
    const T* d = inverse_diagonal_.data();
    vectorised_for(0, std::ssize(inverse_diagonal_),
                   [=](auto i) { y[i] = times(conjugate(d[i]), y[i]); });
  }

 private:
  buffer<T> inverse_diagonal_;
  std::vector<scheduled_triangle<single_t<T>>> narrow_;  // L and U are here,
  std::vector<scheduled_triangle<T>> full_;              // or here
};

}  // namespace sparloom::detail
