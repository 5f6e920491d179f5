#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/core/index.hpp>

namespace sparloom::detail {

/// Union-find with path halving. The least member of a set stands for it.
class disjoint_sets {
 public:
  explicit disjoint_sets(local_index size) : parent_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  local_index find(local_index i) {
    while (parent_[i] != i) i = parent_[i] = parent_[parent_[i]];
    return i;
  }

  /// Joins the set that `root` stands for to that of `j`, and returns what stands for both.
  local_index join(local_index root, local_index j) {
    if (parent_[j] == root) return root;
    j = find(j);
    if (j < root) std::swap(j, root);
    return parent_[j] = root;
  }

 private:
  std::vector<local_index> parent_;
};

}  // namespace sparloom::detail
