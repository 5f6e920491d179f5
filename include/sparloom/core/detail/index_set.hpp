#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <sparloom/core/index.hpp>

namespace sparloom::detail {

/// Collects global indices, then numbers the distinct ones in ascending order. A halo is looked up
/// once per nonzero, so this is a flat hash table, of runs of 16 indices: a large halo is dense.
class index_set {
 public:
  /// Returns its place among the `members`.
  local_index insert(global_index index) {
    std::size_t run = cells_[find(index >> run_bits)].run;
    if (run == vacant) run = add_run(index >> run_bits);
    local_index& number = runs_[run][index & (run_length - 1)];
    if (number < 0) {
      members_.push_back(index);
      number = static_cast<local_index>(members_.size() - 1);
    }
    return number;
  }

  void insert(const std::vector<global_index>& indices) {
    for (const global_index index : indices) insert(index);
  }

  [[nodiscard]] const std::vector<global_index>& members() const { return members_; }

  /// Sorts the members and numbers them from `first` on. Call it after the last `insert`.
  void number_from(local_index first) {
    std::vector<cell> used = cells_;
    std::erase_if(used, [](const cell& c) { return c.run == vacant; });
    std::ranges::sort(used, {}, &cell::key);
    auto member = members_.begin();
    for (const auto& [key, run] : used) {
      for (int k = 0; k < run_length; ++k) {
        if (runs_[run][k] < 0) continue;
        runs_[run][k] = first++;
        *member++ = key * run_length + k;
      }
    }
  }

  [[nodiscard]] local_index number(global_index member) const {
    return runs_[cells_[find(member >> run_bits)].run][member & (run_length - 1)];
  }

 private:
  static constexpr int run_bits = 4;
  static constexpr int run_length = 1 << run_bits;
  static constexpr std::size_t vacant = SIZE_MAX;

  struct cell {
    global_index key = 0;
    std::size_t run = vacant;
  };

  [[nodiscard]] std::size_t find(global_index key) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    std::size_t at = static_cast<std::uint64_t>(key) * golden_ratio >> (64U - bits_);
    while (cells_[at].key != key && cells_[at].run != vacant) at = (at + 1) & (cells_.size() - 1);
    return at;
  }

  [[gnu::noinline]] std::size_t add_run(global_index key) {
    if (2 * runs_.size() >= cells_.size()) {
      const std::vector<cell> before = std::exchange(cells_, std::vector<cell>(2 * cells_.size()));
      ++bits_;
      for (const cell& c : before) {
        if (c.run != vacant) cells_[find(c.key)] = c;
      }
    }
    runs_.emplace_back().fill(-1);
    cells_[find(key)] = {key, runs_.size() - 1};
    return runs_.size() - 1;
  }

  unsigned bits_ = 4;
  std::vector<cell> cells_ = std::vector<cell>(std::size_t{1} << bits_);
  std::vector<std::array<local_index, run_length>> runs_;  // each index's number, or −1
  std::vector<global_index> members_;
};

}  // namespace sparloom::detail
