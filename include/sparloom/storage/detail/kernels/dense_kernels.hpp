#pragma once

// Sparse rows times dense rows, vectorised across the dense columns.

#include <algorithm>
#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include <sparloom/schedule/schedule.hpp>
#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

/// Y = A X, or with `Adds` Y += A X, for a few sparse rows. With `Prefetch` it fetches the rows of
/// X that later entries need.
template <Scalar T, bool Prefetch, bool Adds>
struct strip_product {
  using real = real_t<T>;

  /// Covers the reals of each row, from `at` on, with the widest tiles that fit.
  template <int Bytes, int Count = 4>
  [[gnu::always_inline]] void cover(std::ptrdiff_t at = 0) const {
    constexpr std::ptrdiff_t reals = std::ptrdiff_t{Count} * simd<real, Bytes>::lanes;
    const std::ptrdiff_t end = width * (is_complex<T> ? 2 : 1);
    for (; at + reals <= end; at += reals) {
      for (local_index i = rows.begin; i < rows.end; ++i) {
        if (!Adds || offsets[i] < offsets[i + 1]) tile<Bytes, Count>(i, at);
      }
    }
    if constexpr (Count > 1) {
      cover<Bytes, Count / 2>(at);
    } else if constexpr (Bytes > sizeof(T)) {
      cover<Bytes / 2, 1>(at);
    }
  }

  /// `Count` vectors of row `i`, which begin `at` reals into it. Complex rows are read as real
  /// ones, and multiplied by both parts of an entry.
  template <int Bytes, int Count>
  [[gnu::always_inline]] void tile(local_index i, std::ptrdiff_t at) const {
    using vector = typename simd<real, Bytes>::vector;
    constexpr std::ptrdiff_t lanes = simd<real, Bytes>::lanes;
    std::array<vector, Count> by_real{};
    [[maybe_unused]] std::array<vector, Count> by_imag{};
    prefetch_ahead(columns + offsets[i]);
    for (entry_index k = offsets[i], end = offsets[i + 1]; k < end; ++k) {
      prefetch_ahead(values + k);
      if constexpr (Prefetch) {
        const real* soon = dense_row(columns[k + ahead], at);
#pragma GCC unroll 4
        for (int v = 0; v < Count; ++v) __builtin_prefetch(soon + v * lanes);
        __builtin_prefetch(soon + Count * lanes - 1);  // a row may begin within a cache line
      }
      const real* row = dense_row(columns[k], at);
#pragma GCC unroll 4
      for (int v = 0; v < Count; ++v) {
        vector part;
        load(part, row + v * lanes);
        by_real[v] += std::real(values[k]) * part;
        if constexpr (is_complex<T>) by_imag[v] += values[k].imag() * part;
      }
    }
    real* const out = reinterpret_cast<real*>(y + (i - rows.begin) * width) + at;
#pragma GCC unroll 4
    for (int v = 0; v < Count; ++v) {
      for (int l = 0; is_complex<T> && l + 1 < lanes; l += 2) {
        by_real[v][l] -= by_imag[v][l + 1];
        by_real[v][l + 1] += by_imag[v][l];
      }
      if constexpr (Adds) {
        vector before;
        load(before, out + v * lanes);
        by_real[v] += before;
      }
      prefetch_ahead(out + v * lanes);
      store(out + v * lanes, by_real[v]);
    }
  }

  [[gnu::always_inline]] const real* dense_row(local_index j, std::ptrdiff_t at) const {
    return reinterpret_cast<const real*>(x + j * width) + at;
  }

  const entry_index* offsets;
  const local_index* columns;
  const T* values;
  row_range rows;
  entry_index ahead;
  const T* x;
  T* y;  ///< the first of the `rows`
  std::ptrdiff_t width;
};

/// Whether one of the first few `rows` is the row before it, moved by a column, going by their
/// middle entries. The processor follows such rows by itself, and prefetching only takes time.
template <Scalar T>
bool begins_as_stencil(const local_csr<T>& a, row_range rows) {
  local_index previous = -2;
  for (local_index i = rows.begin; i < rows.end && i - rows.begin < 4; ++i) {
    if (a.offsets[i] == a.offsets[i + 1]) continue;
    const local_index middle = a.columns[(a.offsets[i] + a.offsets[i + 1]) / 2];
    if (std::exchange(previous, middle) == middle - 1) return true;
  }
  return false;
}

/// The `rows` of A X, on the calling thread, stored in `y` or added to it. X and Y are row-major,
/// and `y` is the first of these rows. The rows of A should fit the cache, as each tile reads them.
template <Scalar T>
void multiply_strip(const local_csr<T>& a, row_range rows, const T* x, T* y, std::ptrdiff_t width,
                    bool adds, instruction_set set = best_instruction_set()) {
  constexpr entry_index look_ahead = 64;
  const auto run = [&](auto prefetch, auto add) {
    const entry_index ahead = std::min(look_ahead, a.offsets.back() - a.offsets[rows.end]);
    const strip_product<T, decltype(prefetch)::value, decltype(add)::value> product{
        a.offsets.data(), a.columns.data(), a.values.data(), rows, ahead, x, y, width};
    run_vectorised<real_t<T>>(set, [&product](auto bytes) {
      const auto own = product;  // which no store can change, so it stays in registers
      own.template cover<decltype(bytes)::value>();
    });
  };
  if (adds) {
    run(std::true_type{}, std::true_type{});
  } else if (begins_as_stencil(a, rows)) {
    run(std::false_type{}, std::false_type{});
  } else {
    run(std::true_type{}, std::false_type{});
  }
}

/// The sum of the lanes of `v`, by halves.
template <std::floating_point T, int Bytes>
[[gnu::always_inline]] inline T lane_sum(const typename simd<T, Bytes>::vector& v) {
  if constexpr (Bytes == 2 * sizeof(T)) {
    return v[0] + v[1];
  } else {
    std::array<typename simd<T, Bytes / 2>::vector, 2> halves;
    load(halves, reinterpret_cast<const T*>(&v));
    halves[0] += halves[1];
    return lane_sum<T, Bytes / 2>(halves[0]);
  }
}

template <std::floating_point T, int Bytes>
[[gnu::always_inline]] inline T dense_dot(const T* x, const T* y, std::ptrdiff_t length) {
  using vector = typename simd<T, Bytes>::vector;
  vector sums{};
  std::ptrdiff_t at = 0;
  for (; at + simd<T, Bytes>::lanes <= length; at += simd<T, Bytes>::lanes) {
    vector left;
    vector right;
    load(left, x + at);
    load(right, y + at);
    sums += left * right;
  }
  T sum = lane_sum<T, Bytes>(sums);
  for (; at < length; ++at) sum += x[at] * y[at];
  return sum;
}

/// Sets each entry (i, j) of `a` to `scale` times the dot product of row i of `q` and row j of
/// `k`, on the calling thread.
template <std::floating_point T>
void sample_dense(local_csr<T>& a, const T* q, const T* k, std::ptrdiff_t width, T scale,
                  instruction_set set = best_instruction_set()) {
  run_vectorised<T>(set, [&a, q, k, width, scale](auto bytes) {
    for (local_index i = 0; i < a.rows(); ++i) {
      const T* left = q + i * width;
      for (entry_index e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
        a.values[e] =
            scale * dense_dot<T, decltype(bytes)::value>(left, k + a.columns[e] * width, width);
      }
    }
  });
}

}  // namespace sparloom::detail
