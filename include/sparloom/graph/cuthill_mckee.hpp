#pragma once

#pragma push_macro("I")  // <complex.h> defines it, and Boost names template parameters so
#undef I
#include <boost/graph/cuthill_mckee_ordering.hpp>
#pragma pop_macro("I")

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include <sparloom/graph/csr_graph.hpp>
#include <sparloom/graph/detail/gathered_pattern.hpp>

namespace sparloom {
namespace detail {

/// A pseudo-peripheral vertex of each component, by George and Liu's search. Boost's own clears the
/// whole graph for each try, which is quadratic where many rows stand alone.
inline std::deque<local_index> peripheral_vertices(const csr_graph& g) {
  constexpr local_index unseen = -1;
  std::vector<local_index> level(num_vertices(g), unseen);
  std::vector<local_index> reached;  // by level

  // Gives the component of `root` its distances from there, and returns the largest.
  const auto spread_from = [&](local_index root) {
    reached.assign(1, root);
    level[root] = 0;
    for (std::size_t k = 0; k < reached.size(); ++k) {
      const local_index v = reached[k];
      for (auto [w, end] = adjacent_vertices(v, g); w != end; ++w) {
        if (level[*w] != unseen) continue;
        level[*w] = level[v] + 1;
        reached.push_back(*w);
      }
    }
    return level[reached.back()];
  };

  std::deque<local_index> found;
  for (local_index v = 0; v < num_vertices(g); ++v) {
    if (level[v] != unseen) continue;
    local_index& root = found.emplace_back(v);
    for (local_index before = -1, depth = spread_from(root); depth != before;) {
      const auto last_level =
          std::ranges::partition_point(reached, [&](local_index w) { return level[w] < depth; });
      root = *std::ranges::min_element(last_level, reached.end(), {},
                                       [&](local_index w) { return out_degree(w, g); });
      for (const local_index w : reached) level[w] = unseen;
      before = std::exchange(depth, spread_from(root));
    }
  }
  return found;
}

/// Local. Each vertex's place in the reverse Cuthill–McKee order.
inline std::vector<global_index> cuthill_mckee_numbers(const adjacency& pattern) {
  const csr_graph g{pattern.offsets, pattern.neighbours};
  std::vector<local_index> order(pattern.size());
  std::vector<boost::default_color_type> colours(order.size());
  boost::cuthill_mckee_ordering(g, peripheral_vertices(g), order.rbegin(), colours.data(),
                                boost::make_out_degree_map(g));
  std::vector<global_index> numbers(order.size());
  for (local_index k = 0; k < pattern.size(); ++k) numbers[order[k]] = k;
  return numbers;
}

}  // namespace detail

/// The reverse Cuthill–McKee ordering of A + Aᵀ, which draws the entries towards the diagonal and
/// so shrinks the halos of block rows. It is the same at any rank count. Each rank keeps its number
/// of rows.
///
/// Rank 0 gathers the whole pattern: it needs about 16 bytes for each entry and 30 for each row of
/// the matrix, which must have fewer than 2^31 rows.
///
/// Collective. Throws `error` for rows that `matrix` would refuse, or a matrix that is not square
/// or too large. Borrows nothing.
template <Scalar T>
reordering reverse_cuthill_mckee(const any_team& team, const csr_rows<T>& rows) {
  return detail::agree(team, [&] {
    const auto numbers = detail::cuthill_mckee_numbers(detail::gathered_pattern(team, rows));
    return reordering(team, redistribute(team, numbers, ownership::from_counts(team, rows.size())));
  });
}

}  // namespace sparloom
