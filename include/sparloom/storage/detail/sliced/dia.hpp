#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <sparloom/storage/detail/sliced/padding.hpp>
#include <sparloom/storage/storage.hpp>

namespace sparloom::detail {

/// Which diagonals each slice has, and where their values are.
struct dia_pattern {
  static constexpr local_index height = 32;

  struct diagonal {
    local_index shift;     ///< column − row
    std::uint32_t values;  ///< where they begin in the pool
  };

  struct slice {
    std::uint32_t first = 0;  ///< its diagonals, sorted by shift
    std::uint32_t count = 0;
  };

  [[nodiscard]] std::span<const diagonal> diagonals_of(local_index s) const {
    return {diagonals.data() + slices[s].first, slices[s].count};
  }

  [[nodiscard]] bool holds(local_index row) const {
    return row / height < std::ssize(slices) && slices[row / height].count > 0;
  }

  [[nodiscard]] bool empty() const { return diagonals.empty(); }

  [[nodiscard]] bool has_rows_of(const dia_pattern& other) const {
    const auto taken = [](const slice& s) { return s.count > 0; };
    return (empty() && other.empty()) || std::ranges::equal(slices, other.slices, {}, taken, taken);
  }

  std::vector<slice> slices;
  /// Slice s prefetches the pool from `upcoming[s]` up to `upcoming[s + 1]`, for later slices.
  std::vector<std::uint32_t> upcoming;
  buffer<diagonal> diagonals;
};

/// Sliced DIA: slices of 32 rows stored by diagonals, as structured grids allow: no column indices,
/// and contiguous loads of x.
template <Scalar T>
struct dia_slices : dia_pattern {
  buffer<T> pool;

  /// Whether the values exceed 8 MiB, and so come from memory rather than cache.
  [[nodiscard]] bool streams() const {
    constexpr std::size_t cached_bytes = std::size_t{8} << 20U;
    return pool.size() * sizeof(T) > cached_bytes;
  }

  /// Adds the product of the slice that starts at `row` to `sums`.
  template <class V, std::size_t N>
  [[gnu::always_inline]] void accumulate(local_index row, const T* x,
                                         std::array<V, N>& sums) const {
    constexpr int lanes = height / N;
    const bool from_memory = streams();
    const T* const first = pool.data();
    const T* ahead = first + upcoming[row / height];
    const T* const enough = first + upcoming[row / height + 1];
    for (const auto [shift, at] : diagonals_of(row / height)) {
      const T* values = first + at;
      const T* near = x + (row + shift);
      // A diagonal is contiguous across slices, so prefetch it 3 slices ahead.
      if (from_memory) prefetch_diagonal(values, 3);
      if (ahead < enough) {
        prefetch_diagonal(ahead, 0);
        ahead += height;
      }
#pragma GCC unroll 16
      for (std::size_t v = 0; v < N; ++v) {
        V a;
        V xs;
        load(a, values + v * lanes);
        load(xs, near + v * lanes);
        sums[v] += a * (a != V{} ? xs : V{});  // a gap must not let in a NaN from x
      }
    }
  }

  template <class F>
  void visit(const F& f) const {
    for (local_index s = 0; s < std::ssize(slices); ++s) {
      const auto of_slice = diagonals_of(s);
      for (local_index r = 0; r < height && !of_slice.empty(); ++r) {
        const local_index row = s * height + r;
        for (const auto [shift, at] : of_slice) {
          const T value = pool[at + r];
          if (!is_padding(value)) f(row, row + shift, value);
        }
      }
    }
  }

 private:
  [[gnu::always_inline]] static void prefetch_diagonal(const T* values, std::size_t slices_on) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < height * sizeof(T); k += 64) {
      prefetch_ahead<2>(values, slices_on * height * sizeof(T) + k);
    }
  }
};

}  // namespace sparloom::detail
