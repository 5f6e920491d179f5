#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/detail/counting_sort.hpp>
#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/pc/detail/ilu/factors.hpp>
#include <sparloom/storage/detail/sliced/lane_products.hpp>

namespace sparloom::detail {

/// A strict triangle as one stream, in the order in which a solve reads it.
///
/// Substitution by rows waits for the row before and mispredicts each row's length. So within
/// windows that fit the cache, rows go by level (the longest chain of rows that they depend on) and
/// then by length, four at a time in vector lanes. A level that has too few splits its rows.
/// Colours would fill the lanes better, but cost a flow a third more iterations.
template <Scalar Stored>
class scheduled_triangle {
 public:
  template <Scalar T>
  scheduled_triangle(const local_csr<T>& a, bool upper) {
    const local_index n = a.rows();
    slices_.reserve(n / 3);
    entries_.reserve(a.offsets.back() / 3);
    buffer<local_index> level(n, 0);  // 0 outside the window
    std::vector<local_index> order;
    for (local_index step = 0; step < n;) {
      order.clear();
      local_index deepest = 0;
      for (; step < n && std::ssize(order) < window; ++step) {
        const local_index i = upper ? n - 1 - step : step;
        if (length(a, i) == 0) continue;
        local_index before = 0;
        a.for_row(i, [&](local_index j, T) { before = std::max(before, level[j]); });
        level[i] = before + 1;
        deepest = std::max(deepest, level[i]);
        order.push_back(i);
      }
      counting_sort(order, 64, [&](local_index i) { return std::min(length(a, i), 63); });
      counting_sort(order, deepest + 1, [&](local_index i) { return level[i]; });
      for (std::span<const local_index> rest = order; !rest.empty();) {
        const auto belong_together = [&](std::size_t count) {
          return count <= rest.size() && level[rest[count - 1]] == level[rest[0]] &&
                 longest(a, rest.first(count)) <= 2 * length(a, rest[0]) + height;
        };
        const std::size_t count = belong_together(4) ? 4 : belong_together(2) ? 2 : 1;
        add_slice(a, rest.first(count));
        rest = rest.subspan(count);
      }
      for (const local_index i : order) level[i] = 0;
    }
  }

  /// y = (I + the triangle)⁻¹ y.
  template <Scalar T>
  void solve(T* y) const {
    const auto kernel = [&](auto widest) __attribute__((always_inline)) {
      constexpr int bytes = std::min<int>(widest, height * sizeof(T));
      constexpr int lanes = bytes / sizeof(T);
      const entry* e = entries_.data();
      for (const slice& s : slices_) {
        std::array<lane_products<T, bytes>, height / lanes> sums{};
        for (const entry* const end = e + s.length; e < end; ++e) {
          prefetch_ahead(e);
          std::array<T, height> values{};
#pragma GCC unroll 4
          for (int lane = 0; lane < height; ++lane) values[lane] = static_cast<T>(e->value[lane]);
#pragma GCC unroll 4
          for (std::size_t v = 0; v < sums.size(); ++v) {
            sums[v].add(
                &values[v * lanes], [&](std::size_t lane) __attribute__((always_inline)) {
                  return y + e->column[v * lanes + lane];
                });
          }
        }
#pragma GCC unroll 4
        for (int lane = 0; lane < height; ++lane)
          y[s.row[lane]] -= sums[lane / lanes].at(lane % lanes);
      }
    };
    run_vectorised<T>(std::min(best_instruction_set(), instruction_set::avx2), kernel);
  }

  /// y = (I + the triangle)⁻ᴴ y, by the same stream backwards.
  template <Scalar T>
  void solve_adjoint(T* y) const {
    auto e = entries_.rbegin();
    for (auto s = slices_.rbegin(); s != slices_.rend(); ++s) {
      for (const auto end = e + s->length; e != end; ++e) {
        for (int lane = 0; lane < height; ++lane)
          y[e->column[lane]] -= times(conjugate(static_cast<T>(e->value[lane])), y[s->row[lane]]);
      }
    }
  }

 private:
  static constexpr local_index window = 4096;
  static constexpr int height = 4;

  struct slice {
    std::array<local_index, height> row;
    local_index length;
  };

  /// A gap is a zero in the row's first column.
  struct entry {
    std::array<Stored, height> value;
    std::array<local_index, height> column;
  };

  template <Scalar T>
  static local_index length(const local_csr<T>& a, local_index i) {
    return static_cast<local_index>(a.offsets[i + 1] - a.offsets[i]);
  }

  template <Scalar T>
  static local_index longest(const local_csr<T>& a, std::span<const local_index> rows) {
    local_index most = 0;
    for (const local_index i : rows) most = std::max(most, length(a, i));
    return most;
  }

  /// The `rows` share the lanes equally.
  template <Scalar T>
  void add_slice(const local_csr<T>& a, std::span<const local_index> rows) {
    const auto count = static_cast<local_index>(rows.size());
    const int pieces = count == 4 ? 1 : count == 2 ? 2 : 4;
    slice& s = slices_.emplace_back();
    const local_index steps = s.length = (longest(a, rows) + pieces - 1) / pieces;
    entries_.resize(entries_.size() + steps);
    const std::span<entry> made = std::span(entries_).last(steps);
    const csr_pointers<T> in = a.pointers();
    for (int lane = 0; lane < height; ++lane) {
      const local_index i = s.row[lane] = rows[lane & (count - 1)];
      const entry_index first = in.offsets[i];
      const entry_index end = in.offsets[i + 1];
      for (entry_index k = first + entry_index{lane} / count * steps; entry & e : made) {
        const entry_index at = k < end ? k : first;
        e.column[lane] = in.columns[at];
        e.value[lane] = static_cast<Stored>(in.values[at] * static_cast<real_t<T>>(k++ < end));
      }
    }
  }

  buffer<slice> slices_;
  buffer<entry> entries_;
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
