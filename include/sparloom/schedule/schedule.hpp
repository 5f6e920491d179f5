#pragma once

#include <concepts>
#include <span>
#include <vector>

#include <sparloom/core/index.hpp>

namespace sparloom {

/// The rows from `begin` up to `end`.
struct row_range {
  local_index begin = 0;
  local_index end = 0;

  bool operator==(const row_range&) const = default;
};

/// For each thread, the blocks of rows that it takes. Together they must cover every row once,
/// or the matrix is refused.
using thread_blocks = std::vector<std::vector<row_range>>;

/// Decides which thread takes which rows. `work_prefix[i]` is the number of nonzeros before row i,
/// with one more element for the end, and `threads` is at least 1. `assign` is local, borrows
/// nothing, and throws `error` for a bad parameter.
template <class S>
concept Schedule = requires(const S& s, std::span<const entry_index> work_prefix, int threads) {
  { s.assign(work_prefix, threads) } -> std::same_as<thread_blocks>;
};

}  // namespace sparloom
