#pragma once

// Graphs whose neighbourhoods grow too fast for any interpolation that reaches past its neighbours.

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include <sparloom/amg/defaults/row_statistics.hpp>
#include <sparloom/core/distinct.hpp>

namespace sparloom::detail {

/// Collective. Whether over 5% of the entries lie in rows 8 times as long as the mean, as in a
/// power-law graph.
template <Scalar T>
bool has_hubs(const setup_matrix<T>& a) {
  const entry_index nnz = sum_all(a.team(), a.local_nnz());
  const global_index rows = a.rows();
  const entry_index long_row = 8 * nnz / rows;
  entry_index in_hubs = 0;
  for (local_index i = 0, n = a.local_rows(); i < n; ++i) {
    const auto length = static_cast<entry_index>(a.row(i).size());
    in_hubs += length > long_row && length < rows / 4 ? length : 0;
  }
  return sum_all(a.team(), in_hubs) > nnz / 20;
}

/// Collective. Whether the graph branches at least threefold and has next to no cycles of length 3
/// or 4, as a random graph does. In a mesh, a quarter or more of the walks of two steps from a
/// point end where another does. Only walks through the rank's own rows are counted.
template <Scalar T>
bool is_expander(const setup_matrix<T>& a) {
  constexpr std::size_t long_row = 64;
  const local_index owned = a.local_rows();
  std::vector<local_index> ends;
  const auto [steps, walks, compared, repeats] = sample_rows<4>(a, 1, [&](local_index i) {
    std::int64_t through = 0;
    ends.clear();
    for (const local_index j : a.row(i).columns) {
      if (j == i || j >= owned || a.row(j).size() > long_row || a.row(i).size() > long_row)
        continue;
      ++through;
      for (const local_index k : a.row(j).columns) {
        if (k != i && k != j) ends.push_back(k);
      }
    }
    const auto all = std::ssize(ends);
    keep_distinct(ends);
    return std::array<std::int64_t, 4>{through, all, through > 1 ? all : 0, all - std::ssize(ends)};
  });
  return walks >= 3 * steps && compared > 100 && 50 * repeats < compared;
}

}  // namespace sparloom::detail
