#pragma once

// A route is the communication plan of a halo exchange, as a sequence of stages. Run forwards it
// brings vector entries from their owners to their ghosts; run backwards it adds up partial sums.

#include <vector>

#include <sparloom/comm/plan.hpp>
#include <sparloom/comm/routing.hpp>

namespace sparloom::detail {

struct stage {
  plan moves;
  bool transposes;             ///< whether it is BBA's transpose
  bool crosses_nodes = false;  ///< on any rank
};

/// Slots number a rank's owned entries, then its ghosts, then the entries that it only forwards.
struct route {
  local_index owned = 0;
  local_index wanted = 0;  ///< the number of ghosts
  local_index slots = 0;
  std::vector<stage> stages{};  ///< the same number on every rank
};

/// Local. Of each owned entry, whether the route sends it.
inline std::vector<bool> sent_by(const route& way) {
  std::vector<bool> is_sent(way.owned);
  for (const stage& s : way.stages) {
    for (const local_index i : s.moves.send.slots) {
      if (i < way.owned) is_sent[i] = true;
    }
  }
  return is_sent;
}

/// What a `Router` returns.
struct erased_steps {
  std::vector<routing_step> steps;
  bool node_aware;  ///< whether there are three, of which only the second leaves a node
};

enum class direction {
  expand,  ///< from the owners to the ghosts
  fold     ///< from the ghosts to the owners, adding
};

}  // namespace sparloom::detail
