#pragma once

// A local matrix split as in hypre's ParCSR: the diagonal part (owned columns) and the off-diagonal
// part (ghost columns). Both are views, so the caller's arrays can go into a storage without a copy
// in between.

#include <algorithm>
#include <cstdint>
#include <span>
#include <type_traits>
#include <utility>

#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/matrix/detail/assembly/localise.hpp>

namespace sparloom::detail {

/// It may be moved but not copied, since its views point into itself.
template <Scalar T>
class diag_offd {
 public:
  /// Local. It borrows `a`.
  diag_offd(const local_matrix<T>& a, int threads)
      : diag_offd(a, a.entries.values.data(), threads) {}

  /// Local. The pattern of `a` with other `values`. It borrows both.
  template <Scalar Other>
  diag_offd(const local_matrix<Other>& a, const T* values, int threads)
      : rows(a.rows), cols(a.cols), owned(columns_between(a.entries, values, 0, cols.owned())) {
    if (cols.ghosts.empty()) return;
    ends_.resize(owned.rows());
    parallel_for(owned.rows(), threads, [&](local_index i) {
      entry_index k = owned.end[i];
      while (k > owned.begin[i] && owned.indices[k - 1] >= owned.cols) --k;
      ends_[i] = k;
    });
    ghosts = columns_between(a.entries, values, cols.owned(), cols.size());
    owned.end = ghosts.begin = ends_;
  }

  /// Local. It borrows `a`, which `is_canonical`. Throws `error` for a column out of range.
  template <class Index>
  diag_offd(const row_arrays<T, Index>& a, index_map owned_rows, const ownership& col_owners,
            int threads)
      : rows(std::move(owned_rows)),
        cols{col_owners, rows.rank},
        begins_(rows.size()),
        ends_(rows.size()) {
    const global_index first = cols.first() + a.index_base;
    parallel_for(rows.size(), threads, [&, last = first + cols.owned()](local_index i) {
      entry_index begin = a.offsets[i] - a.index_base;
      entry_index end = a.offsets[i + 1] - a.index_base;
      while (begin < end && a.columns[begin] < first) ++begin;
      while (begin < end && a.columns[end - 1] >= last) --end;
      begins_[i] = begin;
      ends_[i] = end;
    });
    owned = {begins_, ends_, nullptr, a.values.data(), 0, cols.owned()};
    view_columns(a.columns, first, threads);
    copy_ghosts(a, threads);
  }

  diag_offd(diag_offd&&) noexcept = default;

  /// Local. Borrows the values of `a`, which has the pattern of the arrays that this was made from.
  template <class Index>
  void take_values(const row_arrays<T, Index>& a, int threads) {
    owned.values = a.values.data();
    parallel_for(ghosts.rows(), threads, [&](local_index i) {
      entry_index next = copied_.offsets[i];
      for_ghosts(a, i, [&](entry_index k) { copied_.values[next++] = a.values[k]; });
    });
  }

  /// Where each row would begin if the two parts were one matrix again.
  [[nodiscard]] buffer<entry_index> offsets() const {
    buffer<entry_index> all(owned.rows() + entry_index{1});
    entry_index total = all[0] = 0;
    for (local_index i = 0; i < owned.rows(); ++i) {
      if (ghosts.rows() > 0) total += ghosts.end[i] - ghosts.begin[i];
      all[i + 1] = total += owned.end[i] - owned.begin[i];
    }
    return all;
  }

  index_map rows;
  index_map cols;
  row_view<T> owned{};
  row_view<T> ghosts{};  ///< without rows if there are no ghost columns

 private:
  template <Scalar Other>
  static row_view<T> columns_between(const local_csr<Other>& a, const T* values,
                                     local_index first_column, local_index end) {
    const std::span<const entry_index> offsets = a.offsets;
    return {offsets.first(a.rows()), offsets.subspan(1), a.columns.data(), values, first_column,
            end - first_column};
  }

  template <class Index>
  void view_columns(std::span<const Index> columns, global_index first, int threads) {
    if constexpr (std::is_same_v<Index, local_index>) {
      if (std::in_range<local_index>(first + owned.cols)) {
        owned.indices = columns.data();
        owned.first_column = static_cast<local_index>(first);
        return;
      }
    }
    narrowed_.resize(columns.size());
    parallel_for(std::ssize(columns), threads, [=, out = narrowed_.data()](entry_index k) {
      out[k] = static_cast<local_index>(static_cast<std::uint64_t>(columns[k]) - first);
    });
    owned.indices = narrowed_.data();
  }

  template <class Arrays, class F>
  void for_ghosts(const Arrays& a, local_index i, const F& f) const {
    for (entry_index k = a.offsets[i] - a.index_base; k < begins_[i]; ++k) f(k);
    for (entry_index k = ends_[i], end = a.offsets[i + 1] - a.index_base; k < end; ++k) f(k);
  }

  template <class Index>
  void copy_ghosts(const row_arrays<T, Index>& a, int threads) {
    const auto count = static_cast<entry_index>(a.values.size()) - owned.count(0, owned.rows());
    if (count == 0) return;
    const int base = a.index_base;
    index_set touched;
    copied_.offsets.resize(a.offsets.size());
    entry_index total = copied_.offsets[0] = 0;
    for (local_index i = 0; i < owned.rows(); ++i) {
      for_ghosts(a, i, [&](entry_index k) { touched.insert(checked_column(a, rows, i, k)); });
      copied_.offsets[i + 1] = total += a.offsets[i + 1] - a.offsets[i] - (ends_[i] - begins_[i]);
    }
    cols.adopt(touched);
    copied_.cols = cols.size();
    copied_.resize_entries(count);
    parallel_for(owned.rows(), threads, [&](local_index i) {
      entry_index next = copied_.offsets[i];
      for_ghosts(a, i, [&](entry_index k) {
        copied_.columns[next] = touched.number(a.columns[k] - base);
        copied_.values[next++] = a.values[k];
      });
    });
    ghosts = columns_between(copied_, copied_.values.data(), cols.owned(), cols.size());
  }

  buffer<entry_index> begins_;
  buffer<entry_index> ends_;
  buffer<local_index> narrowed_;
  local_csr<T> copied_;
};

/// Local.
template <Scalar T>
bool all_finite(std::span<const T> values, int threads) {
  const auto bad_in = [&](entry_index begin, entry_index end) {
    return are_finite(values.data(), begin, end) ? 0 : 1;
  };
  return std::ranges::max(of_ranges(std::ssize(values), threads, bad_in)) == 0;
}

/// Local.
template <Scalar T, class Index>
bool is_canonical(const row_arrays<T, Index>& a, int threads) {
  const auto bad_in = [&](local_index begin, local_index end) {
    return are_canonical(a, {begin, end}) ? 0 : 1;
  };
  const auto rows = static_cast<local_index>(a.offsets.size() - 1);
  return std::ranges::max(of_ranges(rows, threads, bad_in)) == 0;
}

}  // namespace sparloom::detail
