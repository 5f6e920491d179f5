#pragma once

// What the incomplete factorisations read, and what they make.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <sparloom/storage/csr.hpp>

namespace sparloom::detail {

/// |Re a| + |Im a|, which is within √2 of |a| and needs no root.
template <Scalar T>
real_t<T> abs1(T a) {
  if constexpr (is_complex<T>) {
    return std::abs(a.real()) + std::abs(a.imag());
  } else {
    return std::abs(a);
  }
}

/// Rows and columns `first` to `first + size` of a borrowed matrix with sorted rows, from 0.
template <Scalar T>
struct diagonal_block {
  csr_pointers<T> a;
  local_index first;
  local_index size;

  diagonal_block(const local_csr<T>& of, local_index begin, local_index end)
      : a(of.pointers()), first(begin), size(end - begin) {}
  explicit diagonal_block(const local_csr<T>& whole) : diagonal_block(whole, 0, whole.rows()) {}

  /// Where row i begins and ends among the entries of `a`.
  [[nodiscard]] std::pair<entry_index, entry_index> extent(local_index i) const {
    entry_index begin = a.offsets[first + i];
    entry_index end = a.offsets[first + i + 1];
    while (begin < end && a.columns[begin] < first) ++begin;
    while (begin < end && a.columns[end - 1] >= first + size) --end;
    return {begin, end};
  }

  template <class F>
  [[gnu::always_inline]] void for_row(local_index i, const F& f) const {
    const diagonal_block in = *this;
    for (auto [k, end] = extent(i); k < end; ++k) f(in.a.columns[k] - in.first, in.a.values[k]);
  }
};

/// Whether some |aᵢᵢ| is at most a hundredth of its row's largest entry.
template <Scalar T>
bool has_weak_diagonal(const diagonal_block<T>& a) {
  for (local_index i = 0; i < a.size; ++i) {
    real_t<T> diagonal = 0;
    real_t<T> largest = 0;
    a.for_row(i, [&](local_index j, T value) {
      diagonal = j == i ? abs1(value) : diagonal;
      largest = std::max(largest, abs1(value));
    });
    if (100 * diagonal <= largest) return true;
  }
  return false;
}

template <Scalar T>
void append_entry(local_csr<T>& a, local_index column, T value) {
  a.columns.push_back(column);
  a.values.push_back(value);
}

template <Scalar T>
void end_row(local_csr<T>& a) {
  a.offsets.push_back(std::ssize(a.columns));
}

/// A ≈ D (I + L) (I + U). With D in front, L and U do not depend on the scaling of A's rows.
template <Scalar T>
struct lu_factors {
  local_csr<T> lower{};
  local_csr<T> upper{};
  buffer<T> inverse_diagonal{};
  /// Column k of the factors is this column of A. Empty without pivoting.
  std::vector<local_index> pivot_columns{};
  entry_index multiply_adds = 0;
  double largest = 0;       ///< bounds the entries of L and U
  bool overflowed = false;  ///< whether a row did, and was replaced by a diagonal entry

  [[nodiscard]] entry_index entries() const {
    return lower.offsets.back() + upper.offsets.back() + lower.rows();
  }
};

/// Whether 1 / `size` is finite and `size` is above the rounding error of a sum of such `terms`.
template <std::floating_point Real>
bool is_usable_pivot(Real size, Real terms) {
  return is_finite(size) && size >= std::numeric_limits<Real>::min() &&
         size > 4 * std::numeric_limits<Real>::epsilon() * terms;
}

}  // namespace sparloom::detail
