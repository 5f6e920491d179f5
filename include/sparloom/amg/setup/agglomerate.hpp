#pragma once

// Coarse levels move onto fewer ranks, where a rank's share would be all latency.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/level.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/redistribute.hpp>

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
  constexpr global_index enough = 512;
  int run = 1;
  while (run < owners.ranks() && owners.size() < enough * ((owners.ranks() + run - 1) / run))
    run *= 2;
  return run;
}

/// Whether `owners` has so few rows that fewer ranks should have them.
inline bool is_spread_thin(const ownership& owners) {
  return in_runs(owners, run_by_rows(owners)) != owners;
}

/// Collective. Owners for the rows of `a` in the longest runs, up to `run_by_rows`, that leave no
/// rank with over `most` entries.
template <Scalar T>
ownership agglomerated(const any_team& team, const local_matrix<T>& a, entry_index most) {
  std::vector<entry_index> loads = gather_each(team, a.entries.offsets.back());
  const int longest = run_by_rows(a.rows.owners);
  int run = 1;
  for (; run < longest; run *= 2) {
    for (int first = 0; first + run < team.size(); first += 2 * run)
      loads[first] += loads[first + run];
    if (std::ranges::max(loads) > most) break;
  }
  return in_runs(a.rows.owners, run);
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
  if (modes.cols > 0) {
    std::vector<std::int64_t> cuts = cuts_of(team, coarse.rows.owners, owners);
    for (std::int64_t& cut : cuts) cut *= modes.cols;
    modes.values = shifted<T>(team, modes.values, cuts);
  }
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
  const route moves = halo_route(network(team), owners, coarse.rows.ghosts);
  coarse = row_distributed(team, moves, std::move(coarse));
}

}  // namespace sparloom::detail
