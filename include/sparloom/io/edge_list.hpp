#pragma once

// Graphs in files: edge lists as SNAP publishes them, and Matrix Market files.

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <numeric>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/core/detail/index_set.hpp>
#include <sparloom/io/detail/edge_list/records.hpp>
#include <sparloom/io/detail/matrix_market_read.hpp>

namespace sparloom {

/// The same on every rank.
struct graph_options {
  /// Whether the third field of an edge list is a weight. If not, every edge weighs 1.
  bool weighted = false;
  /// Whether each edge also stands for the opposite one.
  bool undirected = false;
  /// Whether only the ids that occur in an edge are nodes. If not, unused ids are isolated nodes.
  bool used_ids_only = false;
};

struct graph_rows {
  csr_rows<double> links;         ///< entry (i, j) sums the edges from node i to node j
  std::vector<global_index> ids;  ///< what the file calls this rank's nodes, in ascending order
};

namespace detail::edges {

/// Collective. The splitters of a sample sort: they cut all ranks' sorted `ids` into one range for
/// each rank.
inline std::vector<global_index> splitters(const any_team& team,
                                           const std::vector<global_index>& ids) {
  const std::int64_t samples = ids.empty() ? 0 : std::max(team.size(), 64);
  std::vector<global_index> mine(samples);
  for (std::int64_t k = 0; k < samples; ++k) mine[k] = ids[split_point(ids.size(), samples, k)];
  std::vector<global_index> all = gather_all<global_index>(team, mine);
  std::ranges::sort(all);
  std::vector<global_index> bounds;
  for (int r = 1; r < team.size() && !all.empty(); ++r) {
    bounds.push_back(all[split_point(all.size(), team.size(), r)]);
  }
  return bounds;
}

/// Collective. Numbers the ids in `edges` from 0 without gaps, in ascending order. Returns the
/// former ids of one run of the numbers; the runs are in rank order.
inline std::vector<global_index> compact_ids(const any_team& team,
                                             std::span<triplet<double>> edges) {
  index_set seen;
  for (const auto& edge : edges) {
    seen.insert(edge.row);
    seen.insert(edge.column);
  }
  narrow<local_index>(seen.members().size(), "the number of ids that one rank reads");
  seen.number_from(0);
  const std::vector<global_index> bounds = splitters(team, seen.members());
  const auto keeper = [&](global_index id) {
    return std::ranges::upper_bound(bounds, id) - bounds.begin();
  };
  rank_buffers<global_index> asked =
      sparse_all_to_all(team, grouped_by_rank<global_index>(team, seen.members(), keeper));

  std::vector<global_index> kept(asked.items.begin(), asked.items.end());
  keep_distinct(kept);
  const global_index first = ownership::from_counts(team, std::ssize(kept)).begin(team.rank());
  for (global_index& id : asked.items) {
    id = first + (std::ranges::lower_bound(kept, id) - kept.begin());
  }
  const buffer<global_index> numbers = sparse_all_to_all(team, asked).items;
  for (auto& edge : edges) {
    edge.row = numbers[seen.number(edge.row)];
    edge.column = numbers[seen.number(edge.column)];
  }
  return kept;
}

/// Collective. The graph of `edges`, whose ids are from `first_id` to `last_id`.
inline graph_rows graph_of(const any_team& team, const std::filesystem::path& path,
                           buffer<triplet<double>> edges, global_index first_id,
                           global_index last_id, const graph_options& options) {
  for (std::size_t k = 0, listed = edges.size(); options.undirected && k < listed; ++k) {
    const auto [from, to, weight] = edges[k];
    if (from != to) edges.push_back({to, from, weight});
  }
  std::vector<global_index> ids;
  if (options.used_ids_only) {
    ids = compact_ids(team, edges);
  } else {
    constexpr double node_bytes = 96;  // from here to the end of a PageRank
    const double most =
        std::min<double>(team_memory(team) / node_bytes,
                         1.0 * std::numeric_limits<local_index>::max() * team.size());
    if (static_cast<double>(last_id) >= most) {
      fail(name_of(path), ": the largest id is ", last_id, ", and the memory cannot hold a node ",
           "for every id up to that; ask for the used ids only");
    }
    const ownership even = ownership::even(last_id + 1 - first_id, team.size());
    ids.resize(even.count(team.rank()));
    std::iota(ids.begin(), ids.end(), first_id + even.begin(team.rank()));
    for (auto& edge : edges) edge = {edge.row - first_id, edge.column - first_id, edge.value};
  }
  const ownership nodes = ownership::from_counts(team, std::ssize(ids));
  return {assemble(team, nodes, nodes.size(), edges), std::move(ids)};
}

inline void require_same_options(const any_team& team, const graph_options& options) {
  require_same(team, options.weighted, "whether edges are weighted");
  require_same(team, options.undirected, "whether edges are undirected");
  require_same(team, options.used_ids_only, "whether only the used ids are nodes");
}

/// Collective. Whether a Matrix Market banner comes before the first number. A pipe cannot be read
/// twice, so it is not looked at.
inline bool has_banner(const any_team& team, const std::filesystem::path& path) {
  bool found = false;
  if (std::error_code ignored;
      team.rank() == 0 && std::filesystem::is_regular_file(path, ignored)) {
    line_stream(path).read_until([&](std::string_view line) {
      found = market::banner_words(line).has_value();
      return found || (is_record(line) && !is_heading(line));
    });
  }
  return on_any_rank(team, found);
}

}  // namespace detail::edges

/// This rank's nodes of the graph in an edge list, plain or gzip. Each line has the ids of an
/// edge's source and target, which count from 0, and perhaps more fields.
///
/// Collective. Throws `error`, naming the file, the line and the cause. Borrows nothing.
inline graph_rows read_edge_list(const any_team& team, const std::filesystem::path& path,
                                 const graph_options& options = {}) {
  return detail::agree(team, [&] {
    detail::edges::require_same_options(team, options);
    auto edges = detail::edges::read_all(team, path, options.weighted);
    const global_index last_id = detail::edges::largest_id(team, edges);
    return detail::edges::graph_of(team, path, std::move(edges), 0, last_id, options);
  });
}

/// The same for an edge list or a square Matrix Market file, whose ids count from 1 and whose
/// entries keep their values. A pipe is taken for an edge list.
inline graph_rows read_graph(const any_team& team, const std::filesystem::path& path,
                             const graph_options& options = {}) {
  return detail::agree(team, [&] {
    if (!detail::edges::has_banner(team, path)) return read_edge_list(team, path, options);
    detail::edges::require_same_options(team, options);
    csr_rows<double> a = read_matrix_market(team, path);
    const ownership rows = ownership::from_counts(team, a.size());
    if (rows.size() != a.cols) {
      detail::fail(detail::name_of(path), ": the matrix is ", rows.size(), " x ", a.cols,
                   ", but that of a graph is square");
    }
    detail::buffer<triplet<double>> edges;
    edges.reserve(a.values.size());
    for (local_index i = 0; i < a.size(); ++i) {
      for (entry_index k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        edges.push_back({rows.begin(team.rank()) + i + 1, a.columns[k] + 1, a.values[k]});
      }
    }
    a = {};
    return detail::edges::graph_of(team, path, std::move(edges), 1, rows.size(), options);
  });
}

}  // namespace sparloom
