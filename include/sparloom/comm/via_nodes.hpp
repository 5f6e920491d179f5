#pragma once

// The routing of TAP.

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include <sparloom/comm/routing.hpp>
#include <sparloom/core/detail/distinct.hpp>

namespace sparloom {
namespace detail {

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
