#pragma once

// Building a sparse matrix row by row, from terms that come in any order and may repeat.

#include <algorithm>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/threads.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/detail/spgemm/sparse_accumulator.hpp>

namespace sparloom::detail {

enum class column_order { sorted, any };

/// Appends to the columns and values of `out` what `terms(i, row)` adds to each of the `rows`, and
/// lists in `ends` where each ends in them.
template <Scalar T, class Terms>
void append_rows(row_range rows, column_order order, Terms terms,
                 typename sparse_accumulator<T>::workspace& space, local_csr<T>& out,
                 entry_index* ends) {
  constexpr std::size_t stride = 1024;
  const instruction_set set = fastest_instruction_set();
  std::size_t size = out.columns.size();
  for (local_index i = rows.begin; i < rows.end; ++i) {
    sparse_accumulator<T> row(space);
    terms(i, row);
    const std::size_t end = size + row.columns().size();
    if (end > out.columns.size()) out.resize_entries(end + stride);
    if (order == column_order::sorted) {
      row.move_sorted_to(out.columns.data() + size, out.values.data() + size, set);
    } else {
      row.move_to(out.columns.data() + size, out.values.data() + size);
    }
    *ends++ = static_cast<entry_index>(size = end);
  }
  out.resize_entries(size);
}

/// One thread's part of a matrix that is being built.
template <Scalar T>
struct row_share {
  int thread;
  row_range rows;
  local_csr<T>& out;  ///< for its columns and values
  entry_index* ends;
  int spare_room;  ///< the first share is joined by all the others

  /// Reserves generously: pages that are never written cost no memory.
  void reserve(entry_index expected) const {
    out.columns.reserve(expected * spare_room);
    out.values.reserve(expected * spare_room);
  }
};

/// The matrix whose rows the threads `fill` in, each its `balanced_range` of the work.
template <Scalar T>
local_csr<T> build_in_shares(std::span<const entry_index> work_prefix, local_index cols,
                             int threads, const std::function<void(const row_share<T>&)>& fill) {
  buffer<entry_index> offsets(work_prefix.size());
  offsets[0] = 0;
  std::vector<local_csr<T>> shares(threads, local_csr<T>{cols});
  on_threads(threads, [&](int t) {
    const row_range mine = balanced_range(work_prefix, threads, t);
    fill({t, mine, shares[t], offsets.data() + mine.begin + 1, t == 0 ? threads : 1});
  });

  local_csr<T> all = std::move(shares[0]);
  std::vector<entry_index> starts{0, std::ssize(all.values)};
  for (int t = 1; t < threads; ++t) starts.push_back(starts.back() + std::ssize(shares[t].values));
  all.resize_entries(starts.back());
  on_threads(threads, [&](int t) {
    for (int s = 1; s < threads; ++s) {  // every thread moves its part of every later share
      const entry_index from = split_point(starts[s + 1] - starts[s], threads, t);
      const entry_index count = split_point(starts[s + 1] - starts[s], threads, t + 1) - from;
      std::copy_n(shares[s].columns.data() + from, count, all.columns.data() + starts[s] + from);
      std::copy_n(shares[s].values.data() + from, count, all.values.data() + starts[s] + from);
    }
    const row_range mine = balanced_range(work_prefix, threads, t);
    for (local_index i = mine.begin; i < mine.end && t > 0; ++i) offsets[i + 1] += starts[t];
  });
  all.offsets = std::move(offsets);
  return all;
}

/// The matrix whose row i is the sum of what `terms(i, row)` adds to `row`. Each thread calls its
/// own copy of `terms`, for some rows twice. `work_prefix` has one element per row and one more.
template <Scalar T, class Terms>
local_csr<T> build_rows(std::span<const entry_index> work_prefix, local_index cols, int threads,
                        column_order order, const Terms& terms) {
  const auto fill = [&](const row_share<T>& share) {
    constexpr local_index sample_step = 61;
    typename sparse_accumulator<T>::workspace space(cols);
    Terms own = terms;
    entry_index expected = 0;
    for (entry_index i = share.rows.begin, end = share.rows.end; i < end; i += sample_step) {
      sparse_accumulator<T> sample(space);
      own(static_cast<local_index>(i), sample);
      expected += std::ssize(sample.columns()) * std::min<entry_index>(sample_step, end - i);
      sample.truncate(0);
    }
    share.reserve(expected + expected / 4);
    append_rows(share.rows, order, std::move(own), space, share.out, share.ends);
  };
  return build_in_shares<T>(work_prefix, cols, threads_for(4 * work_prefix.back(), threads), fill);
}

/// A B.
template <Scalar T>
local_csr<T> product_of_rows(const local_csr<T>& a, const local_csr<T>& b, int threads,
                             column_order order) {
  const auto terms = [lefts = a.pointers(), rights = b.pointers()](local_index i,
                                                                   sparse_accumulator<T>& row) {
    lefts.for_row(i, [&](local_index k, T left) {
      rights.for_row(k, [&](local_index j, T right) { row.add(j, times(left, right)); });
    });
  };
  return build_rows<T>(a.offsets, b.cols, threads, order, terms);
}

}  // namespace sparloom::detail
