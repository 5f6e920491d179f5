#pragma once

#include <algorithm>
#include <span>

#include <sparloom/core/threads.hpp>
#include <sparloom/schedule/schedule.hpp>

namespace sparloom {
namespace detail {

/// The row boundary that has most nearly `work` nonzeros before it.
inline local_index row_nearest(std::span<const entry_index> work_prefix, entry_index work) {
  auto after = std::ranges::lower_bound(work_prefix, work);
  if (after == work_prefix.end() ||
      (after != work_prefix.begin() && work - after[-1] < *after - work)) {
    --after;
  }
  return static_cast<local_index>(after - work_prefix.begin());
}

/// The rows of part `k`, when rows are cut into `parts` runs of nearly equal work.
inline row_range balanced_range(std::span<const entry_index> work_prefix, int parts, int k) {
  const auto cut = [&](int at) {
    if (at == parts) return static_cast<local_index>(work_prefix.size() - 1);
    return row_nearest(work_prefix, split_point(work_prefix.back(), parts, at));
  };
  return {cut(k), cut(k + 1)};
}

}  // namespace detail

namespace schedule {

/// One run of rows for each thread, with nearly equal numbers of nonzeros.
struct contiguous {
  [[nodiscard]] static thread_blocks assign(std::span<const entry_index> work_prefix, int threads) {
    thread_blocks runs(threads);
    for (int t = 0; t < threads; ++t) runs[t] = {detail::balanced_range(work_prefix, threads, t)};
    return runs;
  }
};

}  // namespace schedule
}  // namespace sparloom
