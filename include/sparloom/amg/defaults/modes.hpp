#pragma once

// What the unknowns of the finest level are: their nodes, and the vectors that A nearly
// annihilates.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include <sparloom/amg/aggregation/nodes.hpp>
#include <sparloom/amg/defaults/row_statistics.hpp>
#include <sparloom/amg/options.hpp>
#include <sparloom/matrix/redistribute.hpp>

namespace sparloom::detail {

/// Collective. The number of columns of `given`, which a rank without rows need not state.
inline int checked_columns(const any_team& team, const dense_rows<double>& given,
                           std::string_view what) {
  const auto cols = static_cast<int>(max_all(team, given.cols));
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
  return cols;
}

/// Collective. Translations of each unknown of a node, and the rotations of the first `dimensions`,
/// about the centroid. In three dimensions, a node's unknowns 3 to 5, if any, are its angles.
template <Scalar T>
unknowns<T> rigid_body_modes(const level<T>& fine, const dense_rows<double>& given,
                             int dimensions) {
  const any_team& team = fine.team();
  const global_index rows = fine.a.rows.owners.size();
  const global_index count = sum_all(team, std::ssize(given.values) / dimensions);
  if (dimensions != 2 && dimensions != 3) fail("coordinates need 2 or 3 columns, not ", dimensions);
  if (count == 0 || rows % count != 0 || rows / count < dimensions) {
    fail("there are coordinates for ", count, " nodes, but ", rows,
         " rows do not give each of them ", dimensions, " or more unknowns");
  }
  const int size = narrow<int>(rows / count, "the number of unknowns of a node");
  const index_map nodes = nodes_of(fine.a.rows, size);
  std::vector<double> at = redistribute(team, given.values, nodes.owners, dimensions);
  std::array<double, 3> centre{};
  for (std::size_t k = 0; k < at.size(); ++k)
    centre[k % dimensions] += at[k] / static_cast<double>(count);
  sync_errors(team);
  team.reduce(centre, reduction::sum);
  at.resize(std::size_t{1} * nodes.size() * dimensions);
  fetch_ghosts<double>(team, halo_route(fine.net, nodes.owners, nodes.ghosts), at, dimensions);

  const bool has_angles = dimensions == 3 && size == 6;
  const int translations = has_angles ? 3 : size;
  const int k = translations + (dimensions == 3 ? 3 : 1);
  dense_rows<T> modes{k, std::vector<T>(std::size_t{1} * fine.size() * k)};
  for (local_index i = 0; i < fine.size(); ++i) {
    T* row = &modes.values[std::size_t{1} * i * k];
    const auto c = static_cast<int>(fine.a.rows.global(i) % size);
    row[c] = 1;
    if (c >= dimensions) continue;
    const auto position = [&](int d) {
      const std::size_t node = node_of_row(nodes, fine.a.rows, i, size);
      return static_cast<real_t<T>>(at[node * dimensions + d] - centre[d]);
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
unknowns<T> unknowns_of(const level<T>& fine, const amg_options& options) {
  const any_team& team = fine.team();
  const int given = checked_columns(team, options.near_nullspace, "the near-nullspace vectors");
  if (const int dimensions = checked_columns(team, options.coordinates, "the coordinates")) {
    if (given > 0) fail("give coordinates or near-nullspace vectors, not both");
    unknowns<T> shape = rigid_body_modes(fine, options.coordinates, dimensions);
    if (options.block_size.value_or(shape.block_size) != shape.block_size) {
      fail("block_size is ", *options.block_size, ", but the coordinates give ", shape.block_size);
    }
    return shape;
  }

  const int size = options.block_size ? *options.block_size : detected_block_size(fine);
  if (size < 1 || fine.a.rows.owners.size() % size != 0) {
    fail("block_size is ", size, ", which does not divide the ", fine.a.rows.owners.size(),
         " rows");
  }
  if (given > 0) {
    const auto& values = options.near_nullspace.values;
    if (std::ssize(values) != entry_index{given} * fine.size()) {
      fail("the near-nullspace vectors have ", values.size() / given, " rows on rank ", team.rank(),
           ", which owns ", fine.size());
    }
    return {size, {given, std::vector<T>(values.begin(), values.end())}};
  }
  if (size == 1) return {};
  dense_rows<T> constants{size, std::vector<T>(std::size_t{1} * fine.size() * size)};
  for (local_index i = 0; i < fine.size(); ++i) {
    constants.values[std::size_t{1} * i * size + fine.a.rows.global(i) % size] = 1;
  }
  return {size, std::move(constants)};
}

}  // namespace sparloom::detail
