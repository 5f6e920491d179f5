#pragma once

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/schedule/block_cyclic.hpp>

namespace sparloom {
namespace detail {

inline entry_index work_in(row_range rows, std::span<const entry_index> work_prefix) {
  return work_prefix[rows.end] - work_prefix[rows.begin];
}

inline std::vector<entry_index> thread_loads(const thread_blocks& blocks,
                                             std::span<const entry_index> work_prefix) {
  std::vector<entry_index> loads;
  for (const auto& mine : blocks) {
    loads.push_back(0);
    for (const row_range rows : mine) loads.back() += work_in(rows, work_prefix);
  }
  return loads;
}

/// Wnnt: the nonzeros of the busiest thread less those of the idlest.
inline entry_index load_width(const thread_blocks& blocks,
                              std::span<const entry_index> work_prefix) {
  const auto [least, most] = std::ranges::minmax(thread_loads(blocks, work_prefix));
  return most - least;
}

/// Swaps the pair of blocks that brings the busiest and the idlest thread closest, which is the
/// one with the least D' = |Wnnt - 2 (bnz(M) - bnz(m))|. Returns whether any pair helped.
inline bool exchange_best_blocks(thread_blocks& blocks, std::span<const entry_index> work_prefix) {
  const auto loads = thread_loads(blocks, work_prefix);
  const auto [least, most] = std::ranges::minmax_element(loads);
  const entry_index width = *most - *least;
  entry_index best = width;
  std::pair<row_range*, row_range*> pair{};
  for (row_range& heavy : blocks[most - loads.begin()]) {
    for (row_range& light : blocks[least - loads.begin()]) {
      const entry_index moved = work_in(heavy, work_prefix) - work_in(light, work_prefix);
      if (const entry_index after = std::abs(width - 2 * moved); after < best) {
        best = after;
        pair = {&heavy, &light};
      }
    }
  }
  if (pair.first != nullptr) std::swap(*pair.first, *pair.second);
  return pair.first != nullptr;
}

}  // namespace detail

namespace schedule {

/// The block exchange method of Fujino, Onoue and Abe. It deals 1, 2, ... blocks per thread
/// cyclically, makes up to one best exchange per thread, and stops once the threads' nonzeros
/// differ by less than `tolerance`. One very long row can put that out of reach, so the search is
/// bounded and keeps its best result.
struct ibee {
  entry_index tolerance = 10000;
  int max_blocks_per_thread = 64;

  [[nodiscard]] thread_blocks assign(std::span<const entry_index> work_prefix, int threads) const {
    if (max_blocks_per_thread < 1) {
      detail::fail("max_blocks_per_thread is ", max_blocks_per_thread, ", below 1");
    }
    thread_blocks best;
    entry_index best_width = std::numeric_limits<entry_index>::max();
    for (int count = 1; count <= max_blocks_per_thread; ++count) {
      thread_blocks blocks = block_cyclic{count}.assign(work_prefix, threads);
      for (int exchanges = 0; exchanges < threads; ++exchanges) {
        if (!detail::exchange_best_blocks(blocks, work_prefix)) break;
      }
      if (const entry_index width = detail::load_width(blocks, work_prefix); width < best_width) {
        best_width = width;
        best = std::move(blocks);
      }
      if (best_width < tolerance) break;
    }
    return best;
  }
};

}  // namespace schedule
}  // namespace sparloom
