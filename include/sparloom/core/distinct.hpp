#pragma once

#include <algorithm>
#include <vector>

namespace sparloom::detail {

/// Sorts `items` and drops the repeats.
template <class V>
void keep_distinct(std::vector<V>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace sparloom::detail
