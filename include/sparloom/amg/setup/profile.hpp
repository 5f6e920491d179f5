#pragma once

#include <algorithm>
#include <array>

#include <sparloom/amg/options.hpp>
#include <sparloom/solve/multigrid/level_meters.hpp>

namespace sparloom::detail {

/// Collective. All ranks' meters as one.
inline amg_cost cost_of(const any_team& team, const meter& mine) {
  std::array counts{mine.messages[0], mine.bytes[0], mine.messages[1], mine.bytes[1]};
  std::array seconds{std::max(mine.seconds - mine.communicating, 0.0), mine.communicating};
  sync_errors(team);
  team.reduce(counts, reduction::sum);
  team.reduce(seconds, reduction::max);
  return {counts[0], counts[1], counts[2], counts[3], mine.collectives, seconds[0], seconds[1]};
}

/// Collective.
inline amg_profile profile_of(const level_meters& meters) {
  const level_meters::state* readings = meters.readings();
  if (readings == nullptr) fail("this AMG has no profile; build it with the option profile");
  amg_profile all{readings->cycles};
  for (const auto& [setup, solve] : readings->levels) {
    all.setup.push_back(cost_of(readings->team, setup));
    all.solve.push_back(cost_of(readings->team, solve));
  }
  return all;
}

}  // namespace sparloom::detail
