#pragma once

// An order of the rows of all ranks in which neighbours lie close.

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/scaling/locality.hpp>
#include <sparloom/comm/detail/collectives.hpp>

namespace sparloom::detail {

/// A breadth-first search through the rows of all ranks. It borrows the square matrix.
template <Scalar T>
class search_across_ranks {
 public:
  /// Local.
  search_across_ranks(const any_team& team, const local_matrix<T>& a)
      : team_(team), a_(a), fresh_(a.cols.size(), 1), found_(a.cols.size() + entry_index{1}) {
    order.reserve(a.rows.owned());
  }

  /// Collective. Returns the number of levels, or 0 if they are too small to be worth their
  /// messages.
  [[nodiscard]] global_index run() {
    const global_index rows = a_.rows.owners.size();
    global_index next = 0;
    global_index levels = 0;
    for (; next < rows; ++levels) {
      if (levels > rows / 64 / team_.size()) return 0;
      const auto level = std::span(order).subspan(numbers.size());
      const auto all = gather_each(team_, progress{std::ssize(level), find_seed()});
      const global_index before = next;
      for (int rank = 0; rank < team_.size(); next += all[rank++].level) {
        for (global_index k = 0; rank == team_.rank() && k < std::ssize(level); ++k)
          numbers.push_back(next + k);
      }
      if (next > before) {
        visit_neighbours(level);
      } else if (const auto first = std::ranges::find_if(all, &progress::has_seed);
                 first == all.end()) {
        for (local_index i = 0; i < a_.rows.owned(); ++i) visit(i);
      } else if (first - all.begin() == team_.rank()) {
        visit(seed_);
      }
    }
    return levels;
  }

  buffer<local_index> order;     ///< this rank's rows as they were reached
  buffer<global_index> numbers;  ///< and their places among those of all ranks

 private:
  struct progress {
    global_index level;
    bool has_seed;
  };

  /// A row to go on from when a component ends. Those without neighbours come last.
  bool find_seed() {
    const buffer<entry_index>& at = a_.entries.offsets;
    while (seed_ < a_.rows.owned() && (fresh_[seed_] == 0 || at[seed_ + 1] - at[seed_] < 2))
      ++seed_;
    return seed_ < a_.rows.owned();
  }

  void visit(local_index i) {
    if (std::exchange(fresh_[i], 0) != 0) order.push_back(i);
  }

  void visit_neighbours(std::span<const local_index> level) {
    const auto found = std::span(
        found_.data(), visit_rows(a_.entries.pointers(), level, fresh_.data(), found_.data()));
    std::vector<global_index> ghosts;
    for (const local_index j : found)
      j < a_.rows.owned() ? order.push_back(j) : ghosts.push_back(a_.cols.global(j));
    const auto owner = [&](global_index j) { return a_.cols.owners.owner(j); };
    const auto told = sparse_all_to_all(team_, grouped_by_rank<global_index>(team_, ghosts, owner));
    for (const global_index j : told.items) visit(static_cast<local_index>(j - a_.rows.first()));
  }

  const any_team& team_;
  const local_matrix<T>& a_;
  buffer<std::uint8_t> fresh_;
  buffer<local_index> found_;
  local_index seed_ = 0;
};

}  // namespace sparloom::detail
