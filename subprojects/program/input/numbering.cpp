#include "numbering.hpp"

#include <sparloom/core/names.hpp>
#include <sparloom/graph/cuthill_mckee.hpp>
#ifdef SPARLOOM_WITH_METIS
#include <sparloom/graph/metis.hpp>
#endif
#ifdef SPARLOOM_WITH_PTSCOTCH
#include <sparloom/mpi/ptscotch.hpp>
#endif

namespace program {
namespace {

using pattern = sl::csr_rows<double>;
using partition = std::pair<sl::reordering, sl::ownership>;

/// One choice of `--reorder`: on launched ranks, and on those of a forecast.
struct reorderer {
  sl::reordering (*launched)(const sl::mpi::team&, const pattern&) = nullptr;
  partition (*imagined)(int, const sl::self&, const pattern&) = nullptr;
};

constexpr reorderer by_rcm{
    [](const sl::mpi::team& team, const pattern& a) { return sl::reverse_cuthill_mckee(team, a); },
    [](int ranks, const sl::self& alone, const pattern& a) {
      return partition(sl::reverse_cuthill_mckee(alone, a), sl::ownership::even(a.size(), ranks));
    }};

#ifdef SPARLOOM_WITH_METIS
constexpr reorderer by_metis{
    [](const sl::mpi::team& team, const pattern& a) { return sl::metis_partition(team, a); },
    sl::metis_partition_for<double>};
#else
constexpr reorderer by_metis{};
#endif

#ifdef SPARLOOM_WITH_PTSCOTCH
constexpr reorderer by_ptscotch{sl::ptscotch_partition<double>, sl::ptscotch_partition_for<double>};
#else
constexpr reorderer by_ptscotch{};
#endif

/// Nothing for "none".
std::optional<reorderer> reorderer_named(const std::string& name) {
  const auto chosen = sl::choose<std::optional<reorderer>>(
      name,
      {{"none", std::nullopt}, {"rcm", by_rcm}, {"metis", by_metis}, {"ptscotch", by_ptscotch}},
      "reordering");
  if (chosen && chosen->launched == nullptr) {
    fail("this program was built without ", name == "metis" ? "METIS" : "PT-Scotch",
         "; install lib", name, "-dev and build it anew, or try --reorder ", best_reordering());
  }
  return chosen;
}

/// Collective. An even share of the rows of the matrix that has an entry for each pair of coupled
/// nodes.
sl::csr_rows<double> node_graph(const sl::any_team& team, const sl::ownership& rows,
                                std::span<const sl::entry_index> offsets,
                                std::span<const sl::global_index> columns, int node_size) {
  std::vector<sl::triplet<double>> links;
  for (sl::local_index i = 0; i < rows.count(team.rank()); ++i) {
    const sl::global_index from = (rows.begin(team.rank()) + i) / node_size;
    for (sl::entry_index k = offsets[i]; k < offsets[i + 1]; ++k) {
      const sl::global_index to = columns[k] / node_size;
      if (k == offsets[i] || to != links.back().column) links.push_back({from, to, 1});
    }
  }
  const sl::global_index nodes = rows.size() / node_size;
  return sl::assemble(team, sl::ownership::even(nodes, team.size()), nodes, links);
}

}  // namespace

std::string_view best_reordering() {
  for (const auto& [name, method] : {std::pair("ptscotch", by_ptscotch), {"metis", by_metis}}) {
    if (method.launched != nullptr) return name;
  }
  return "rcm";
}

void numbering::check_name(const std::string& name) { reorderer_named(name); }

numbering::numbering(const context& run, sl::global_index cols,
                     std::span<const sl::entry_index> offsets,
                     std::span<const sl::global_index> columns, int node_size)
    : team_(run.team) {
  const auto reorder = reorderer_named(run.options.reorder);
  if (!reorder) return;
  given_rows_ = sl::ownership::from_counts(team_, std::ssize(offsets) - 1);
  if (given_rows_->size() != cols) {
    fail("--reorder needs a square matrix, not ", given_rows_->size(), " x ", cols);
  }
  of_nodes_ =
      reorder->launched(run.team, node_graph(team_, *given_rows_, offsets, columns, node_size));

  std::vector<sl::global_index> starts(team_.size() + 1, cols);
  for (int r = 0; r < team_.size(); ++r) starts[r] = of_nodes_->owners().begin(r) * node_size;
  const sl::ownership owners(std::move(starts));
  std::vector<sl::global_index> numbers(owners.count(team_.rank()));
  std::iota(numbers.begin(), numbers.end(), owners.begin(team_.rank()));
  numbers = sl::redistribute(team_, of_nodes_->to_user(numbers, node_size), *given_rows_);
  of_rows_.emplace(team_, numbers, owners);
}

sl::dense_rows<double> numbering::nodes_to_new(sl::dense_rows<double> table) const {
  if (!of_nodes_ || table.cols == 0) return table;
  const auto given = sl::ownership::even(of_nodes_->owners().size(), team_.size());
  return {table.cols,
          of_nodes_->to_new(moved(std::move(table.values), given, table.cols), table.cols)};
}

std::optional<sl::ownership> reorder_whole(const context& run, sl::csr_rows<double>& whole) {
  const auto reorder = reorderer_named(run.options.reorder);
  if (!reorder) return {};
  const auto [order, parts] = reorder->imagined(run.ranks(), sl::self(run.team.threads()), whole);
  whole = order.permute(whole);
  return parts;
}

}  // namespace program
