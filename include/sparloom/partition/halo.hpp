#pragma once

// From the entries that a rank's block touches to the route that serves them.

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/comm/transport.hpp>
#include <sparloom/comm/via_nodes.hpp>
#include <sparloom/partition/partitioner.hpp>

namespace sparloom::detail {

/// Hops that walk from any rank of a line to a gate, correcting one digit of the position in the
/// line at a time. The digits' bases are the prime factors of the line's length, so a power of two
/// gives recursive doubling, and a prime gives direct messages.
inline std::vector<hop> hops_by_digits(const grid_lines& lines) {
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

  std::vector<hop> hops;
  for (int stride = static_cast<int>(t->members.front().size()), base = 2; stride > 1;) {
    while (stride % base != 0) ++base;
    stride /= base;
    hops.push_back({[t, stride, base](int here, int owner) {
      const auto digit = [&](int rank) { return t->position[rank] / stride % base; };
      const int step = (digit(t->lines.gate[owner]) - digit(here)) * stride;
      return t->members[t->lines.line_of[here]][t->position[here] + step];
    }});
  }
  return hops;
}

/// The hops within `lines`: to the gate, then across to the owner.
inline std::vector<hop> hops_along(const grid_lines& lines, bool as_allgather) {
  std::vector<hop> hops;
  if (lines.recursive && !as_allgather) {
    hops = hops_by_digits(lines);
  } else {
    hops.push_back({[gate = lines.gate](int /*here*/, int owner) { return gate[owner]; }});
    if (as_allgather) hops.back().group_of = lines.line_of;
  }
  hops.push_back(to_owner());
  hops.back().transposes = true;
  return hops;
}

/// The other owners whose pieces are used in the line of `rank`.
inline std::vector<int> owners_in_line(const grid_lines& lines, int rank) {
  std::vector<int> owners;
  for (int k = 0; k < std::ssize(lines.gate); ++k) {
    if (k != rank && lines.line_of[lines.gate[k]] == lines.line_of[rank]) owners.push_back(k);
  }
  return owners;
}

/// Whether whole pieces should travel, given how many entries of other owners all ranks touch.
inline bool nearly_everything(global_index touched, const grid_lines& lines,
                              const ownership& owners) {
  const auto length = std::ranges::count(lines.line_of, lines.line_of.front());
  global_index offered = 0;
  for (int k = 0; k < owners.ranks(); ++k) {
    const bool in_line = lines.line_of[lines.gate[k]] == lines.line_of[k];
    offered += owners.count(k) * (in_line ? length - 1 : length);
  }
  return offered > 0 && touched >= offered - offered / 10;
}

/// Wishes for the rising `touched` entries, and then for the rest of the pieces of `whole`.
inline std::vector<wish> wishes_for(const ownership& owners, std::span<const global_index> touched,
                                    std::span<const int> whole) {
  std::vector<wish> wishes;
  wishes.reserve(touched.size());
  for (int owner = 0; const global_index entry : touched) {
    if (entry >= owners.end(owner)) owner = owners.owner(entry);
    wishes.push_back({entry, owner, 0});
  }
  auto next = touched.begin();
  for (const int k : whole) {
    for (global_index entry = owners.begin(k); entry < owners.end(k); ++entry) {
      if (next != touched.end() && *next == entry) {
        ++next;
      } else {
        wishes.push_back({entry, k, 0});
      }
    }
  }
  return wishes;
}

/// Collective. For each of the `ranks`, the route that brings it its rising `touched` entries, none
/// of them its own. Where the ranks touch nearly all that their `lines` offer, whole pieces travel
/// instead; with one line of all ranks, each rank then holds the whole vector.
inline std::vector<route> halo_routes(const ranks_at_hand& ranks, routing way,
                                      const ownership& owners,
                                      std::span<const std::span<const global_index>> touched,
                                      const std::optional<grid_lines>& lines) {
  global_index wanted = 0;
  for (const auto& entries : touched) wanted += std::ssize(entries);
  const bool dense = lines && nearly_everything(sum_all(ranks.team(), wanted), *lines, owners);

  std::vector<route_builder> builders;
  std::vector<node_link> links;
  for (int rank = ranks.first(); const auto& entries : touched) {
    std::vector<wish> wishes =
        wishes_for(owners, entries, dense ? owners_in_line(*lines, rank) : std::vector<int>{});
    if (way == routing::via_nodes) {
      std::ranges::copy(links_for(ranks.nodes(), rank, wishes), std::back_inserter(links));
    }
    builders.emplace_back(rank, owners.begin(rank), owners.count(rank), std::move(wishes));
    ++rank;
  }

  std::vector<hop> hops{to_owner()};
  if (way == routing::via_nodes) {
    hops = hops_via_nodes(ranks.nodes(), gather_all<node_link>(ranks.team(), links));
  } else if (lines) {
    hops = hops_along(*lines, dense && way == routing::by_collectives);
  }
  std::vector<route> routes = make_routes(ranks, std::move(builders), hops);
  for (std::size_t k = 0; k < routes.size(); ++k) {
    routes[k].wanted = static_cast<local_index>(touched[k].size());
  }
  return routes;
}

/// Collective. The same for this rank alone. Choosing the fastest routing would cost more than the
/// few exchanges of a setup could gain, so here it means as partitioned; see `product_route`.
inline route halo_route(const network& net, const ownership& owners,
                        std::span<const global_index> touched,
                        const std::optional<grid_lines>& lines = {}) {
  return std::move(
      halo_routes(ranks_at_hand(net.team), net.routes, owners, {&touched, 1}, lines).front());
}

}  // namespace sparloom::detail
