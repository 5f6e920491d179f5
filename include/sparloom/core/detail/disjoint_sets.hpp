#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/index.hpp>

namespace sparloom::detail {

/// Union-find with path halving. The least member of a set stands for it.
class disjoint_sets {
 public:
  /// From a forest in which no parent is greater than its child.
  explicit disjoint_sets(buffer<local_index> parents) : parent_(std::move(parents)) {}

  /// A member of the set that most of a sample of the first `count` are in.
  local_index common_member(local_index count) {
    std::array<local_index, 15> sample{};
    for (std::size_t k = 0; k < sample.size(); ++k)
      sample[k] = find(static_cast<local_index>(count * (2 * k + 1) / (2 * sample.size())));
    return std::ranges::max(sample, {},
                            [&](local_index s) { return std::ranges::count(sample, s); });
  }

  local_index find(local_index i) {
    while (parent_[i] != i) i = parent_[i] = parent_[parent_[i]];
    return i;
  }

  /// Whether `root` stands for the set of `i`. Asked in rising order, it seldom has to search.
  bool is_under(local_index i, local_index root) {
    return (parent_[i] = parent_[parent_[i]]) == root || find(i) == root;
  }

  /// Joins the set that `root` stands for to that of `j`, and returns what stands for both.
  local_index join(local_index root, local_index j) {
    if (parent_[j] == root) return root;
    j = find(j);
    if (j < root) std::swap(j, root);
    return parent_[j] = root;
  }

 private:
  buffer<local_index> parent_;
};

}  // namespace sparloom::detail
