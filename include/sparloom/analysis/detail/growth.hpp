#pragma once

// How fast the neighbourhoods of a graph grow, and how far its rows reach.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include <sparloom/analysis/detail/sampled_rows.hpp>
#include <sparloom/core/detail/distinct.hpp>

namespace sparloom::detail {

/// Collective. This rank's entries in rows 8 times as long as the mean.
template <Scalar T>
entry_index entries_in_hubs(const setup_matrix<T>& a) {
  const entry_index nnz = state_of(a).nnz();
  const global_index rows = a.rows();
  const entry_index long_row = 8 * nnz / rows;
  const auto in_hubs = [=, at = state_of(a).a.entries.offsets.data()](local_index i,
                                                                      local_index end) {
    entry_index sum = 0;
    for (; i < end; ++i) {
      const entry_index length = at[i + 1] - at[i];
      if (length > long_row && length < rows / 4) sum += length;
    }
    return sum;
  };
  const std::vector<entry_index> sums = of_ranges(a.local_rows(), a.team().threads(), in_hubs);
  return std::reduce(sums.begin(), sums.end());
}

/// Collective. Whether the `entries_in_hubs` of all ranks are over 5%, as in a power-law graph.
template <Scalar T>
bool are_many_in_hubs(const setup_matrix<T>& a, entry_index in_hubs) {
  return in_hubs > state_of(a).nnz() / 20;
}

/// Walks of two steps from sampled rows. A verdict needs the `counts` summed over the ranks.
struct sampled_walks {
  std::array<std::int64_t, 4> counts{};

  /// Whether the graph branches at least threefold and has next to no cycles of length 3 or 4, as a
  /// random graph does. In a mesh, a quarter or more of the walks from a point end where another
  /// does.
  [[nodiscard]] bool show_an_expander() const {
    const auto [steps, walks, compared, repeats] = counts;
    return walks >= 3 * steps && compared > 100 && 50 * repeats < compared;
  }
};

/// Local. Only walks through the rank's own rows are counted.
template <Scalar T>
sampled_walks own_walks(const setup_matrix<T>& a) {
  constexpr std::size_t long_row = 64;
  const local_index owned = a.local_rows();
  distinct_counter ends(owned + a.ghosts().size());
  return {sample_own_rows<4>(a, 1, [&](local_index i) {
    std::int64_t through = 0;
    std::int64_t all = 0;
    ends.start();
    // Of rows with n entries, which start n² walks, one in 1 + n² / 128 is taken.
    const std::size_t n = a.row(i).size();
    const bool taken = n <= long_row && hash(a.global_column(i)) % (1 + n * n / 128) == 0;
    for (const local_index j : a.row(i).columns) {
      if (!taken || j == i || j >= owned || a.row(j).size() > long_row) continue;
      ++through;
      for (const local_index k : a.row(j).columns) {
        if (k == i || k == j) continue;
        ends.add(k);
        ++all;
      }
    }
    return std::array<std::int64_t, 4>{through, all, through > 1 ? all : 0, all - ends.count};
  })};
}

/// Collective. Whether sampled rows have under 9 neighbours for each of the `modes`, and each leads
/// to over 2.5 new rows; in 2D it is 2. Finite volumes are like that in 3D, and elasticity on
/// linear tetrahedra. Plain aggregates of such a graph leave a level with half of its entries.
template <Scalar T>
bool is_sparse_in_3d(const setup_matrix<T>& a, int modes) {
  constexpr std::size_t long_row = 64;
  distinct_counter reached(a.local_rows() + a.ghosts().size());
  auto counts = sample_own_rows<3>(a, 1, [&](local_index i) {
    const auto near = a.row(i).columns;
    if (near.back() >= a.local_rows()) return std::array<std::int64_t, 3>{};
    reached.start();
    for (const local_index j : near.first(std::min(near.size(), long_row))) {
      const auto far = a.row(j).columns;
      for (const local_index k : far.first(std::min(far.size(), long_row))) reached.add(k);
    }
    return std::array<std::int64_t, 3>{1, std::ssize(near) - 1, reached.count - 1};
  });
  sum_each(a.team(), counts);
  const auto [rows, first_ring, both_rings] = counts;
  return first_ring < 9 * rows * modes && 2 * (both_rings - first_ring) > 5 * first_ring;
}

/// Collective. Whether runs of 64 rows reach a new cache line of x for over a quarter of their
/// entries. A bandwidth-reducing order gives under a tenth. Small shares stay in cache anyway.
template <Scalar T>
bool reaches_far(const setup_matrix<T>& a) {
  constexpr local_index run = 64;
  constexpr local_index cached_rows = 16384;
  const local_index n = a.local_rows();
  std::array<std::int64_t, 2> counts{};
  distinct_counter lines((n + a.ghosts().size()) / 16 + 1);
  for (local_index s = 0; s < 64 && n > cached_rows; ++s) {
    lines.start();
    for (local_index i = s * (n / 64); i < s * (n / 64) + run; ++i) {
      for (const local_index j : a.row(i).columns) lines.add(j / 16);
      counts[0] += std::ssize(a.row(i));
    }
    counts[1] += lines.count;
  }
  sum_each(a.team(), counts);
  return 4 * counts[1] > counts[0];
}

/// Collective. Two shares of the entries, in which only ranks with many rows count: of those that
/// span over an eighth of a rank's rows, and of those in ghost columns.
template <Scalar T>
std::array<double, 2> long_links(const setup_matrix<T>& a) {
  const local_index n = a.local_rows();
  auto counts = sample_own_rows<3>(a, 1, [&](local_index i) {
    const auto columns = a.row(i).columns;
    std::array<std::int64_t, 3> found{0, 0, std::ssize(columns)};
    for (const local_index j : columns.first(n > 16384 ? columns.size() : 0))
      found[j < n ? 0 : 1] += j >= n || std::abs(j - i) > n / 8 ? 1 : 0;
    return found;
  });
  sum_each(a.team(), counts);
  const double all = std::max(static_cast<double>(counts[2]), 1.0);
  return {static_cast<double>(counts[0]) / all, static_cast<double>(counts[1]) / all};
}

/// Collective. A breadth-first search on each rank reaches N rows in r steps. In d dimensions its
/// last step adds N d / r of them, and all n rows lie within r (n / N)^(1/d). This is the ranks'
/// mean.
template <Scalar T>
double graph_radius(const setup_matrix<T>& a) {
  constexpr std::size_t enough = 1500;
  const local_index owned = a.local_rows();
  std::vector<bool> seen(owned);
  std::vector<local_index> reached;
  for (local_index i = owned / 2; i < owned && reached.empty(); ++i) {
    if (a.row(i).size() > 2) seen[reached.emplace_back(i)] = true;
  }
  std::size_t before = 0;
  double steps = 0.5;
  for (; before < reached.size() && reached.size() < enough; ++steps) {
    for (const std::size_t end = reached.size(); before < end; ++before) {
      for (const local_index j : a.row(reached[before]).columns) {
        if (j < owned && !seen[j]) seen[reached.emplace_back(j)] = true;
      }
    }
  }
  const auto count = static_cast<double>(reached.size());
  double radius = reached.empty() ? 0 : steps;
  if (before < reached.size()) {
    const double dimensions = std::max(steps * (count - static_cast<double>(before)) / count, 1.0);
    radius *= std::pow(static_cast<double>(a.rows()) / count, 1 / dimensions);
  }
  const double ranks = sum_all(a.team(), reached.empty() ? 0.0 : 1.0);
  return sum_all(a.team(), radius) / std::max(ranks, 1.0);
}

}  // namespace sparloom::detail
