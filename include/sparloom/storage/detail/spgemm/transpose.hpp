#pragma once

#include <utility>
#include <vector>

#include <sparloom/core/threads.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/csr.hpp>

namespace sparloom::detail {

/// The transpose, with sorted columns in each row.
template <Scalar T>
local_csr<T> transposed(const local_csr<T>& a, int threads) {
  const entry_index entries = a.offsets.back();
  threads = threads_for(entries, threads);
  const auto for_share = [&](int t, const auto& f) {
    const row_range mine = balanced_range(a.offsets, threads, t);
    for (local_index i = mine.begin; i < mine.end; ++i) {
      a.for_row(i, [&](local_index j, T value) { f(i, j, value); });
    }
  };

  std::vector<buffer<entry_index>> next(threads);  // first counts, then positions
  on_threads(threads, [&](int t) {
    next[t].assign(a.cols, 0);
    for_share(t, [count = next[t].data()](local_index, local_index j, T) { ++count[j]; });
  });

  local_csr<T> at{a.rows(), buffer<entry_index>(a.cols + entry_index{1}),
                  buffer<local_index>(entries), buffer<T>(entries)};
  entry_index position = at.offsets[0] = 0;
  for (local_index j = 0; j < a.cols; ++j) {
    for (auto& count : next) position += std::exchange(count[j], position);
    at.offsets[j + 1] = position;
  }

  on_threads(threads, [&](int t) {
    for_share(t, [&, place = next[t].data()](local_index i, local_index j, T value) {
      const entry_index k = place[j]++;
      at.columns[k] = i;
      at.values[k] = value;
    });
  });
  return at;
}

}  // namespace sparloom::detail
