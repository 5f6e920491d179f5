#pragma once

// Coarse levels move onto fewer ranks, where a rank's share would be all latency.

#include <algorithm>
#include <utility>
#include <vector>

#include <sparloom/amg/level.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/redistribute.hpp>

namespace sparloom::detail {

/// `owners`, with runs of 2, 4, ... ranks handing their entries to the first of them until a rank
/// that has any has enough on average.
inline ownership agglomerated(const ownership& owners) {
  constexpr global_index enough = 512;
  int run = 1;
  while (run < owners.ranks() && owners.size() < enough * ((owners.ranks() + run - 1) / run))
    run *= 2;
  std::vector<global_index> starts;
  for (int r = 0; r <= owners.ranks(); ++r) {
    starts.push_back(owners.begin(std::min((r + run - 1) / run * run, owners.ranks())));
  }
  return ownership(std::move(starts));
}

/// Collective. Gives the coarse unknowns their agglomerated owners. Only P's numbering changes:
/// the Galerkin product then sends each coarse row where it belongs.
template <Scalar T>
void agglomerate(const any_team& team, local_prolongation<T>& made) {
  index_map cols{agglomerated(made.p.cols.owners), team.rank()};
  if (cols.owners == made.p.cols.owners) return;
  const index_map& before = made.p.cols;
  index_set others;
  for (local_index j = 0; j < before.size(); ++j) {
    if (!cols.owns(before.global(j))) others.insert(before.global(j));
  }
  cols.adopt(others);
  for (local_index& j : made.p.entries.columns) j = cols.local(before.global(j), others);
  made.p.entries.cols = cols.size();
  normalise(made.p.entries, team.threads());
  dense_rows<T>& modes = made.coarse.modes;
  if (modes.cols > 0) modes.values = redistribute(team, modes.values, cols.owners, modes.cols);
  made.p.cols = std::move(cols);
  drop_unused_ghosts(made.p);
}

}  // namespace sparloom::detail
