#pragma once

#include <concepts>
#include <string>
#include <type_traits>
#include <utility>

#include <sparloom/core/error.hpp>

namespace sparloom {

/// A message takes α + β · bytes seconds.
struct message_cost {
  double alpha = 0;
  double beta = 0;

  bool operator==(const message_cost&) const = default;
};

/// What messages cost a rank that sends and receives them at one distance.
struct locality_costs {
  double latency = 0;      ///< seconds, paid once by messages that travel together
  int short_limit = 256;   ///< the bytes from which a message is no longer short
  int eager_limit = 8192;  ///< the bytes from which it waits for a rendezvous
  message_cost short_message{};
  message_cost eager{};
  message_cost rendezvous{};
  bool measured = false;  ///< by `calibrate`; it only informs the reader

  bool operator==(const locality_costs&) const = default;
};

/// The network's shape: runs of consecutive nodes share a switch, and the switches are joined
/// through their uplinks.
struct switch_costs {
  int nodes = 16;  ///< on each switch; with 0, all share one
  int uplinks = 8;
  double latency = 5e-7;  ///< seconds more for a message that leaves its switch
  double beta = 8e-11;    ///< seconds for a byte on an uplink

  bool operator==(const switch_costs&) const = default;
};

/// The parameters of the cost model. The defaults are nominal: round figures for a cluster with a
/// network of 100 Gbit/s. `calibrate` measures the real ones.
struct machine {
  locality_costs socket{2e-7, 256, 4096, {1e-7, 2e-10}, {2e-7, 2e-10}, {1e-6, 2e-10}};
  locality_costs node{4e-7, 256, 4096, {2e-7, 3e-10}, {3e-7, 3e-10}, {1.5e-6, 3e-10}};
  locality_costs network{1.5e-6, 256, 8192, {4e-7, 3e-10}, {6e-7, 3e-10}, {3e-6, 2e-10}};
  message_cost injection{1e-7, 8e-11};  ///< to a node, of all that its ranks send to other nodes
  switch_costs switches{};
  int sockets = 2;             ///< of a node, whose ranks fill them in order
  double queue_search = 1e-9;  ///< seconds, times the square of the messages that a rank awaits
  double nonzero = 5e-10;      ///< seconds of a rank's local product for each entry in double

  bool operator==(const machine&) const = default;
};

/// Calls `visit(name, parameter)` for each parameter of `m`, a `machine` that may be const, under
/// its name in a calibration file. Not collective; borrows nothing.
template <class Machine, class Visit>
requires std::same_as<std::remove_const_t<Machine>, machine>
void for_each_parameter(Machine& m, Visit visit) {
  const auto visit_cost = [&](const std::string& name, auto& cost) {
    visit(name + ".alpha", cost.alpha);
    visit(name + ".beta", cost.beta);
  };
  const auto visit_locality = [&](const std::string& name, auto& costs) {
    visit(name + ".measured", costs.measured);
    visit(name + ".latency", costs.latency);
    visit(name + ".short_limit", costs.short_limit);
    visit(name + ".eager_limit", costs.eager_limit);
    visit_cost(name + ".short_message", costs.short_message);
    visit_cost(name + ".eager", costs.eager);
    visit_cost(name + ".rendezvous", costs.rendezvous);
  };
  visit_locality("socket", m.socket);
  visit_locality("node", m.node);
  visit_locality("network", m.network);
  visit_cost("injection", m.injection);
  visit("switches.nodes", m.switches.nodes);
  visit("switches.uplinks", m.switches.uplinks);
  visit("switches.latency", m.switches.latency);
  visit("switches.beta", m.switches.beta);
  visit("sockets", m.sockets);
  visit("queue_search", m.queue_search);
  visit("nonzero", m.nonzero);
}

namespace detail {

/// Refuses a value that the parameter called `name` cannot have. Reals are seconds.
template <class V>
void check_parameter(const std::string& name, V value) {
  if constexpr (std::is_floating_point_v<V>) {
    constexpr double longest = 1000;
    if (value >= 0 && value <= longest) return;
    fail(name, " is ", value, ", outside 0 to ", longest, " seconds");
  } else if constexpr (!std::is_same_v<V, bool>) {
    const int least = name == "sockets" || name == "switches.uplinks" ? 1 : 0;
    if (value < least) fail(name, " is ", value, ", below ", least);
  }
}

inline void check_machine(const machine& m) {
  for_each_parameter(m, [](const std::string& name, auto value) { check_parameter(name, value); });
  for (const auto& [name, costs] :
       {std::pair{"socket", &m.socket}, {"node", &m.node}, {"network", &m.network}}) {
    if (costs->short_limit <= costs->eager_limit) continue;
    fail(name, ".short_limit is ", costs->short_limit, ", above the eager_limit of ",
         costs->eager_limit);
  }
}

}  // namespace detail
}  // namespace sparloom
