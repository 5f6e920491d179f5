#pragma once

// The routing of BRA, BCA and BBA: along the rows or columns of the process grid.

#include <algorithm>
#include <memory>
#include <vector>

#include <sparloom/comm/routing.hpp>

namespace sparloom {
namespace detail {

/// Mixed-radix recursive doubling. A rank's position in its line is written in the prime factors of
/// the line's length, and each step sets one digit to that of the relay. A length of 2ᵏ takes k
/// steps of one message; a prime length takes one step of direct messages.
inline std::vector<routing_step> doubling_steps(const grid_lines& lines) {
  struct tables {
    grid_lines lines;
    std::vector<std::vector<int>> members;  // by line
    std::vector<int> position;              // by rank
  };
  const auto t = std::make_shared<tables>(tables{lines, {}, {}});
  t->members.resize(std::ranges::max(lines.line_of) + 1);
  for (int rank = 0; rank < std::ssize(lines.line_of); ++rank) {
    auto& line = t->members[lines.line_of[rank]];
    t->position.push_back(static_cast<int>(line.size()));
    line.push_back(rank);
  }

  std::vector<routing_step> steps;
  for (int stride = static_cast<int>(t->members.front().size()), base = 2; stride > 1;) {
    while (stride % base != 0) ++base;
    stride /= base;
    steps.push_back({[t, stride, base](int here, int owner) {
      const auto digit = [&](int rank) { return t->position[rank] / stride % base; };
      const int shift = (digit(t->lines.relay[owner]) - digit(here)) * stride;
      return t->members[t->lines.line_of[here]][t->position[here] + shift];
    }});
  }
  return steps;
}

}  // namespace detail

namespace router {

/// The partitioner's own algorithm, and the default: along the grid line to the relay, then BBA's
/// transpose to the owner. Without grid lines, direct messages.
struct partitioned {
  bool allgather = false;  ///< whether a dense exchange along the lines is one allgather

  [[nodiscard]] std::vector<routing_step> steps(const routing_input& input) const {
    if (input.lines == nullptr) return {routing_step::to_owner()};
    const grid_lines& lines = *input.lines;
    const bool gathers = allgather && input.dense;
    std::vector<routing_step> all;
    if (lines.recursive && !gathers) {
      all = detail::doubling_steps(lines);
    } else {
      all.push_back({[relay = lines.relay](int /*here*/, int owner) { return relay[owner]; }});
      if (gathers) all.back().group_of = lines.line_of;
    }
    all.push_back(routing_step::to_owner());
    all.back().transposes = true;
    return all;
  }
};

}  // namespace router
}  // namespace sparloom
