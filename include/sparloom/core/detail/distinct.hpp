#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <sparloom/core/detail/buffer.hpp>

namespace sparloom::detail {

/// Sorts `items` and drops the repeats.
template <class V>
void keep_distinct(std::vector<V>& items) {
  std::ranges::sort(items);
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// Counts the distinct numbers below a bound in one list after another, without sorting.
class distinct_counter {
 public:
  explicit distinct_counter(std::size_t bound) : last_list_(bound, 0) {}

  void start() {
    ++list_;
    count = 0;
  }

  void add(std::size_t number) {
    count += std::exchange(last_list_[number], list_) != list_ ? 1 : 0;
  }

  std::int64_t count = 0;

 private:
  std::uint32_t list_ = 0;
  buffer<std::uint32_t> last_list_;  // that had each number
};

}  // namespace sparloom::detail
