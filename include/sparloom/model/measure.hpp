#pragma once

// From timed exchanges and a timed product to the parameters of a `machine`.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/model/detail/rings.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/storage/detail/kernels/threaded_rows.hpp>
#include <sparloom/storage/detail/sliced.hpp>

namespace sparloom {

struct calibration_options {
  /// The wiring, which MPI cannot tell: consecutive nodes on each switch, or 0 if all share one.
  int nodes_per_switch = 0;
  int uplinks = 1;  ///< of each switch
  int repeats = 7;  ///< of each measurement; the best counts
};

namespace detail {

/// Collective. The seconds for each entry of an irregular band, while all ranks multiply.
inline double nonzero_seconds(const any_team& team, int repeats) {
  constexpr local_index rows = 16384;
  constexpr local_index length = 16;
  constexpr local_index gap = 32;
  local_csr<double> a{rows + length * gap};
  for (local_index i = 0; i < rows; ++i) {
    for (local_index k = 0; k < length; ++k) {
      const std::uint64_t key = a.values.size();
      a.columns.push_back(i + k * gap + static_cast<local_index>(hash(key) % gap));
      a.values.push_back(uniform(key));
    }
    a.offsets.push_back(std::ssize(a.values));
  }
  const std::span<const entry_index> offsets = a.offsets;
  threaded_rows<double> stored(
      {offsets.first(rows), offsets.last(rows), a.columns.data(), a.values.data(), 0, a.cols},
      {automatic{}, schedule::contiguous{}}, team.threads(), coverage::all_rows);
  const std::vector<double> x(a.cols, 1);
  std::vector<double> y(rows);
  const auto multiply = [&] { stored.multiply(x.data(), y.data(), {}); };
  return seconds_per_call(team, 8, repeats, multiply) / static_cast<double>(offsets.back());
}

/// How many of the ranks before this one have its label.
inline int place_among(const any_team& team, std::span<const int> labels) {
  return static_cast<int>(std::ranges::count(labels.first(team.rank()), labels[team.rank()]));
}

/// Collective. The ranks of a node that share a socket give the same `socket`. If only one of the
/// socket and node distances can be measured, it stands for both.
inline void measure_node(const any_team& team, const exchange_timer& timer, int socket,
                         machine& m) {
  const std::vector<int> labels = gather_each(team, socket);
  const int node = team.nodes()[team.rank()];
  const auto neighbours = ranks_where(team, [&](int rank) { return team.nodes()[rank] == node; });
  const int first = *std::ranges::find(neighbours, socket, [&](int rank) { return labels[rank]; });
  const std::vector<int> firsts = gather_each(team, first);
  const auto sockets = std::ranges::count_if(neighbours, [&](int r) { return firsts[r] == r; });

  const rings within(team, timer, first);
  const rings across(team, timer, neighbours[place_among(team, firsts)]);
  if (within.exist()) m.socket = m.node = within.costs();
  if (across.exist()) m.node = across.costs();
  if (m.node.measured && !m.socket.measured) m.socket = m.node;
  m.sockets = within.exist() ? static_cast<int>(max_all(team, sockets)) : 1;
}

/// Collective. `network` is measured with one sender on each node, and `injection` with all ranks
/// sending, as in the max-rate model.
inline void measure_network(const any_team& team, const exchange_timer& timer, machine& m) {
  const int node = team.nodes()[team.rank()];
  const int place = place_among(team, team.nodes());
  const int per_switch = m.switches.nodes == 0 ? team.size() : m.switches.nodes;
  const auto one_rank_a_node = [&](int label) {
    return rings(team, timer, place == 0 ? std::optional(label) : std::nullopt);
  };
  const rings alone = one_rank_a_node(node / per_switch);
  if (!alone.exist()) return;
  m.network = alone.costs();

  const auto places = static_cast<int>(max_all(team, place)) + 1;
  const rings all(team, timer, node / per_switch * places + place);
  const int senders = all.most_on_a_node();
  m.injection = {all.message_seconds() / senders, all.byte_seconds() / senders};

  m.switches.latency = 0;
  m.switches.beta = m.injection.beta;
  const rings far = one_rank_a_node(node % per_switch);
  if (!far.exist()) return;
  m.switches.latency = std::max(0.0, far.latency() - m.network.latency);
  // The uplinks count as the bottleneck only if a byte takes 20% longer than within a switch.
  const double each = far.byte_seconds();
  const int crossing = std::min(per_switch, std::ranges::max(team.nodes()) + 1 - per_switch);
  constexpr double slowed = 1.2;
  if (each > slowed * alone.byte_seconds()) {
    m.switches.beta = each * std::min(m.switches.uplinks, crossing) / crossing;
  }
}

/// Collective. The part of a long exchange's time that grows with the square of its messages.
inline double queue_search_seconds(const any_team& team, const exchange_timer& timer) {
  constexpr int few = 128;
  constexpr int many = 4 * few;
  const rings some(team, timer, team.rank() < 4 ? std::optional(0) : std::nullopt);
  const double each_of_few = some.seconds(few, 1) / few;
  return std::max(0.0, some.seconds(many, 1) / many - each_of_few) / (many - few);
}

/// Collective. All the parameters that the team can measure but `nonzero`.
inline machine measure_messages(const any_team& team, const exchange_timer& timer, int socket,
                                const calibration_options& options) {
  machine m;
  m.switches.nodes = options.nodes_per_switch;
  m.switches.uplinks = options.uplinks;
  measure_node(team, timer, socket, m);
  measure_network(team, timer, m);
  if (team.size() > 1) m.queue_search = queue_search_seconds(team, timer);
  return m;
}

/// Collective.
inline machine measure_machine(const any_team& team, int socket, const calibration_options& o) {
  require_same(team, o.nodes_per_switch, "nodes_per_switch");
  require_same(team, o.uplinks, "uplinks");
  require_same(team, o.repeats, "repeats");
  if (o.nodes_per_switch < 0 || o.nodes_per_switch == 1) {
    fail("nodes_per_switch is ", o.nodes_per_switch, ", neither 0 nor 2 or more");
  }
  if (o.uplinks < 1) fail("uplinks is ", o.uplinks, ", below 1");
  if (o.repeats < 1) fail("repeats is ", o.repeats, ", below 1");
  machine m = measure_messages(team, real_timer(team, o.repeats), socket, o);
  m.nonzero = nonzero_seconds(team, o.repeats);
  return m;
}

}  // namespace detail
}  // namespace sparloom
