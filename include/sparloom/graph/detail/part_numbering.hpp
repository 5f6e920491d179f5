#pragma once

#include <algorithm>
#include <concepts>
#include <numeric>
#include <vector>

#include <sparloom/core/index.hpp>

namespace sparloom::detail {

struct part_numbering {
  std::vector<global_index> starts;   ///< of each part, and the end
  std::vector<global_index> numbers;  ///< of each vertex
};

/// Local. The numbering that takes the `parts` in turn, given the part of every vertex.
template <std::integral Part>
part_numbering numbered_by_part(const std::vector<Part>& part_of, int parts) {
  std::vector<global_index> next(parts + 1, 0);
  for (const Part part : part_of) ++next[part + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  part_numbering made{next, std::vector<global_index>(part_of.size())};
  std::ranges::transform(part_of, made.numbers.begin(), [&](Part part) { return next[part]++; });
  return made;
}

}  // namespace sparloom::detail
