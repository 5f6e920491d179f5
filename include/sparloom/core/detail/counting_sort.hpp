#pragma once

#include <numeric>
#include <vector>

#include <sparloom/core/index.hpp>

namespace sparloom::detail {

/// Sorts `items` stably by `key(item)`, which is below `keys`.
template <class Key>
void counting_sort(std::vector<local_index>& items, local_index keys, const Key& key) {
  std::vector<local_index> next(keys + 1, 0);
  for (const local_index item : items) ++next[key(item) + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  for (const local_index item : std::vector(items)) items[next[key(item)]++] = item;
}

}  // namespace sparloom::detail
