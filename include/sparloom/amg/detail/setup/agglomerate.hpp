#pragma once

// Coarse levels move onto fewer ranks, where a rank's share would be all latency. Those ranks
// then form a sub-team, so that the others take no part in the level.

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/level.hpp>
#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>

namespace sparloom::detail {

/// `owners`, with each `run` of ranks handing their rows to the first of them.
inline ownership in_runs(const ownership& owners, int run) {
  std::vector<global_index> starts;
  for (int r = 0; r <= owners.ranks(); ++r) {
    starts.push_back(owners.begin(std::min((r + run - 1) / run * run, owners.ranks())));
  }
  return ownership(std::move(starts));
}

/// The first run of 1, 2, 4, ... ranks that has enough rows on average.
inline int run_by_rows(const ownership& owners) {
  constexpr global_index enough = 256;
  int run = 1;
  while (run < owners.ranks() && owners.size() < enough * ((owners.ranks() + run - 1) / run))
    run *= 2;
  return run;
}

/// Whether `owners` has so few rows that fewer ranks should have them.
inline bool is_spread_thin(const ownership& owners) {
  return in_runs(owners, run_by_rows(owners)) != owners;
}

/// The longest run, up to `run_by_rows`, that leaves no rank with over `most` entries, given the
/// `loads` of the `owners` now.
inline int longest_run(const ownership& owners, std::vector<entry_index> loads, entry_index most) {
  const int longest = run_by_rows(owners);
  int run = 1;
  for (; run < longest; run *= 2) {
    for (int first = 0; first + run < owners.ranks(); first += 2 * run)
      loads[first] += loads[first + run];
    if (std::ranges::max(loads) > most) break;
  }
  return run;
}

/// Local. The same global columns, with other owners.
template <Scalar T>
void give_columns_to(const ownership& owners, local_matrix<T>& a, int threads) {
  const index_map& before = a.cols;
  index_map cols{owners, before.rank};
  index_set others;
  for (local_index j = 0; j < before.size(); ++j) {
    if (!cols.owns(before.global(j))) others.insert(before.global(j));
  }
  cols.adopt(others);
  for (local_index& j : a.entries.columns) j = cols.local(before.global(j), others);
  a.entries.cols = cols.size();
  normalise(a.entries, threads);
  a.cols = std::move(cols);
  drop_unused_ghosts(a);
}

/// Collective. Moves the unknowns of the `coarse` matrix, to which `made` leads, to owners
/// `in_runs`.
template <Scalar T>
void agglomerate(const any_team& team, const ownership& owners, local_prolongation<T>& made,
                 local_matrix<T>& coarse) {
  dense_rows<T>& modes = made.coarse.modes;
  const ownership before = coarse.rows.owners;
  if (modes.cols > 0) modes.values = shifted<T>(team, modes.values, before, owners, modes.cols);
  give_columns_to(owners, made.p, team.threads());
  give_columns_to(owners, coarse, team.threads());

  // The first rank of a run gains empty rows, to which the others send theirs as ghost rows.
  index_map rows{owners, team.rank()};
  if (rows.owned() == 0) {
    rows.ghosts.resize(coarse.rows.owned());
    std::iota(rows.ghosts.begin(), rows.ghosts.end(), coarse.rows.first());
  }
  buffer<entry_index>& offsets = coarse.entries.offsets;
  offsets.resize(rows.size() + entry_index{1}, entry_index{offsets.back()});
  coarse.rows = std::move(rows);
  const route moves = known_route(owners, team.rank(), [&](int r) {
    return std::pair(before.begin(r), owners.count(r) == 0 ? before.end(r) : before.begin(r));
  });
  coarse = row_distributed(team, moves, std::move(coarse));
}

/// Local. The square `a`, whose rows lie in the same places on a team that numbers its ranks
/// otherwise.
template <Scalar T>
local_matrix<T> on_team(const any_team& team, const ownership& owners, local_matrix<T> a) {
  a.rows = {owners, team.rank()};
  a.cols = {owners, team.rank(), std::move(a.cols.ghosts)};
  return a;
}

/// Local, on every `run`-th rank. The square `a`, whose owners are `in_runs`, on their sub-team
/// and with the layout of `like`.
template <Scalar T>
setup_matrix<T> sibling_on_every(int run, const setup_matrix<T>& like, local_matrix<T> a) {
  if (run == 1) return with_same_layout(like, std::move(a));
  const network net = state_of(like).net.of_every(run);
  std::vector<global_index> starts;
  for (int r = 0; r < a.rows.owners.ranks(); r += run) starts.push_back(a.rows.owners.begin(r));
  starts.push_back(a.rows.owners.size());
  const ownership owners(std::move(starts));
  return setup_matrix<T>(std::make_shared<setup_state<T>>(
      setup_state<T>{net, state_of(like).format, on_team(net.team, owners, std::move(a))}));
}

}  // namespace sparloom::detail
