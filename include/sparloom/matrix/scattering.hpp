#pragma once

// Whether a numbering scatters neighbouring rows over the ranks, where a partition would not.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sparloom/core/detail/index_set.hpp>
#include <sparloom/matrix/detail/assembly/localise.hpp>
#include <sparloom/matrix/detail/setup/state.hpp>
#include <sparloom/matrix/setup_matrix.hpp>

namespace sparloom {

/// The halo of a mean rank, if each holds whole rows.
struct scattering {
  double rows = 0;
  double ghosts = 0;          ///< entries of x that it needs from other ranks
  double neighbours = 0;      ///< the ranks that own those
  double compact_ghosts = 0;  ///< that a compact part with as many rows would need, estimated

  /// These figures in a sentence. Local.
  [[nodiscard]] std::string describe() const {
    const auto others = std::llround(neighbours);
    return detail::text("The numbering is scattered: a rank with ", std::llround(rows),
                        " rows needs ", std::llround(ghosts), " entries of x from ", others,
                        others == 1 ? " other rank" : " other ranks",
                        ", where a compact part would need about ", std::llround(compact_ghosts),
                        ".");
  }
};

namespace detail {

/// Local. How many ranks own the sorted `ghosts`.
inline std::int64_t count_owners(const ownership& owners, std::span<const global_index> ghosts) {
  std::int64_t count = 0;
  for (auto next = ghosts.begin(); next != ghosts.end(); ++count) {
    next = std::lower_bound(next, ghosts.end(), owners.end(owners.owner(*next)));
  }
  return count;
}

/// Collective. The first row of at least the mean length, from the middle of the numbering on.
template <Scalar T>
global_index typical_row(const any_team& team, const local_matrix<T>& a) {
  const global_index n = a.rows.owners.size();
  const auto& offsets = a.entries.offsets;
  const entry_index mean = sum_all(team, offsets.back()) / n;
  global_index past_middle = n;
  for (local_index i = 0; i < a.rows.owned(); ++i) {
    if (offsets[i + 1] - offsets[i] >= mean)
      past_middle = std::min(past_middle, (a.rows.global(i) + n - n / 2) % n);
  }
  return (min_all(team, past_middle) + n / 2) % n;
}

/// Collective. The ghosts of a compact part of `size` rows; nothing if the search for one dies out.
///
/// A breadth-first search from `seed` grows a ball of up to 4096 rows, whose next layer is its
/// ghosts. Their number goes on as (rows)ᵉ, with e measured since the ball was half as large or
/// less: it is 1 − 1/d in d dimensions, and 1 in a random graph. It passes over dense rows.
template <Scalar T>
std::optional<double> compact_ghosts(const any_team& team, const local_matrix<T>& a,
                                     global_index seed, global_index size) {
  constexpr global_index largest_ball = 4096;
  constexpr std::size_t most_steps = 64;
  struct ball {
    double rows;
    double ghosts;
  };
  std::vector<ball> balls;
  index_set reached;
  reached.insert(seed);
  const global_index limit = std::min(size, largest_ball);
  for (global_index done = 0; done < limit && balls.size() < most_steps;) {
    index_set found;
    for (const auto end = std::min<global_index>(limit, std::ssize(reached.members())); done < end;
         ++done) {
      if (!a.rows.owns(reached.members()[done])) continue;
      const auto i = static_cast<local_index>(reached.members()[done] - a.rows.first());
      if (a.entries.offsets[i + 1] - a.entries.offsets[i] > largest_ball) continue;
      a.entries.for_row(i, [&](local_index j, T /*value*/) { found.insert(a.cols.global(j)); });
    }
    std::vector<global_index> layer = gather_all<global_index>(team, found.members());
    std::ranges::sort(layer);
    reached.insert(layer);
    const global_index ghosts = std::ssize(reached.members()) - done;
    if (ghosts == 0) return {};
    balls.push_back({static_cast<double>(done), static_cast<double>(ghosts)});
  }
  const ball last = balls.back();
  const auto earlier = std::find_if(balls.rbegin(), balls.rend(),
                                    [&](const ball& b) { return 2 * b.rows <= last.rows; });
  if (earlier == balls.rend()) return last.ghosts;
  const double e = std::log(last.ghosts / earlier->ghosts) / std::log(last.rows / earlier->rows);
  return last.ghosts * std::pow(static_cast<double>(size) / last.rows, std::clamp(e, 0.0, 1.0));
}

/// Collective. The verdict, given the sums of all ranks' `ghosts` and `neighbours`.
template <Scalar T>
std::optional<scattering> judge_halos(const any_team& team, const local_matrix<T>& a,
                                      const ownership& owners, std::int64_t ghosts,
                                      std::int64_t neighbours) {
  constexpr std::int64_t worth_saving = 1000;
  constexpr double beyond_stencils = 32;
  constexpr double gain = 3;
  const global_index n = owners.size();
  if (ghosts < worth_saving || 2 * ghosts < n) return {};
  double ranks = 0;
  for (int r = 0; r < owners.ranks(); ++r) ranks += owners.count(r) > 0 ? 1 : 0;
  scattering found{static_cast<double>(n) / ranks, static_cast<double>(ghosts) / ranks,
                   static_cast<double>(neighbours) / ranks};
  if (found.neighbours < std::min((ranks - 1) / 2, beyond_stencils)) return {};
  const auto compact = compact_ghosts(team, a, typical_row(team, a), std::llround(found.rows));
  if (!compact || gain * *compact > found.ghosts) return {};
  found.compact_ghosts = *compact;
  return found;
}

}  // namespace detail

/// The figures of a square matrix that repartitioning would help, and nothing for any other. The
/// mean rank must need half as many ghosts as it has rows, from half of the other ranks or from 32,
/// and three times as many as a compact part would; and all ranks together at least 1000. A well
/// numbered matrix costs one sum.
///
/// Collective. Throws `error` if memory runs out. Borrows nothing.
template <Scalar T>
std::optional<scattering> find_scattering(const setup_matrix<T>& a) {
  const any_team& team = a.team();
  const ownership& owners = a.row_owners();
  if (team.size() == 1 || owners != a.column_owners()) return {};
  return detail::agree(team, [&] {
    std::array<std::int64_t, 2> sums{std::ssize(a.ghosts()),
                                     detail::count_owners(owners, a.ghosts())};
    detail::sum_each(team, sums);
    return detail::judge_halos(team, state_of(a).a, owners, sums[0], sums[1]);
  });
}

/// What `find_scattering` would give on ranks with these `owners`, for a matrix that one process
/// holds whole. It serves `forecast`.
///
/// Not collective. Throws `error` for rows that `matrix` would refuse, or an ownership of another
/// number of rows. Borrows nothing.
template <Scalar T>
std::optional<scattering> find_scattering_for(const ownership& owners, const self& alone,
                                              const csr_rows<T>& whole) {
  const detail::local_matrix<T> a = detail::block_of_rows(alone, whole.view());
  if (owners.size() != whole.size())
    detail::fail("the ownership is of ", owners.size(), " rows, not of ", whole.size());
  if (whole.size() != whole.cols) return {};
  std::int64_t ghosts = 0;
  std::int64_t neighbours = 0;
  for (int r = 0; r < owners.ranks(); ++r) {
    detail::index_set needed;
    for (entry_index k = whole.offsets[owners.begin(r)]; k < whole.offsets[owners.end(r)]; ++k) {
      const global_index j = whole.columns[k];
      if (j < owners.begin(r) || j >= owners.end(r)) needed.insert(j);
    }
    needed.number_from(0);
    ghosts += std::ssize(needed.members());
    neighbours += detail::count_owners(owners, needed.members());
  }
  return detail::judge_halos(alone, a, owners, ghosts, neighbours);
}

}  // namespace sparloom
