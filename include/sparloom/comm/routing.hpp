#pragma once

// What a routing policy is given, and what it returns. docs/policies.md has an example.

#include <compare>
#include <concepts>
#include <functional>
#include <span>
#include <vector>

namespace sparloom {

/// The library's routings by name.
enum class routing {
  as_partitioned,  ///< `router::partitioned`
  by_collectives,  ///< the same, with dense exchanges as one allgather or reduce-scatter
  via_nodes,       ///< `router::node_aware`
  fastest          ///< `as_partitioned` or `via_nodes`, whichever is faster for each matrix
};

/// The ranks in groups of equal size, such as the columns of a process grid. Each owner's piece of
/// a vector goes to its relay rank, and spreads from there along the relay's line.
struct grid_lines {
  std::vector<int> line_of;  ///< each rank's line, numbered from 0
  std::vector<int> relay;    ///< each owner's relay; a permutation of the ranks
  bool recursive = false;    ///< recursive doubling (in a fold, halving) instead of direct messages
};

/// Two nodes between which values flow.
struct node_link {
  int from;
  int to;

  auto operator<=>(const node_link&) const = default;  // NOLINT(modernize-use-nullptr): none here
};

/// One step of the way from a rank that needs a vector entry to the entry's owner. Values travel
/// the steps in reverse order, one exchange each, and partial sums travel them in order.
struct routing_step {
  /// The rank to which `here` forwards requests for the entries of `owner`. It may be `here`.
  std::function<int(int here, int owner)> next;
  std::vector<int> group_of{};  ///< each rank's group, if the step is a `shape::allgather`
  bool transposes = false;      ///< whether its time counts as `phase_times::transpose`

  /// The direct message.
  static routing_step to_owner() {
    return {[](int /*here*/, int owner) { return owner; }};
  }
};

/// One exchange that is to be routed. It is the same on all ranks, and borrowed for one call.
struct routing_input {
  std::span<const int> nodes;  ///< the node of each rank
  const grid_lines* lines;     ///< those of the partitioner, or null
  bool dense;                  ///< whether each rank needs all the pieces of its line
  /// Collective. The links that the exchange needs, unsorted and with repeats.
  std::function<std::vector<node_link>()> node_links;
};

/// Decides the way that values take between ranks. `steps` is collective and gives all ranks the
/// same steps, after which every request must be at its owner. Requests for one entry that meet on
/// a rank are merged, so no value takes the same way twice.
template <class R>
concept Router = requires(const R& r, const routing_input& input) {
  { r.steps(input) } -> std::same_as<std::vector<routing_step>>;
};

}  // namespace sparloom
