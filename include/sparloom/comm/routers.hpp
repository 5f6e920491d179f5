#pragma once

// The routing of BRA, BCA and BBA, along the rows or columns of the process grid, and that of TAP.

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include <sparloom/comm/routing.hpp>
#include <sparloom/core/detail/distinct.hpp>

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

/// For each link, the rank that sends its one message and the rank that receives it. A node assigns
/// outgoing links round-robin from its first rank up, and incoming ones from its last rank down.
class node_leaders {
 public:
  struct pair {
    int sender;
    int receiver;
  };

  node_leaders(std::span<const int> node_of, std::vector<node_link> links)
      : node_of_(node_of.begin(), node_of.end()), links_(std::move(links)) {
    keep_distinct(links_);
    std::vector<std::vector<int>> ranks_of(std::ranges::max(node_of) + 1);
    for (int rank = 0; rank < std::ssize(node_of); ++rank) ranks_of[node_of[rank]].push_back(rank);
    std::vector<std::size_t> sent(ranks_of.size());
    std::vector<std::size_t> received(ranks_of.size());
    for (const auto [from, to] : links_) {
      leaders_.push_back(
          {ranks_of[from][sent[from]++ % ranks_of[from].size()],
           ranks_of[to].rbegin()[static_cast<int>(received[to]++ % ranks_of[to].size())]});
    }
  }

  /// The leaders of the link from the node of `owner` to that of `here`; within a node, `here`.
  [[nodiscard]] pair between(int owner, int here) const {
    const node_link link{node_of_[owner], node_of_[here]};
    if (link.from == link.to) return {here, here};
    return leaders_[std::ranges::lower_bound(links_, link) - links_.begin()];
  }

 private:
  std::vector<int> node_of_;
  std::vector<node_link> links_;
  std::vector<pair> leaders_;
};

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

/// The three-step node-aware exchange of Bienz, Gropp and Olson: gather on the owner's node, one
/// message to the other node, scatter there. Values that stay on their node go with the gather.
struct node_aware {
  [[nodiscard]] static std::vector<routing_step> steps(const routing_input& input) {
    const auto leaders =
        std::make_shared<const detail::node_leaders>(input.nodes, input.node_links());
    return {routing_step{
                [leaders](int here, int owner) { return leaders->between(owner, here).receiver; }},
            routing_step{
                [leaders](int here, int owner) { return leaders->between(owner, here).sender; }},
            routing_step::to_owner()};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): `tap::routes` also serves as a `routing`
  constexpr operator routing() const { return routing::via_nodes; }
};

}  // namespace router
}  // namespace sparloom
