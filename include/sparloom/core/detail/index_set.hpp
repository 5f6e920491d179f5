#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <sparloom/core/index.hpp>

namespace sparloom::detail {

/// Collects global indices, then numbers the distinct ones in ascending order. It is a flat hash
/// table because a halo can be looked up once per nonzero.
class index_set {
 public:
  /// Returns its place among the `members`.
  local_index insert(global_index index) {
    cell& c = cells_[find(index)];
    if (c.index == index) return c.number;
    c = {index, static_cast<local_index>(members_.size())};
    members_.push_back(index);
    if (2 * members_.size() > cells_.size()) grow();
    return static_cast<local_index>(members_.size() - 1);
  }

  void insert(const std::vector<global_index>& indices) {
    for (const global_index index : indices) insert(index);
  }

  [[nodiscard]] const std::vector<global_index>& members() const { return members_; }

  /// Sorts the members and numbers them from `first` on. Call it after the last `insert`.
  void number_from(local_index first) {
    std::ranges::sort(members_);
    for (const global_index index : members_) cells_[find(index)].number = first++;
  }

  [[nodiscard]] local_index number(global_index member) const {
    return cells_[find(member)].number;
  }

 private:
  static constexpr global_index vacant = -1;

  struct cell {
    global_index index = vacant;
    local_index number = 0;
  };

  [[nodiscard]] std::size_t find(global_index index) const {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
    std::size_t at = static_cast<std::uint64_t>(index) * golden_ratio >> (64U - bits_);
    while (cells_[at].index != index && cells_[at].index != vacant) {
      at = (at + 1) & (cells_.size() - 1);
    }
    return at;
  }

  [[gnu::noinline]] void grow() {
    cells_.assign(std::size_t{1} << ++bits_, cell{});
    for (local_index k = 0; const global_index index : members_) cells_[find(index)] = {index, k++};
  }

  unsigned bits_ = 4;
  std::vector<cell> cells_ = std::vector<cell>(std::size_t{1} << bits_);
  std::vector<global_index> members_;
};

}  // namespace sparloom::detail
