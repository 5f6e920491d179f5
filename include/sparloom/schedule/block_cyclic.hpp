#pragma once

#include <cstdint>
#include <span>

#include <sparloom/core/error.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/schedule/schedule.hpp>

namespace sparloom::schedule {

/// Blocks of equal height, dealt to the threads in turn.
struct block_cyclic {
  int blocks_per_thread = 8;

  [[nodiscard]] thread_blocks assign(std::span<const entry_index> work_prefix, int threads) const {
    if (blocks_per_thread < 1)
      detail::fail("blocks_per_thread is ", blocks_per_thread, ", below 1");
    const auto rows = static_cast<local_index>(work_prefix.size() - 1);
    const std::int64_t blocks = std::int64_t{threads} * blocks_per_thread;
    thread_blocks dealt(threads);
    for (std::int64_t b = 0; b < blocks; ++b) {
      dealt[b % threads].push_back(
          {detail::split_point(rows, blocks, b), detail::split_point(rows, blocks, b + 1)});
    }
    return dealt;
  }
};

/// One block of equal height for each thread.
struct block {
  [[nodiscard]] static thread_blocks assign(std::span<const entry_index> work_prefix, int threads) {
    return block_cyclic{.blocks_per_thread = 1}.assign(work_prefix, threads);
  }
};

}  // namespace sparloom::schedule
