#pragma once

// The steps of SUMMA.
//
// A product may run through its inner dimension in any order. Each step here takes equally many
// inner indices from every grid row and column, so all ranks broadcast their share of a panel at
// once, and one plan serves every step. The blocks of the layout do not limit a panel's width.

#include <algorithm>
#include <numeric>
#include <vector>

#include <sparloom/matrix/cyclic.hpp>

namespace sparloom::detail {

/// Consecutive global indices within one block.
struct index_run {
  global_index first;
  global_index length;
};

inline global_index width_of(const std::vector<index_run>& step) {
  global_index width = 0;
  for (const index_run& run : step) width += run.length;
  return width;
}

/// Which inner indices each step takes.
class summa_steps {
 public:
  /// Steps of about `width` indices, out of `size` that lie in blocks of `block` on `grid`.
  summa_steps(global_index size, global_index block, process_grid grid, global_index width)
      : inner_{size, block, std::lcm(grid.rows, grid.cols)},
        share_(std::max<global_index>(width / inner_.ranks, 1)) {
    if (share_ > block) share_ -= share_ % block;
  }

  [[nodiscard]] global_index count() const { return (inner_.count(0) + share_ - 1) / share_; }

  /// Sets `runs` to those of a step, rising. No step has more indices on any grid row or column
  /// than the first. Only the first call with these `runs` allocates.
  void list(global_index step, std::vector<index_run>& runs) const {
    runs.clear();
    runs.reserve((std::min(share_, inner_.size) / inner_.block + 2) * inner_.ranks);
    const global_index end = std::min((step + 1) * share_, inner_.count(0));
    for (global_index at = step * share_; at < end;) {
      const global_index length = std::min(end - at, inner_.block - at % inner_.block);
      for (int holder = 0; holder < inner_.ranks && at < inner_.count(holder); ++holder) {
        runs.push_back({inner_.global(holder, at), std::min(length, inner_.count(holder) - at)});
      }
      at += length;
    }
  }

 private:
  cyclic_axis inner_;  // dealt so finely that each holder lies in one grid row and one column
  global_index share_;
};

}  // namespace sparloom::detail
