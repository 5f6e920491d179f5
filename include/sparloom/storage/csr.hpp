#pragma once

#include <algorithm>

#include <cstddef>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/storage/storage.hpp>

namespace sparloom {
namespace detail {

/// The arrays of a `local_csr`. A hot loop that copies this can keep them in registers.
template <Scalar T>
struct csr_pointers {
  const entry_index* offsets;
  const local_index* columns;
  const T* values;

  /// Calls `f(column, value)` along row `i`.
  template <class F>
  [[gnu::always_inline]] void for_row(local_index i, const F& f) const {
    const csr_pointers in = *this;
    for (entry_index k = in.offsets[i], end = in.offsets[i + 1]; k < end; ++k)
      f(in.columns[k], in.values[k]);
  }
};

/// Compressed rows with rank-local indices: the form in which setup code passes matrices around.
template <Scalar T>
struct local_csr {
  local_index cols = 0;
  buffer<entry_index> offsets{0};
  buffer<local_index> columns{};
  buffer<T> values{};

  [[nodiscard]] local_index rows() const { return static_cast<local_index>(offsets.size()) - 1; }

  /// aᵢⱼ of a sorted row, or zero.
  [[nodiscard]] T at(local_index i, local_index j) const {
    const auto end = columns.begin() + offsets[i + 1];
    const auto found = std::lower_bound(columns.begin() + offsets[i], end, j);
    return found != end && *found == j ? values[found - columns.begin()] : T{};
  }

  void resize_entries(std::size_t count) {
    columns.resize(count);
    values.resize(count);
  }

  [[nodiscard]] csr_pointers<T> pointers() const {
    return {offsets.data(), columns.data(), values.data()};
  }

  template <class F>
  [[gnu::always_inline]] void for_row(local_index i, const F& f) const {
    pointers().for_row(i, f);
  }

  void multiply(const T* x, T* y, const epilogue<T> then) const {
    for (local_index i = 0, end = rows(); i < end; ++i) {
      prefetch_ahead(values.data() + offsets[i]);
      T sum{};
      for_row(i, [&](local_index j, T a) { sum += times(a, x[j]); });
      then.finish(sum, y, i);
    }
  }

  template <class F>
  void visit(const F& f) const {
    for (local_index i = 0; i < rows(); ++i) {
      for_row(i, [&](local_index j, T a) { f(i, j, a); });
    }
  }
};

}  // namespace detail

/// Compressed sparse rows.
struct csr {
  static constexpr bool in_single_precision_too = true;

  template <Scalar T>
  [[nodiscard]] detail::local_csr<T> store(const row_view<T>& a) const {
    const entry_index entries = a.count(0, a.rows());
    detail::local_csr<T> copy{a.cols, detail::buffer<entry_index>(a.rows() + entry_index{1}),
                              detail::buffer<local_index>(entries), detail::buffer<T>(entries)};
    entry_index next = copy.offsets[0] = 0;
    for (local_index i = 0; i < a.rows(); ++i) {
      for (entry_index k = a.begin[i]; k < a.end[i]; ++k, ++next) {
        copy.columns[next] = a.column(k);
        copy.values[next] = a.values[k];
      }
      copy.offsets[i + 1] = next;
    }
    return copy;
  }
};

}  // namespace sparloom
