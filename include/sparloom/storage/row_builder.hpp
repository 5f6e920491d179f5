#pragma once

// Building a sparse matrix row by row, from terms that come in any order and may repeat.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/threads.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/row_sum.hpp>

namespace sparloom::detail {

enum class column_order { rising, any };

/// One thread's rows, appended to `columns` and `values`; `ends[i]` is where row i ends in them.
/// `spare_room` times the expected size is reserved, which costs nothing until it is written.
template <Scalar T, class Terms>
void build_range(row_range rows, column_order order, Terms terms, int spare_room, local_csr<T>& out,
                 entry_index* ends) {
  typename row_sum<T>::workspace space(out.cols);
  const instruction_set set = best_instruction_set();

  constexpr local_index sample_step = 61;
  entry_index expected = 0;
  for (entry_index i = rows.begin; i < rows.end; i += sample_step) {
    row_sum<T> sample(space);
    terms(static_cast<local_index>(i), sample);
    expected += std::ssize(sample.columns()) * std::min<entry_index>(sample_step, rows.end - i);
    sample.truncate(0);
  }
  expected += expected / 4;
  out.columns.reserve(expected * spare_room);
  out.values.reserve(expected * spare_room);

  std::size_t size = 0;
  for (local_index i = rows.begin; i < rows.end; ++i) {
    row_sum<T> row(space);
    terms(i, row);
    const std::size_t end = size + row.columns().size();
    if (end > out.columns.size()) {
      constexpr std::size_t stride = 1024;
      out.columns.resize(end + stride);
      out.values.resize(end + stride);
    }
    if (order == column_order::rising) {
      row.move_sorted_to(out.columns.data() + size, out.values.data() + size, set);
    } else {
      row.move_to(out.columns.data() + size, out.values.data() + size);
    }
    ends[i] = static_cast<entry_index>(size = end);
  }
  out.columns.resize(size);
  out.values.resize(size);
}

/// The matrix whose row i is the sum of what `terms(i, row)` adds to `row`. Each thread calls its
/// own copy of `terms`, for some rows twice. `work_prefix` has one element per row and one more.
template <Scalar T, class Terms>
local_csr<T> build_rows(std::span<const entry_index> work_prefix, local_index cols, int threads,
                        column_order order, const Terms& terms) {
  threads = threads_for(4 * work_prefix.back(), threads);
  buffer<entry_index> offsets(work_prefix.size());
  offsets[0] = 0;
  std::vector<local_csr<T>> shares(threads, local_csr<T>{cols});
  on_threads(threads, [&](int t) {
    build_range(balanced_range(work_prefix, threads, t), order, terms, t == 0 ? threads : 1,
                shares[t], offsets.data() + 1);
  });

  local_csr<T> all = std::move(shares[0]);
  std::vector<entry_index> starts{0, std::ssize(all.values)};
  for (int t = 1; t < threads; ++t) starts.push_back(starts.back() + std::ssize(shares[t].values));
  all.columns.resize(starts.back());
  all.values.resize(starts.back());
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

}  // namespace sparloom::detail
