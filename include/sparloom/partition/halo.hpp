#pragma once

// From the entries that a rank's block touches to the route that serves them.

#include <algorithm>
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

/// The hops of `rank` within `lines`: to the gate, then across to the owner.
inline std::vector<hop> hops_along(const grid_lines& lines, int rank, bool as_allgather) {
  std::vector<hop> hops;
  if (lines.recursive && !as_allgather) {
    hops = hops_by_digits(lines);
  } else {
    hops.push_back({[gate = lines.gate](int /*here*/, int owner) { return gate[owner]; }});
    if (as_allgather) hops.back().group = lines.line_of[rank];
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

/// Whether whole pieces should travel, given all ranks' `touched` entries out of those `offered`.
constexpr bool nearly_everything(global_index touched, global_index offered) {
  return offered > 0 && touched >= offered - offered / 10;
}

/// Wishes for the rising `touched` entries, and then for the rest of the pieces of `whole`.
inline std::vector<wish> wishes_for(const ownership& owners, std::span<const global_index> touched,
                                    std::span<const int> whole) {
  std::vector<wish> wishes;
  for (const global_index entry : touched) wishes.push_back({entry, owners.owner(entry), 0});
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

/// Collective. The route that brings this rank the rising `touched` entries, none of them its own.
/// Where the ranks touch nearly all that their `lines` offer, whole pieces travel instead; with one
/// line of all ranks, each rank then holds the whole vector.
inline route halo_route(const network& net, const ownership& owners,
                        std::span<const global_index> touched,
                        const std::optional<grid_lines>& lines = {}) {
  const any_team& team = net.team;
  const int rank = team.rank();
  std::vector<int> whole;
  bool dense = false;
  if (lines) {
    whole = owners_in_line(*lines, rank);
    global_index offered = 0;
    for (const int k : whole) offered += owners.count(k);
    offered = sum_all(team, offered);
    dense = nearly_everything(sum_all(team, std::ssize(touched)), offered);
    if (!dense) whole.clear();
  }
  std::vector<wish> wishes = wishes_for(owners, touched, whole);

  std::vector<hop> hops{to_owner()};
  if (net.routes == routing::via_nodes) {
    const auto mine = links_for(team.nodes(), rank, wishes);
    hops = hops_via_nodes(team.nodes(), gather_all<node_link>(team, mine));
  } else if (lines) {
    hops = hops_along(*lines, rank, dense && net.routes == routing::by_collectives);
  }
  route way =
      make_route(team, {rank, owners.begin(rank), owners.count(rank), std::move(wishes)}, hops);
  way.wanted = static_cast<local_index>(touched.size());
  return way;
}

}  // namespace sparloom::detail
