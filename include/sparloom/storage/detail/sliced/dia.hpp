#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include <sparloom/storage/detail/sliced/dia_layout.hpp>

namespace sparloom::detail {

/// Sliced DIA: slices of 32 rows stored by diagonals, as structured grids allow: no column indices,
/// and contiguous loads of x.
template <Scalar T>
class dia_slices {
 public:
  static constexpr local_index height = dia_layout<T>::height;

  /// Takes each slice of `a` that suits this form. The others stay empty here, and so do all
  /// complex ones.
  explicit dia_slices(const row_view<T>& a) {
    if constexpr (!is_complex<T>) layout_ = dia_builder<T>(a).build();
  }

  /// `factor` times `wide`, in lower precision.
  template <Scalar Wide>
  dia_slices(const dia_slices<Wide>& wide, Wide factor)
      // NOLINTNEXTLINE(cppcoreguidelines-slicing): it takes the pattern and leaves the values
      : layout_{wide.layout_, narrowed_values<T>(wide.layout_.pool, factor)} {}

  /// Whether the values exceed 8 MiB, and so come from memory rather than cache.
  [[nodiscard]] bool streams() const {
    constexpr std::size_t cached_bytes = std::size_t{8} << 20U;
    return layout_.pool.size() * sizeof(T) > cached_bytes;
  }

  [[nodiscard]] bool holds(local_index row) const {
    return row / height < std::ssize(layout_.slices) && layout_.slices[row / height].count > 0;
  }

  [[nodiscard]] bool empty() const { return layout_.diagonals.empty(); }

  [[nodiscard]] bool has_rows_of(const dia_slices& other) const {
    const auto taken = [](const dia_pattern::slice& s) { return s.count > 0; };
    return (empty() && other.empty()) ||
           std::ranges::equal(layout_.slices, other.layout_.slices, {}, taken, taken);
  }

  /// Adds the product of the slice that starts at `row` to `sums`.
  template <class V, std::size_t N>
  [[gnu::always_inline]] void accumulate(local_index row, const T* x,
                                         std::array<V, N>& sums) const {
    constexpr int lanes = height / N;
    const bool from_memory = streams();
    const T* pool = layout_.pool.data();
    const T* upcoming = pool + layout_.upcoming[row / height];
    const T* const enough = pool + layout_.upcoming[row / height + 1];
    for (const auto [shift, at] : layout_.diagonals_of(row / height)) {
      const T* values = pool + at;
      const T* near = x + (row + shift);
      // A diagonal is contiguous across slices, so prefetch it 3 slices ahead.
      if (from_memory) prefetch_diagonal(values, 3);
      if (upcoming < enough) {
        prefetch_diagonal(upcoming, 0);
        upcoming += height;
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
    for (local_index s = 0; s < std::ssize(layout_.slices); ++s) {
      const auto diagonals = layout_.diagonals_of(s);
      for (local_index r = 0; r < height && !diagonals.empty(); ++r) {
        const local_index row = s * height + r;
        for (const auto [shift, at] : diagonals) {
          const T value = layout_.pool[at + r];
          if (!is_padding(value)) f(row, row + shift, value);
        }
      }
    }
  }

 private:
  template <Scalar>
  friend class dia_slices;
  [[gnu::always_inline]] static void prefetch_diagonal(const T* values, std::size_t slices_on) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < height * sizeof(T); k += 64) {
      prefetch_ahead<2>(values, slices_on * height * sizeof(T) + k);
    }
  }

  dia_layout<T> layout_;
};

}  // namespace sparloom::detail
