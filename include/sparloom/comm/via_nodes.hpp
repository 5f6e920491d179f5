#pragma once

#include <algorithm>
#include <compare>
#include <memory>
#include <span>
#include <vector>

#include <sparloom/comm/route.hpp>
#include <sparloom/core/distinct.hpp>

namespace sparloom::detail {

/// Two nodes between which values flow.
struct node_link {
  int from;
  int to;

  auto operator<=>(const node_link&) const = default;  // NOLINT(modernize-use-nullptr): none here
};

/// For each link, the rank that sends its one message and the rank that receives it. A node deals
/// its outgoing links to its ranks from the first on, and its incoming ones from the last back.
class node_agents {
 public:
  struct pair {
    int sender;
    int receiver;
  };

  node_agents(std::span<const int> node_of, std::vector<node_link> links)
      : node_of_(node_of.begin(), node_of.end()), links_(std::move(links)) {
    keep_distinct(links_);
    std::vector<std::vector<int>> ranks_of(std::ranges::max(node_of) + 1);
    for (int rank = 0; rank < std::ssize(node_of); ++rank) ranks_of[node_of[rank]].push_back(rank);
    std::vector<std::size_t> sent(ranks_of.size());
    std::vector<std::size_t> received(ranks_of.size());
    for (const auto [from, to] : links_) {
      agents_.push_back(
          {ranks_of[from][sent[from]++ % ranks_of[from].size()],
           ranks_of[to].rbegin()[static_cast<int>(received[to]++ % ranks_of[to].size())]});
    }
  }

  /// The agents that bring `owner`'s values to the node of `here`; `here` itself if they are there.
  [[nodiscard]] pair between(int owner, int here) const {
    const node_link link{node_of_[owner], node_of_[here]};
    if (link.from == link.to) return {here, here};
    return agents_[std::ranges::lower_bound(links_, link) - links_.begin()];
  }

 private:
  std::vector<int> node_of_;
  std::vector<node_link> links_;
  std::vector<pair> agents_;
};

/// The links that `rank`'s wishes need.
inline std::vector<node_link> links_for(std::span<const int> node_of, int rank,
                                        std::span<const wish> wishes) {
  std::vector<node_link> links;
  for (const wish& w : wishes) {
    const node_link link{node_of[w.owner], node_of[rank]};
    if (link.from != link.to && (links.empty() || links.back() != link)) links.push_back(link);
  }
  keep_distinct(links);
  return links;
}

/// The three steps of Bienz, Gropp and Olson's node-aware exchange, given all ranks' `links`. Run
/// forwards they gather on the owner's node, cross in one message, and scatter. Values that stay
/// on their node travel directly, with the gather.
inline std::vector<hop> hops_via_nodes(std::span<const int> node_of, std::vector<node_link> links) {
  const auto agents = std::make_shared<const node_agents>(node_of, std::move(links));
  return {hop{[agents](int here, int owner) { return agents->between(owner, here).receiver; }},
          hop{[agents](int here, int owner) { return agents->between(owner, here).sender; }},
          to_owner()};
}

}  // namespace sparloom::detail
