#pragma once

// What the unknowns of the finest level are: their nodes, and the vectors that A nearly
// annihilates.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/aggregation/nodes.hpp>
#include <sparloom/amg/options.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>

namespace sparloom::detail {

/// Local. `cols` is the most that any rank states; one without rows need not.
inline void check_table(const any_team& team, const dense_rows<double>& given, int cols,
                        std::string_view what) {
  if (!given.values.empty() &&
      (given.cols != cols || cols < 1 || given.values.size() % cols != 0)) {
    fail(what, " on rank ", team.rank(), " are ", given.values.size(), " values in ", given.cols,
         " columns, which is not whole rows of ", std::max(cols, 1));
  }
  const auto bad = std::ranges::find_if_not(given.values, is_finite<double>);
  if (bad != given.values.end()) {
    fail(what, " on rank ", team.rank(), " have the value ", *bad, " in local row ",
         (bad - given.values.begin()) / cols);
  }
}

/// What the options say about the unknowns, on any rank.
struct given_hints {
  int dimensions = 0;  ///< of the coordinates
  int modes = 0;       ///< near-nullspace vectors
  bool components = false;
  bool nodes = false;
};

/// Collective.
inline given_hints checked_hints(const any_team& team, const amg_options& o) {
  std::array<std::int64_t, 4> most{o.coordinates.cols, o.near_nullspace.cols,
                                   std::ssize(o.components), std::ssize(o.nodes)};
  max_each(team, most);
  const given_hints hints{static_cast<int>(most[0]), static_cast<int>(most[1]), most[2] > 0,
                          most[3] > 0};
  check_table(team, o.coordinates, hints.dimensions, "the coordinates");
  check_table(team, o.near_nullspace, hints.modes, "the near-nullspace vectors");
  return hints;
}

/// Collective. Translations of each unknown of a node, and the rotations of the first `dimensions`,
/// about the centroid. In three dimensions, a node's unknowns 3 to 5, if any, are its angles.
template <Scalar T>
near_nullspace<T> rigid_body_modes(const setup_matrix<T>& a, const dense_rows<double>& given,
                                   int dimensions) {
  const any_team& team = a.team();
  const global_index rows = a.rows();
  if (dimensions != 2 && dimensions != 3) fail("coordinates need 2 or 3 columns, not ", dimensions);
  reduction_payload moments;
  for (std::size_t k = 0; k < given.values.size(); ++k)
    moments.sums[k % dimensions] += given.values[k];
  const ownership givers = owners_by_count(team, std::ssize(given.values) / dimensions, &moments);
  const global_index count = givers.size();
  if (count == 0 || rows % count != 0 || rows / count < dimensions) {
    fail("there are coordinates for ", count, " nodes, but ", rows,
         " rows do not give each of them ", dimensions, " or more unknowns");
  }
  const int size = narrow<int>(rows / count, "the number of unknowns of a node");
  const index_map nodes = nodes_of(state_of(a).a.rows, size);
  std::vector<double> at = shifted<double>(team, given.values, givers, nodes.owners, dimensions);
  at.resize(std::size_t{1} * nodes.size() * dimensions);
  fetch_ghosts<double>(team, node_route(a.row_owners(), nodes, size), at, dimensions);

  const bool has_angles = dimensions == 3 && size == 6;
  const int translations = has_angles ? 3 : size;
  const int k = translations + (dimensions == 3 ? 3 : 1);
  dense_rows<T> modes{k, std::vector<T>(std::size_t{1} * a.local_rows() * k)};
  for (local_index i = 0; i < a.local_rows(); ++i) {
    T* row = &modes.values[std::size_t{1} * i * k];
    const auto c = static_cast<int>(state_of(a).a.rows.global(i) % size);
    row[c] = 1;
    if (c >= dimensions) continue;
    const auto position = [&](int d) {
      const std::size_t node = node_of_row(nodes, state_of(a).a.rows, i, size);
      return static_cast<real_t<T>>(at[node * dimensions + d] -
                                    moments.sums[d] / static_cast<double>(count));
    };
    if (dimensions == 2) {
      row[translations] = c == 0 ? -position(1) : position(0);
    } else {  // component c of (axis × position), for the other two axes
      row[translations + (c + 1) % 3] = position((c + 2) % 3);
      row[translations + (c + 2) % 3] = -position((c + 1) % 3);
    }
  }
  return {size, std::move(modes)};
}

/// Collective. From the options, or else from the pattern.
template <Scalar T>
near_nullspace<T> near_nullspace_of(const setup_matrix<T>& a, const amg_options& options,
                                    const given_hints& hints) {
  const any_team& team = a.team();
  const int given = hints.modes;
  if (hints.dimensions > 0) {
    if (given > 0) fail("give coordinates or near-nullspace vectors, not both");
    near_nullspace<T> found = rigid_body_modes(a, options.coordinates, hints.dimensions);
    if (options.block_size.value_or(found.block_size) != found.block_size) {
      fail("block_size is ", *options.block_size, ", but the coordinates give ", found.block_size);
    }
    return found;
  }

  // Nodal aggregation does not follow a flow.
  const auto detected = [&] {
    return given > 0 || !matrix_analysis(a).convective() ? matrix_analysis(a).block_size() : 1;
  };
  const int size = options.block_size ? *options.block_size : detected();
  if (size < 1 || a.rows() % size != 0) {
    fail("block_size is ", size, ", which does not divide the ", a.rows(), " rows");
  }
  if (given > 0) {
    const auto& values = options.near_nullspace.values;
    if (std::ssize(values) != entry_index{given} * a.local_rows()) {
      fail("the near-nullspace vectors have ", values.size() / given, " rows on rank ", team.rank(),
           ", which owns ", a.local_rows());
    }
    return {size, {given, std::vector<T>(values.begin(), values.end())}};
  }
  if (size == 1) return {};
  dense_rows<T> constants{size, std::vector<T>(std::size_t{1} * a.local_rows() * size)};
  for (local_index i = 0; i < a.local_rows(); ++i) {
    constants.values[std::size_t{1} * i * size + state_of(a).a.rows.global(i) % size] = 1;
  }
  return {size, std::move(constants)};
}

/// Collective. The first of the modes m for which |A m| > 0.02 |A| |m| in most sampled rows, or −1.
template <Scalar T>
int first_rough_mode(const setup_matrix<T>& a, const dense_rows<T>& modes) {
  if (modes.cols == 0) return -1;
  const std::vector<T> all = with_ghosts_of<T>(a, modes.values, modes.cols);
  std::vector<std::int64_t> rough(modes.cols);
  for (int c = 0; c < modes.cols; ++c) {
    rough[c] = sample_own_rows<1>(a, 1, [&](local_index i) {
      const auto [columns, values] = a.row(i);
      T sum{};
      double size = 0;
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const T term = values[k] * all[std::size_t{1} * columns[k] * modes.cols + c];
        sum += term;
        size += std::abs(term);
      }
      return std::array{size > 0 ? for_or_against(std::abs(sum) > 0.02 * size) : 0};
    })[0];
  }
  sum_each(a.team(), rough);
  const auto first = std::ranges::find_if(rough, [](std::int64_t rows) { return rows > 0; });
  return first == rough.end() ? -1 : static_cast<int>(first - rough.begin());
}

}  // namespace sparloom::detail
