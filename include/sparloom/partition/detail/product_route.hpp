#pragma once

// The route of a matrix's product, which runs often enough to be worth choosing.

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/comm/detail/trial.hpp>
#include <sparloom/comm/traffic.hpp>
#include <sparloom/partition/detail/halo.hpp>

namespace sparloom::detail {

struct product_routes {
  route expand;                      ///< of the columns
  route fold;                        ///< of the rows
  std::optional<entry_index> nnz{};  ///< of the whole matrix, if that is known

  [[nodiscard]] product_routes transposed() const { return {fold, expand, nnz}; }
};

/// Collective. Whether fewer messages or words cross between nodes along `other` than `usual`.
inline bool crosses_less(const any_team& team, const route& other, const route& usual) {
  const traffic a = traffic_of_rank(team.nodes(), team.rank(), other, direction::expand);
  const traffic b = traffic_of_rank(team.nodes(), team.rank(), usual, direction::expand);
  std::array more{a.internode_messages - b.internode_messages,
                  a.internode_words - b.internode_words};
  sum_each(team, more);
  return std::ranges::min(more) < 0;
}

/// Collective. Whether `other` runs faster than `usual`. They are timed in turn, for up to six
/// rounds. The speed-up that ends the trial falls from 3 in the first round to 1 in the last.
template <class V>
bool wins_trial(const network& net, const route& other, const route& usual, direction towards) {
  constexpr int calls = 4;
  trial<V> candidate(net, other, towards);
  trial<V> baseline(net, usual, towards);
  double candidate_best = std::numeric_limits<double>::infinity();
  double baseline_best = candidate_best;
  for (const double speedup : {3.0, 1.7, 1.4, 1.2, 1.1, 1.0}) {
    baseline_best = std::min(baseline_best, baseline.seconds(calls));
    candidate_best = std::min(candidate_best, candidate.seconds(calls));
    if (candidate_best * speedup < baseline_best) return true;
    if (baseline_best * speedup <= candidate_best) break;
  }
  return false;
}

/// Collective. `direct`, which is the `halo_route` of the other arguments, or the route of the
/// alternative router if that is faster for words of type V: by the model if there is one, else by
/// trial. All ranks choose alike.
template <class V>
route faster_route(route direct, network net, const ownership& owners,
                   std::span<const global_index> ghosts, const std::optional<grid_lines>& lines,
                   direction towards) {
  const any_team& team = net.team;
  if (!net.routes.alternative || direct.stages.empty()) return direct;
  const int nodes = std::ranges::max(team.nodes()) + 1;
  if (nodes == 1 || nodes == team.size()) return direct;  // then no messages can be joined
  net.routes.usual = net.routes.alternative;
  route other = halo_route(net, owners, ghosts, lines);
  const bool wins = net.routes.favours ? net.routes.favours(team, other, direct, towards, sizeof(V))
                                       : crosses_less(team, other, direct) &&
                                             wins_trial<V>(net, other, direct, towards);
  return wins ? std::move(other) : std::move(direct);
}

/// Collective.
template <class V>
route product_route(const network& net, const ownership& owners,
                    std::span<const global_index> ghosts, const std::optional<grid_lines>& lines,
                    direction towards) {
  if (net.routes.alternative && std::ranges::max(net.team.nodes()) > 0)
    require_same(net.team, static_cast<bool>(net.routes.favours),
                 "whether the transport has a model");
  return faster_route<V>(halo_route(net, owners, ghosts, lines), net, owners, ghosts, lines,
                         towards);
}

}  // namespace sparloom::detail
