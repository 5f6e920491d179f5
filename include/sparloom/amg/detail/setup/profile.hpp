#pragma once

#include <algorithm>
#include <deque>

#include <sparloom/amg/options.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>

namespace sparloom::detail {

/// Collective. All ranks' meters as one.
inline amg_cost cost_of(const any_team& team, const meter& mine) {
  const double computing = std::max(mine.seconds - mine.communicating, 0.0);
  const reduction_payload all = checked_reduce(
      team, {.greatest = {mine.collectives, to_key(computing), to_key(mine.communicating)},
             .counts = {mine.messages[0], mine.bytes[0], mine.messages[1], mine.bytes[1]}});
  return {all.counts[0],
          all.counts[1],
          all.counts[2],
          all.counts[3],
          all.greatest[0],
          from_key(all.greatest[1]),
          from_key(all.greatest[2])};
}

/// Collective.
inline amg_profile profile_of(const level_meters& meters) {
  const level_meters::state* readings = meters.readings();
  if (readings == nullptr) fail("this AMG has no profile; build it with the option profile");
  amg_profile all{readings->cycles};
  std::deque<level_meters::pair> levels = readings->levels;
  levels.resize(max_all(readings->team, levels.size()));  // a rank outside a sub-team lacks some
  for (const auto& [setup, solve] : levels) {
    all.setup.push_back(cost_of(readings->team, setup));
    all.solve.push_back(cost_of(readings->team, solve));
  }
  return all;
}

}  // namespace sparloom::detail
