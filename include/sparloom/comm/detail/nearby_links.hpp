#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/routing.hpp>
#include <sparloom/core/detail/distinct.hpp>

namespace sparloom::detail {

/// Collective. All links that leave the nodes from which this rank's node receives, given the
/// `links` that each rank needs. They decide `node_leaders` for the links into this node. Only the
/// first rank of each node talks to other nodes, and only to those that it is linked with.
inline std::vector<node_link> nearby_links(const any_team& team, std::vector<node_link> links) {
  if (team.size() == 1) return links;
  std::vector<int> first_of;  // by node
  std::vector<int> members;
  const int here = team.nodes()[team.rank()];
  for (int rank = 0; const int node : team.nodes()) {
    if (node == std::ssize(first_of)) first_of.push_back(rank);
    if (node == here) members.push_back(rank);
    ++rank;
  }
  const std::span<const int> first(&first_of[here], 1);
  if (team.rank() != first_of[here]) members.clear();

  std::vector<node_link> incoming = shared_among<node_link>(team, links, first, members);
  keep_distinct(incoming);
  const auto source = [&](node_link link) { return first_of[link.from]; };
  const buffer<node_link> outgoing =
      sparse_all_to_all(team, grouped_by_rank<node_link>(team, incoming, source)).items;

  std::vector<int> sources(incoming.size());
  std::vector<int> destinations(outgoing.size());
  std::ranges::transform(incoming, sources.begin(), source);
  std::ranges::transform(outgoing, destinations.begin(),
                         [&](node_link link) { return first_of[link.to]; });
  links = shared_among<node_link>(team, outgoing, destinations, sources);
  return shared_among<node_link>(team, links, members, first);
}

}  // namespace sparloom::detail
