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

/// George and Liu's search for a vertex at the far end of its component. Boost's own clears the
/// whole graph for each try, which is quadratic where many rows stand alone.
class peripheral_search {
 public:
  explicit peripheral_search(const csr_graph& g) : g_(g), level_(num_vertices(g), unseen) {}

  /// One vertex for each component.
  std::deque<local_index> starts() && {
    std::deque<local_index> found;
    for (local_index v = 0; v < num_vertices(g_); ++v) {
      if (level_[v] == unseen) found.push_back(far_from(v));
    }
    return found;
  }

 private:
  static constexpr local_index unseen = -1;

  local_index far_from(local_index v) {
    for (local_index depth = spread_from(v);;) {
      const auto last_level =
          std::ranges::partition_point(reached_, [&](local_index w) { return level_[w] < depth; });
      v = *std::ranges::min_element(last_level, reached_.end(), {},
                                    [&](local_index w) { return out_degree(w, g_); });
      for (const local_index w : reached_) level_[w] = unseen;
      const local_index before = std::exchange(depth, spread_from(v));
      if (depth == before) return v;
    }
  }

  /// Gives the component of `root` its distances from there, and returns the largest.
  local_index spread_from(local_index root) {
    reached_.assign(1, root);
    level_[root] = 0;
    for (std::size_t k = 0; k < reached_.size(); ++k) {
      const local_index v = reached_[k];
      for (auto [w, end] = adjacent_vertices(v, g_); w != end; ++w) {
        if (level_[*w] != unseen) continue;
        level_[*w] = level_[v] + 1;
        reached_.push_back(*w);
      }
    }
    return level_[reached_.back()];
  }

  csr_graph g_;
  std::vector<local_index> level_;
  std::vector<local_index> reached_;  // by level
};

/// Local. Each vertex's place in the reverse Cuthill–McKee order.
inline std::vector<global_index> cuthill_mckee_numbers(const adjacency& pattern) {
  const csr_graph g{pattern.offsets, pattern.neighbours};
  std::vector<local_index> order(pattern.size());
  std::vector<boost::default_color_type> colours(order.size());
  boost::cuthill_mckee_ordering(g, peripheral_search(g).starts(), order.rbegin(), colours.data(),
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
