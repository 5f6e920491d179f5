#pragma once

// The modelled time of a route. Its stages follow one another, and each lasts as long as its
// slowest rank. docs/scale.md has the formula.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/comm/detail/route.hpp>
#include <sparloom/model/machine.hpp>

namespace sparloom::detail {

inline double seconds_of(message_cost cost, double bytes) { return cost.alpha + cost.beta * bytes; }

inline message_cost protocol_for(const locality_costs& costs, double bytes) {
  if (bytes < costs.short_limit) return costs.short_message;
  return bytes < costs.eager_limit ? costs.eager : costs.rendezvous;
}

/// Contention cannot be known without the network's routing tables, but it can be bounded.
struct bounded_seconds {
  double least = 0;  ///< if what leaves a switch is spread evenly over its uplinks
  double most = 0;   ///< if it all takes one
};

class cost_model {
 public:
  /// Borrows both.
  cost_model(const machine& m, std::span<const int> node_of)
      : machine_(m), node_of_(node_of), nodes_(std::ranges::max(node_of) + 1) {
    std::vector<std::int64_t> ranks(nodes_);
    std::vector<std::int64_t> seen(nodes_);
    for (const int node : node_of) ++ranks[node];
    for (const int node : node_of) socket_of_.push_back(seen[node]++ * m.sockets / ranks[node]);
  }

  /// Local. The time of the `routes` of all ranks, whose words have `word` bytes.
  [[nodiscard]] bounded_seconds seconds(std::span<const route> routes, direction towards,
                                        std::size_t word) const {
    bounded_seconds total;
    for (std::size_t s = 0; s < routes.front().stages.size(); ++s) {
      std::vector<load> loads;
      for (int rank = 0; const route& way : routes)
        loads.push_back(load_of(rank++, way.stages[s].moves, towards, word));
      total.least += slowest(loads, machine_.switches.uplinks);
      total.most += slowest(loads, 1);
    }
    return total;
  }

  /// Collective. Whether `one` has a lower `least` time than `other`; each rank gives its own part.
  /// The first rank under each switch finds the slowest there. So all ranks answer alike, even if
  /// they were given different machines.
  [[nodiscard]] bool favours(const any_team& team, const route& one, const route& other,
                             direction towards, std::size_t word) const {
    const auto nodes = max_all(team, std::max(machine_.switches.nodes, 1));
    const auto my_switch = node_of_[team.rank()] / nodes;
    auto members = ranks_where(team, [&](int rank) { return node_of_[rank] / nodes == my_switch; });
    const std::array first{members.front()};
    if (team.rank() != first[0]) members.clear();

    std::vector<load> mine;
    for (const route* way : {&one, &other}) {
      for (const stage& s : way->stages)
        mine.push_back(load_of(team.rank(), s.moves, towards, word));
    }
    const std::vector<load> theirs = shared_among<load>(team, mine, first, members);
    std::vector<std::int64_t> times;
    for (std::size_t s = 0; s < mine.size(); ++s) {
      std::vector<load> loads;
      for (std::size_t k = s; k < theirs.size(); k += mine.size()) loads.push_back(theirs[k]);
      times.push_back(to_key(slowest(loads, machine_.switches.uplinks)));
    }
    max_each(team, times);
    std::array<double, 2> totals{};
    for (std::size_t s = 0; s < times.size(); ++s)
      totals[s < one.stages.size() ? 0 : 1] += from_key(times[s]);
    return totals[0] < totals[1];
  }

 private:
  /// The seconds that a rank's messages in one direction take at each place that they pass.
  struct flow {
    double latency = 0;
    double on_node = 0;
    double off_node = 0;
    double injection = 0;
    double uplink = 0;
  };

  struct load {
    int rank;
    flow out;
    flow in;
    double search;
  };

  [[nodiscard]] int switch_of(int rank) const {
    return machine_.switches.nodes == 0 ? 0 : node_of_[rank] / machine_.switches.nodes;
  }

  [[nodiscard]] flow flow_of(int rank, const side& messages, std::size_t word) const {
    flow f;
    for (std::size_t p = 0; p < messages.peers.size(); ++p) {
      const int peer = messages.peers[p];
      const auto bytes = static_cast<double>(messages.count(p) * word);
      if (node_of_[peer] == node_of_[rank]) {
        const auto& near = socket_of_[peer] == socket_of_[rank] ? machine_.socket : machine_.node;
        f.latency = std::max(f.latency, near.latency);
        f.on_node += seconds_of(protocol_for(near, bytes), bytes);
        continue;
      }
      const message_cost uplink =
          switch_of(peer) == switch_of(rank)
              ? message_cost{}
              : message_cost{machine_.switches.latency, machine_.switches.beta};
      f.latency = std::max(f.latency, machine_.network.latency + uplink.alpha);
      f.off_node += seconds_of(protocol_for(machine_.network, bytes), bytes);
      f.injection += seconds_of(machine_.injection, bytes);
      f.uplink += uplink.beta * bytes;
    }
    return f;
  }

  [[nodiscard]] load load_of(int rank, const plan& p, direction towards, std::size_t word) const {
    const auto awaited =
        static_cast<double>((towards == direction::expand ? p.recv : p.send).peers.size());
    return {rank, flow_of(rank, p.send, word), flow_of(rank, p.recv, word),
            machine_.queue_search * awaited * awaited};
  }

  /// The maximum over ranks of latency + on-node + max(rank, node, switch) + queue search.
  [[nodiscard]] double slowest(std::span<const load> loads, int uplinks) const {
    double longest = 0;
    for (const auto way : {&load::out, &load::in}) {
      std::vector<double> at_node(nodes_);
      std::vector<double> at_switch(nodes_);
      for (const load& l : loads) {
        at_node[node_of_[l.rank]] += (l.*way).injection;
        at_switch[switch_of(l.rank)] += (l.*way).uplink / uplinks;
      }
      for (const load& l : loads) {
        const flow& f = l.*way;
        const double away = std::max({f.off_node, f.injection > 0 ? at_node[node_of_[l.rank]] : 0,
                                      f.uplink > 0 ? at_switch[switch_of(l.rank)] : 0});
        longest = std::max(longest, f.latency + f.on_node + away + l.search);
      }
    }
    return longest;
  }

  const machine& machine_;
  std::span<const int> node_of_;
  int nodes_;
  std::vector<std::int64_t> socket_of_;
};

}  // namespace sparloom::detail
