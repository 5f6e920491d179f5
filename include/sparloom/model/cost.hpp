#pragma once

// The modelled time of a route. Its stages follow one another, and each lasts as long as its
// slowest rank. docs/forecast.md has the formula.

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include <sparloom/comm/planned_ranks.hpp>
#include <sparloom/comm/route.hpp>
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

  /// Collective. The time of the `routes` of the `ranks`, whose words have `word` bytes.
  [[nodiscard]] bounded_seconds seconds(const planned_ranks& ranks, std::span<const route> routes,
                                        direction towards, std::size_t word) const {
    bounded_seconds total;
    for (std::size_t s = 0; s < routes.front().stages.size(); ++s) {
      std::vector<load> loads;
      for (int rank = ranks.first(); const route& way : routes) {
        const plan& p = way.stages[s].moves;
        const auto awaited =
            static_cast<double>((towards == direction::expand ? p.recv : p.send).peers.size());
        loads.push_back({flow_of(rank, p.send, word), flow_of(rank, p.recv, word),
                         machine_.queue_search * awaited * awaited});
        ++rank;
      }
      loads = gather_all<load>(ranks.team(), loads);
      total.least += slowest(loads, machine_.switches.uplinks);
      total.most += slowest(loads, 1);
    }
    return total;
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

  /// The maximum over ranks of latency + on-node + max(rank, node, switch) + queue search.
  [[nodiscard]] double slowest(std::span<const load> loads, int uplinks) const {
    double longest = 0;
    for (const auto way : {&load::out, &load::in}) {
      std::vector<double> at_node(nodes_);
      std::vector<double> at_switch(nodes_);
      for (int rank = 0; rank < std::ssize(loads); ++rank) {
        at_node[node_of_[rank]] += (loads[rank].*way).injection;
        at_switch[switch_of(rank)] += (loads[rank].*way).uplink / uplinks;
      }
      for (int rank = 0; rank < std::ssize(loads); ++rank) {
        const flow& f = loads[rank].*way;
        const double away = std::max({f.off_node, f.injection > 0 ? at_node[node_of_[rank]] : 0,
                                      f.uplink > 0 ? at_switch[switch_of(rank)] : 0});
        longest = std::max(longest, f.latency + f.on_node + away + loads[rank].search);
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
