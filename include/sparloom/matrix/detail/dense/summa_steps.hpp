#pragma once

// The steps of SUMMA.
//
// A product may run through its inner dimension in any order. Each step here takes the same
// fraction of the inner indices of every grid row and column, so all ranks broadcast their share of
// a panel at once, and one plan serves every step. The blocks of the layout do not limit a panel's
// width.

#include <algorithm>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/dense/grid_layout.hpp>

namespace sparloom::detail {

/// Consecutive global indices with one holder.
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
  /// Steps of about `width` indices. Those of one holder of `inner` have one holder in each
  /// operand.
  summa_steps(grid_axis inner, global_index width) : inner_(std::move(inner)) {
    for (int holder = 0; holder < inner_.holders(); ++holder) {
      const global_index cycle = inner_.count_per_period(holder);
      global_index share = std::max<global_index>(width * cycle / inner_.period(), 1);
      if (share > cycle) share -= share % cycle;
      shares_.push_back(share);
      count_ = std::max(count_, (inner_.count(holder) + share - 1) / share);
      share = std::min(share, inner_.count(holder));
      most_runs_ += std::min(share, (share / cycle + 2) * inner_.runs_per_period(holder));
    }
  }

  [[nodiscard]] global_index count() const { return count_; }

  /// Sets `runs` to those of a step, sorted. No step has more indices on any holder than the first.
  /// Only the first call with these `runs` allocates.
  void list(global_index step, std::vector<index_run>& runs) const {
    runs.clear();
    runs.reserve(most_runs_);
    for (int holder = 0; holder < inner_.holders(); ++holder) {
      const global_index end = std::min((step + 1) * shares_[holder], inner_.count(holder));
      for (global_index at = step * shares_[holder]; at < end; at += runs.back().length) {
        const global_index first = inner_.global(holder, at);
        runs.push_back({first, std::min(end - at, inner_.rest_of_run(first))});
      }
    }
    std::ranges::sort(runs, {}, &index_run::first);
  }

 private:
  grid_axis inner_;
  std::vector<global_index> shares_;  // of a step, by holder
  global_index count_ = 0;
  global_index most_runs_ = 0;
};

}  // namespace sparloom::detail
