#pragma once

// Systems of equations: `block_size` consecutive unknowns form a node, and nodes are aggregated
// whole. A node belongs to the owner of its first unknown, so ranks need not split between nodes.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/aggregation/aggregates.hpp>
#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>

namespace sparloom::detail {

/// Local. The nodes of this rank's `rows`. The first may be another rank's.
inline index_map nodes_of(const index_map& rows, int block_size) {
  std::vector<global_index> starts;
  for (int r = 0; r <= rows.owners.ranks(); ++r) {
    starts.push_back((rows.owners.begin(r) + block_size - 1) / block_size);
  }
  index_map nodes{ownership(std::move(starts)), rows.rank};
  if (rows.owned() > 0 && rows.first() % block_size != 0)
    nodes.ghosts = {rows.first() / block_size};
  return nodes;
}

/// Local. The route of the ghosts of `nodes_of`, for these owners of the `rows`.
inline route node_route(const ownership& rows, const index_map& nodes, int block_size) {
  return known_route(nodes.owners, nodes.rank, [&](int r) {
    const global_index node = rows.begin(r) / block_size;
    const bool split = rows.count(r) > 0 && rows.begin(r) % block_size != 0;
    return std::pair(node, split ? node + 1 : node);
  });
}

/// Local. The number in `nodes` of the node of owned row `i`.
inline local_index node_of_row(const index_map& nodes, const index_map& rows, local_index i,
                               int block_size) {
  const global_index node = (rows.first() + i) / block_size;
  return nodes.owns(node) ? static_cast<local_index>(node - nodes.first()) : nodes.owned();
}

/// Collective. One entry per pair of nodes: the Frobenius norm of their block of the matrix scaled
/// to a unit diagonal, negated off the diagonal.
template <Scalar T>
local_matrix<T> amalgamated(const level<T>& fine) {
  const int size = fine.unknowns.block_size;
  const local_matrix<T>& a = fine.a;
  const index_map rows = nodes_of(a.rows, size);
  index_map cols{rows.owners, rows.rank};
  index_set ghosts;
  for (local_index j = 0; j < a.cols.size(); ++j) {
    if (!cols.owns(a.cols.global(j) / size)) ghosts.insert(a.cols.global(j) / size);
  }
  cols.adopt(ghosts);
  buffer<local_index> node(a.cols.size());
  buffer<real_t<T>> scale(a.cols.size());
  for (local_index j = 0; j < a.cols.size(); ++j)
    node[j] = cols.local(a.cols.global(j) / size, ghosts);
  for (local_index i = 0; i < fine.size(); ++i) {
    const real_t<T> diagonal = std::abs(fine.norms.diagonal[i]);
    scale[i] = diagonal == 0 ? 0 : 1 / std::sqrt(diagonal);
  }
  fetch_ghosts<real_t<T>>(fine.team(), fine.halo, scale);

  const auto members = [&](local_index n) {
    const global_index first = rows.global(n) * size - a.rows.first();
    return row_range{static_cast<local_index>(std::max<global_index>(first, 0)),
                     static_cast<local_index>(std::min<global_index>(first + size, fine.size()))};
  };
  buffer<entry_index> work{0};
  for (local_index n = 0; n < rows.size(); ++n) {
    work.push_back(work.back() + a.entries.offsets[members(n).end] -
                   a.entries.offsets[members(n).begin]);
  }
  const auto squares = [&](local_index n, sparse_accumulator<T>& row) {
    for (auto [i, end] = members(n); i < end; ++i) {
      a.entries.for_row(i, [&, left = scale[i]](local_index j, T value) {
        row.add(node[j], std::norm(left * value * scale[j]));
      });
    }
  };
  local_matrix<T> norms = row_distributed<T>(
      fine.team(), node_route(a.rows.owners, rows, size),
      {rows, cols,
       build_rows<T>(work, cols.size(), fine.team().threads(), column_order::sorted, squares)});
  local_csr<T>& out = norms.entries;
  parallel_for(out.rows(), fine.team().threads(), [&](local_index n) {
    for (entry_index k = out.offsets[n]; k < out.offsets[n + 1]; ++k) {
      out.values[k] = std::sqrt(std::real(out.values[k])) * (out.columns[k] == n ? 1 : -1);
    }
  });
  return norms;
}

/// Collective. Aggregates of whole nodes, given for each owned row. The `norms` are `amalgamated`.
template <Scalar T>
aggregates aggregate_nodes(const level<T>& fine, const local_matrix<T>& norms, double threshold,
                           root_order order) {
  const any_team& team = fine.team();
  const int size = fine.unknowns.block_size;
  const route halo = halo_route(network(team), norms.cols.owners, norms.cols.ghosts);
  const strength<T> links(team, norms, halo, diagonal_and_l1_norms_of(norms, team.threads()),
                          threshold);
  aggregates by_node = aggregator<T>(team, norms, halo, links, order).run();

  const index_map& rows = fine.a.rows;
  const index_map nodes = nodes_of(rows, size);
  by_node.of.resize(nodes.size());
  fetch_ghosts<global_index>(team, node_route(rows.owners, nodes, size), by_node.of);
  buffer<global_index> by_row(fine.size());
  for (local_index i = 0; i < fine.size(); ++i)
    by_row[i] = by_node.of[node_of_row(nodes, rows, i, size)];
  for (local_index& root : by_node.roots)
    root = static_cast<local_index>(nodes.global(root) * size - rows.first());
  return {std::move(by_node.owners), std::move(by_row), std::move(by_node.roots)};
}

}  // namespace sparloom::detail
