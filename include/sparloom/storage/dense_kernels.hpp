#pragma once

// Sparse rows times dense rows, vectorised across the dense columns.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include <sparloom/schedule/schedule.hpp>
#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

/// Dense rows of `width` values in two arrays: the `count` that a rank owns, and then the others.
template <class T>
struct split_rows {
  T* owned;
  local_index count;
  T* others;
  std::ptrdiff_t width;

  [[gnu::always_inline]] T* operator[](local_index i) const {
    const bool mine = i < count;
    return (mine ? owned : others) + (i - (mine ? 0 : count)) * width;
  }
};

/// `Count` vectors of `Bytes` each, of one row of Y = A X. They begin `at` reals into the row.
/// Complex rows are read as real ones, and multiplied by both parts of an entry of A.
template <Scalar T, int Bytes, int Count>
struct column_tile {
  using real = real_t<T>;
  using vector = typename simd<real, Bytes>::vector;
  static constexpr std::ptrdiff_t lanes = simd<real, Bytes>::lanes;
  static constexpr std::ptrdiff_t reals = lanes * Count;

  template <class Rows>
  [[gnu::always_inline]] static void multiply(const local_csr<T>& a, local_index i, const Rows& x,
                                              T* y, std::ptrdiff_t at) {
    constexpr entry_index look_ahead = 24;
    const local_index* columns = a.columns.data();
    const T* values = a.values.data();
    const entry_index last = a.offsets.back() - 1;
    std::array<vector, Count> by_real{};
    [[maybe_unused]] std::array<vector, Count> by_imag{};
    for (entry_index k = a.offsets[i], end = a.offsets[i + 1]; k < end; ++k) {
      const auto* soon = reinterpret_cast<const real*>(x[columns[std::min(k + look_ahead, last)]]);
      const auto* row = reinterpret_cast<const real*>(x[columns[k]]);
      __builtin_prefetch(soon + at + reals - 1);
#pragma GCC unroll 4
      for (int v = 0; v < Count; ++v) {
        if (v * Bytes % 64 == 0) __builtin_prefetch(soon + at + v * lanes);
        vector part;
        load(part, row + at + v * lanes);
        by_real[v] += std::real(values[k]) * part;
        if constexpr (is_complex<T>) by_imag[v] += values[k].imag() * part;
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < Count; ++v) {
      if constexpr (is_complex<T>) {
        for (int l = 0; l < lanes; l += 2) {
          by_real[v][l] -= by_imag[v][l + 1];
          by_real[v][l + 1] += by_imag[v][l];
        }
      }
      store(reinterpret_cast<real*>(y) + at + v * lanes, by_real[v]);
    }
  }
};

/// Covers the reals from `at` up to `end` with the widest tiles that fit.
template <Scalar T, int Bytes, int Count, class Rows>
[[gnu::always_inline]] inline void multiply_tiles(const local_csr<T>& a, local_index i,
                                                  const Rows& x, T* y, std::ptrdiff_t at,
                                                  std::ptrdiff_t end) {
  using tile = column_tile<T, Bytes, Count>;
  for (; at + tile::reals <= end; at += tile::reals) tile::multiply(a, i, x, y, at);
  if (at == end) return;
  if constexpr (Count > 1) {
    multiply_tiles<T, Bytes, Count / 2>(a, i, x, y, at, end);
  } else if constexpr (Bytes > sizeof(T)) {
    multiply_tiles<T, Bytes / 2, 1>(a, i, x, y, at, end);
  }
}

/// The `rows` of Y = A X, on the calling thread.
template <Scalar T>
void multiply_dense(const local_csr<T>& a, row_range rows, split_rows<const T> x, split_rows<T> y,
                    instruction_set set = best_instruction_set()) {
  run_vectorised<real_t<T>>(set, [&a, rows, x, y](auto bytes) {
    const std::ptrdiff_t reals = x.width * (is_complex<T> ? 2 : 1);
    for (local_index i = rows.begin; i < rows.end; ++i) {
      multiply_tiles<T, decltype(bytes)::value, 4>(a, i, x, y[i], 0, reals);
    }
  });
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

/// Sets each entry (i, j) in the `rows` of `a` to `scale` times the dot product of `q[i]` and
/// `k[j]`, on the calling thread.
template <std::floating_point T>
void sample_dense(local_csr<T>& a, row_range rows, split_rows<const T> q, split_rows<const T> k,
                  T scale, instruction_set set = best_instruction_set()) {
  run_vectorised<T>(set, [&a, rows, q, k, scale](auto bytes) {
    for (local_index i = rows.begin; i < rows.end; ++i) {
      const T* left = q[i];
      for (entry_index e = a.offsets[i]; e < a.offsets[i + 1]; ++e) {
        a.values[e] = scale * dense_dot<T, decltype(bytes)::value>(left, k[a.columns[e]], q.width);
      }
    }
  });
}

}  // namespace sparloom::detail
