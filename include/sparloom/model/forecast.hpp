#pragma once

// What a product would send and cost on any number of ranks, computed in one process. The routes
// are built by the code that builds a run's, for all ranks at once.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/route_builder.hpp>
#include <sparloom/comm/traffic.hpp>
#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/matrix/detail/assembly/localise.hpp>
#include <sparloom/model/detail/cost.hpp>
#include <sparloom/partition/detail/halo.hpp>
#include <sparloom/partition/partitioners.hpp>
#include <sparloom/storage/csr.hpp>

namespace sparloom {

struct forecast_options {
  static constexpr int most_ranks = 1048576;

  int ranks = 1;
  int ranks_per_node = 0;  ///< consecutive ranks that share a node; with 0, all do
  /// Who owns the rows; by default `ownership::even`. The entries of x follow the rows if the
  /// matrix is square, and are otherwise shared evenly.
  std::optional<ownership> owners{};
  /// The bytes of a scalar in the run; by default those of the rows that are given.
  std::optional<int> scalar_bytes{};
  machine model{};
};

/// One product y = A x. The counts are exact, and the seconds are modelled.
struct product_forecast {
  sparloom::traffic traffic;
  process_grid grid;
  entry_index nnz_max = 0;  ///< on the rank that holds most
  double imbalance = 1;     ///< that over the mean
  double local_seconds = 0;
  double communication_seconds = 0;      ///< with the least contention
  double communication_seconds_max = 0;  ///< with the most

  [[nodiscard]] double seconds() const { return local_seconds + communication_seconds; }
};

/// A composition by the names that `any_partitioner` and `any_transport` take.
struct composition_forecast {
  std::string partitioner;
  std::string transport;
  product_forecast product;
};

namespace detail {

/// For each rank, the nonzeros, ghost rows and ghost columns of the block that it would hold.
struct footprints {
  explicit footprints(int ranks) : nnz(ranks), rows(ranks), cols(ranks) {}

  std::vector<entry_index> nnz;
  std::vector<std::vector<global_index>> rows;  ///< sorted
  std::vector<std::vector<global_index>> cols;
};

/// Local. The footprints of all `ranks`, once the pattern of `whole` is placed as `where` says.
template <Scalar T>
footprints footprints_of(const planned_ranks& ranks, const local_csr<T>& whole,
                         const ownership& rows, const ownership& cols, const placement& where) {
  const int threads = ranks.team().threads();
  std::vector<footprints> parts(threads, footprints(rows.ranks()));
  on_threads(threads, [&](int t) {
    footprints& found = parts[t];
    const local_index end = split_point(whole.rows(), threads, t + 1);
    for (local_index i = split_point(whole.rows(), threads, t); i < end; ++i) {
      const int owner = rows.owner(i);
      for (entry_index k = whole.offsets[i]; k < whole.offsets[i + 1]; ++k) {
        const global_index j = whole.columns[k];
        const int rank = where.holder ? checked_holder(where.holder, i, j, rows.ranks()) : owner;
        ++found.nnz[rank];
        std::vector<global_index>& sums = found.rows[rank];
        if (rank != owner && (sums.empty() || sums.back() != i)) sums.push_back(i);
        if (j < cols.begin(rank) || j >= cols.end(rank)) found.cols[rank].push_back(j);
      }
    }
  });

  footprints& all = parts.front();
  ranks.for_each([&](int rank) {
    const auto append = [](std::vector<global_index>& to, std::vector<global_index> more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    for (int t = 1; t < threads; ++t) {
      all.nnz[rank] += parts[t].nnz[rank];
      append(all.rows[rank], std::move(parts[t].rows[rank]));
      append(all.cols[rank], std::move(parts[t].cols[rank]));
    }
    keep_distinct(all.cols[rank]);
    all.cols[rank].shrink_to_fit();
  });
  return std::move(all);
}

/// A whole matrix, checked, and the ranks that are to share it.
template <Scalar T>
class forecaster {
 public:
  /// Borrows `options`.
  forecaster(const self& alone, const csr_rows<T>& whole, const forecast_options& options)
      : model_(options.model),
        word_(options.scalar_bytes.value_or(sizeof(T))),
        node_of_(checked_nodes(options)),
        ranks_(alone, node_of_),
        entries_(block_of_rows(alone, whole.view()).entries),
        rows_(options.owners ? *options.owners : ownership::even(whole.size(), options.ranks)),
        cols_(whole.size() == whole.cols ? rows_ : ownership::even(whole.cols, options.ranks)) {
    check_machine(model_);
    if (word_ < 1) fail("scalar_bytes is ", word_, ", below 1");
    if (rows_.ranks() != options.ranks || rows_.size() != whole.size()) {
      fail("the ownership is of ", rows_.size(), " rows on ", rows_.ranks(), " ranks, not of ",
           whole.size(), " on ", options.ranks);
    }
    entries_.values = {};
  }

  /// One forecast for each of the `routings`.
  template <Partitioner P>
  [[nodiscard]] std::vector<product_forecast> under(
      const P& partitioner, std::span<const routing_policy> routings) const {
    return forecasts(partitioner.place(rows_, cols_), routings);
  }

 private:
  /// An expand or a fold.
  struct phase {
    std::vector<traffic> sent;  // by rank, from the start of the product
    bounded_seconds seconds;
  };

  static std::vector<int> checked_nodes(const forecast_options& o) {
    constexpr int most = forecast_options::most_ranks;
    if (o.ranks < 1 || o.ranks > most)
      fail("a forecast is for 1 to ", most, " ranks, not ", o.ranks);
    if (o.ranks_per_node < 0) fail("ranks_per_node is ", o.ranks_per_node, ", below 0");
    std::vector<int> node_of(o.ranks, 0);
    for (int r = 0; r < o.ranks && o.ranks_per_node > 0; ++r) node_of[r] = r / o.ranks_per_node;
    return node_of;
  }

  [[nodiscard]] std::vector<product_forecast> forecasts(
      const placement& where, std::span<const routing_policy> routings) const {
    const footprints held = footprints_of(ranks_, entries_, rows_, cols_, where);
    const entry_index most = std::ranges::max(held.nnz);
    const double mean = static_cast<double>(entries_.offsets.back()) / rows_.ranks();
    std::vector<product_forecast> all;
    for (const routing_policy& way : routings) {
      const phase expand = after({}, way, held.cols, where.expand, direction::expand);
      const phase fold = after(expand, way, held.rows, where.fold, direction::fold);
      all.push_back({combined(fold.sent), where.grid, most, most == 0 ? 1 : most / mean,
                     model_.nonzero * most * word_ / sizeof(double),
                     expand.seconds.least + fold.seconds.least,
                     expand.seconds.most + fold.seconds.most});
    }
    return all;
  }

  /// The next phase. It goes by the alternative router, if there is one and the model finds it
  /// faster.
  [[nodiscard]] phase after(const phase& before, const routing_policy& way,
                            const std::vector<std::vector<global_index>>& ghosts,
                            const std::optional<grid_lines>& lines, direction towards) const {
    const ownership& owners = towards == direction::expand ? cols_ : rows_;
    const std::vector<std::span<const global_index>> lists(ghosts.begin(), ghosts.end());
    const auto routed_by = [&](const any_router& router) {
      const std::vector<route> routes = halo_routes(ranks_, router, owners, lists, lines);
      phase next{before.sent, cost_model(model_, node_of_).seconds(routes, towards, word_)};
      next.sent.resize(owners.ranks());
      for (int r = 0; r < owners.ranks(); ++r)
        next.sent[r] = traffic_of_rank(node_of_, r, routes[r], towards, next.sent[r]);
      return next;
    };
    phase usual = routed_by(way.usual);
    if (!way.alternative || node_of_.back() == 0) return usual;
    phase other = routed_by(way.alternative);
    return std::move(other.seconds.least < usual.seconds.least ? other : usual);
  }

  const machine& model_;
  int word_;
  std::vector<int> node_of_;
  planned_ranks ranks_;
  local_csr<T> entries_;  // without their values
  ownership rows_;
  ownership cols_;
};

}  // namespace detail

/// One product of the matrix that has the rows `whole`, as `options.ranks` ranks would carry it out
/// under these policies. `automatic_tap` is taken to choose by `options.model`.
///
/// Local, on the threads of `alone`; MPI need not be running. Throws `error` for rows that `matrix`
/// would refuse, a bad option, or a partitioner that does not fit the ranks. Borrows nothing.
template <Scalar T, Partitioner P, Transport X>
product_forecast forecast(const self& alone, const csr_rows<T>& whole, const P& partitioner,
                          const X& transport, const forecast_options& options) {
  const std::array way{detail::routing_of(transport)};
  return detail::forecaster<T>(alone, whole, options).under(partitioner, way).front();
}

/// The same for each of the library's partitioners on its default grid, under `p2p` and, with
/// several nodes, `tap`. The fastest comes first.
template <Scalar T>
std::vector<composition_forecast> forecast(const self& alone, const csr_rows<T>& whole,
                                           const forecast_options& options) {
  const detail::forecaster<T> job(alone, whole, options);
  std::vector routings{detail::routing_policy(routing::as_partitioned)};
  if (options.ranks_per_node > 0 && options.ranks_per_node < options.ranks) {
    routings.emplace_back(routing::via_nodes);
  }
  std::vector<composition_forecast> all;
  const auto add = [&](const char* name, const auto& partitioner) {
    for (int k = 0; const product_forecast& product : job.under(partitioner, routings)) {
      all.push_back({name, k++ == 0 ? "p2p" : "tap", product});
    }
  };
  add("bra", partition::block_rows{});
  add("bca", partition::block_columns{});
  add("bba", partition::block_block{});
  add("bba-aligned", partition::block_aligned{});
  add("summa", partition::block_cyclic{});
  std::ranges::stable_sort(all, {}, [](const auto& c) { return c.product.seconds(); });
  return all;
}

}  // namespace sparloom
