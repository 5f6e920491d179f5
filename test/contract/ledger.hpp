#pragma once

// What this process holds, as seen by replacing `operator new` and by MPI's profiling interface.

#include <cstdint>

namespace test {

struct holdings {
  std::int64_t blocks = 0;  ///< of memory from `operator new`
  std::int64_t communicators = 0;
  std::int64_t windows = 0;
};

holdings held();

/// Counts allocations from 0, and refuses those from `first` to `last`.
void refuse_allocations(std::int64_t first, std::int64_t last);

/// Refuses no more. Returns how many were asked for since `refuse_allocations`.
std::int64_t grant_allocations();

}  // namespace test
