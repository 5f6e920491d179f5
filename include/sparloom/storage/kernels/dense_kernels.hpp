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

/// Multiplies a few sparse rows at a time. With `Prefetch` it fetches the dense rows of later
/// entries, and without `Ghosts` all the rows' columns are owned.
template <Scalar T, bool Prefetch, bool Ghosts>
struct strip_product {
  using real = real_t<T>;

  /// Covers the reals of each row, from `at` on, with the widest tiles that fit.
  template <int Bytes, int Count = 4>
  [[gnu::always_inline]] void cover(std::ptrdiff_t at = 0) const {
    constexpr std::ptrdiff_t reals = std::ptrdiff_t{Count} * simd<real, Bytes>::lanes;
    const std::ptrdiff_t end = x.width * (is_complex<T> ? 2 : 1);
    for (; at + reals <= end; at += reals) {
      for (local_index i = rows.begin; i < rows.end; ++i) tile<Bytes, Count>(i, at);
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
    real* const out = reinterpret_cast<real*>(y[i]) + at;
#pragma GCC unroll 4
    for (int v = 0; v < Count; ++v) {
      for (int l = 0; is_complex<T> && l + 1 < lanes; l += 2) {
        by_real[v][l] -= by_imag[v][l + 1];
        by_real[v][l + 1] += by_imag[v][l];
      }
      prefetch_ahead(out + v * lanes);
      store(out + v * lanes, by_real[v]);
    }
  }

  [[gnu::always_inline]] const real* dense_row(local_index j, std::ptrdiff_t at) const {
    return reinterpret_cast<const real*>(Ghosts ? x[j] : x.owned + j * x.width) + at;
  }

  const entry_index* offsets;
  const local_index* columns;
  const T* values;
  row_range rows;
  entry_index ahead;
  split_rows<const T> x;
  split_rows<T> y;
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

/// The `rows` of Y = A X, on the calling thread.
template <Scalar T>
void multiply_dense(const local_csr<T>& a, row_range rows, split_rows<const T> x, split_rows<T> y,
                    instruction_set set = best_instruction_set()) {
  constexpr local_index strip_rows = 64;
  constexpr entry_index look_ahead = 64;
  const auto last_column = [&](local_index i) {
    return a.offsets[i] < a.offsets[i + 1] ? a.columns[a.offsets[i + 1] - 1] : 0;
  };
  for (row_range strip{0, rows.begin}; strip.end < rows.end;) {
    strip = {strip.end, strip.end + std::min(strip_rows, rows.end - strip.end)};
    const auto run = [&](auto prefetch, auto split) {
      const entry_index ahead = std::min(look_ahead, a.offsets.back() - a.offsets[strip.end]);
      const strip_product<T, decltype(prefetch)::value, decltype(split)::value> product{
          a.offsets.data(), a.columns.data(), a.values.data(), strip, ahead, x, y};
      run_vectorised<real_t<T>>(set, [&product](auto bytes) {
        const auto own = product;  // which no store can change, so it stays in registers
        own.template cover<decltype(bytes)::value>();
      });
    };
    bool ghosts = false;
    for (local_index i = strip.begin; a.cols > x.count && i < strip.end && !ghosts; ++i) {
      ghosts = last_column(i) >= x.count;
    }
    if (!ghosts && begins_as_stencil(a, strip)) {
      run(std::false_type{}, std::false_type{});
    } else if (a.cols > x.count) {
      run(std::true_type{}, std::true_type{});
    } else {
      run(std::true_type{}, std::false_type{});
    }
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
