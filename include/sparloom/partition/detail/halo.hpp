#pragma once

// From a rank's ghosts to the route of its halo exchange.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/detail/route_builder.hpp>
#include <sparloom/comm/routing.hpp>
#include <sparloom/comm/transport.hpp>
#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/partition/partitioner.hpp>

namespace sparloom::detail {

/// Whether the piece of `owner` spreads along the line of `rank`.
inline bool serves_line(const grid_lines& lines, int owner, int rank) {
  return lines.line_of[lines.relay[owner]] == lines.line_of[rank];
}

/// Collective. Whether whole pieces should travel: if each of the `ranks` has its `ghosts` in the
/// pieces of its own line, and they are 90% or more of those pieces.
inline bool is_dense(const planned_ranks& ranks, const ownership& owners,
                     std::span<const std::span<const global_index>> ghosts,
                     const grid_lines& lines) {
  std::array<std::int64_t, 2> counts{};
  auto& [needed, off_line] = counts;
  for (int rank = ranks.first(); const auto& entries : ghosts) {
    needed += std::ssize(entries);
    for (auto next = entries.begin(); next != entries.end();) {
      const int owner = owners.owner(*next);
      if (!serves_line(lines, owner, rank)) ++off_line;
      next = std::lower_bound(next, entries.end(), owners.end(owner));
    }
    ++rank;
  }
  sum_each(ranks.team(), counts);

  const auto length = std::ranges::count(lines.line_of, 0);
  global_index offered = 0;
  for (int k = 0; k < owners.ranks(); ++k) {
    offered += owners.count(k) * (serves_line(lines, k, k) ? length - 1 : length);
  }
  return off_line == 0 && offered > 0 && needed >= offered - offered / 10;
}

/// The sorted `ghosts` with their owners.
inline std::vector<ghost_slot> with_owners(const ownership& owners,
                                           std::span<const global_index> ghosts) {
  std::vector<ghost_slot> list;
  list.reserve(ghosts.size());
  for (int owner = 0; const global_index entry : ghosts) {
    if (entry >= owners.end(owner)) owner = owners.owner(entry);
    list.push_back({entry, owner, 0});
  }
  return list;
}

/// Appends the entries of the pieces in the line of `rank` that are not among its sorted `ghosts`.
inline void append_rest_of_line(std::vector<ghost_slot>& list, const ownership& owners,
                                std::span<const global_index> ghosts, const grid_lines& lines,
                                int rank) {
  auto next = ghosts.begin();
  for (int k = 0; k < owners.ranks(); ++k) {
    if (k == rank || !serves_line(lines, k, rank)) continue;
    for (global_index entry = owners.begin(k); entry < owners.end(k); ++entry) {
      if (next != ghosts.end() && *next == entry) {
        ++next;
      } else {
        list.push_back({entry, k, 0});
      }
    }
  }
}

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

/// Collective. For each of the `ranks`, the route that brings it its sorted `ghosts`. If the
/// exchange `is_dense`, whole pieces travel; with one line of all ranks, as in BRA, each rank then
/// holds the whole vector.
inline std::vector<route> halo_routes(const planned_ranks& ranks, const any_router& router,
                                      const ownership& owners,
                                      std::span<const std::span<const global_index>> ghosts,
                                      const std::optional<grid_lines>& lines) {
  if (lines) check_lines(*lines, owners.ranks());
  const bool dense = lines && is_dense(ranks, owners, ghosts, *lines);

  std::vector<route_builder> builders;
  for (int rank = ranks.first(); const auto& entries : ghosts) {
    std::vector<ghost_slot> list = with_owners(owners, entries);
    if (dense) append_rest_of_line(list, owners, entries, *lines, rank);
    builders.emplace_back(rank, owners.ranks(), owners.begin(rank), owners.count(rank),
                          std::move(list));
    ++rank;
  }
  const auto own_links = [&] {
    std::vector<node_link> links;
    for (const route_builder& builder : builders) builder.list_links(ranks.nodes(), links);
    return links;
  };
  const erased_steps steps =
      router({ranks.nodes(), lines ? &*lines : nullptr, dense,
              [&] { return gather_all<node_link>(ranks.team(), own_links()); }},
             [&] { return nearby_links(ranks.team(), own_links()); });

  std::vector<route> routes = make_routes(ranks, std::move(builders), steps);
  for (std::size_t k = 0; k < routes.size(); ++k) {
    routes[k].wanted = static_cast<local_index>(ghosts[k].size());
  }
  return routes;
}

/// Collective. The same for this rank alone. It ignores an alternative router, since a trial costs
/// more than the few exchanges of a setup could gain; `product_route` does not.
inline route halo_route(const network& net, const ownership& owners,
                        std::span<const global_index> ghosts,
                        const std::optional<grid_lines>& lines = {}) {
  return std::move(
      halo_routes(planned_ranks(net.team), net.routes.usual, owners, {&ghosts, 1}, lines).front());
}

/// Local. The direct route where the ghosts of each rank r are the consecutive entries from
/// `range_of(r).first` up to `.second`, which have one owner. All ranks know who writes to them.
template <class RangeOf>
route known_route(const ownership& owners, int rank, const RangeOf& range_of) {
  route way{owners.count(rank), 0, owners.count(rank)};
  for (int r = 0; r < owners.ranks(); ++r) {
    const std::pair<global_index, global_index> range = range_of(r);
    const auto count = static_cast<local_index>(range.second - range.first);
    if (count == 0) continue;
    way.stages.resize(1);
    const auto add = [count](side& s, int peer, global_index first_slot) {
      append_segment(s, peer, count, "the number of values in one exchange");
      for (local_index k = 0; k < count; ++k)
        s.slots.push_back(static_cast<local_index>(first_slot + k));
    };
    if (r == rank) {
      add(way.stages[0].moves.recv, owners.owner(range.first), way.owned);
      way.slots += way.wanted = count;
    } else if (range.first >= owners.begin(rank) && range.first < owners.end(rank)) {
      add(way.stages[0].moves.send, r, range.first - owners.begin(rank));
    }
  }
  return way;
}

}  // namespace sparloom::detail
