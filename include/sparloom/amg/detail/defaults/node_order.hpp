#pragma once

// Unknowns that are numbered by component, or whose nodes are incomplete, get a new numbering in
// which all nodes are whole and consecutive. What a node lacks becomes a row without entries.

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/defaults/modes.hpp>

namespace sparloom::detail {

inline constexpr int largest_node = 64;

/// For each owned row. Components may be empty.
struct node_list {
  std::vector<global_index> nodes;
  std::vector<int> components;
  int size_in_order = 0;  ///< of a node, if they are known to be whole and consecutive already
};

/// Collective. The k for which rows that are cut into k equal runs look like k components of
/// elasticity, or 1: a row reaches other runs, and sums to zero within each.
template <Scalar T>
int components_in_runs(const setup_matrix<T>& a) {
  const auto majority_for = [&](int k) {
    if (a.rows() % k != 0) return std::int64_t{0};
    const global_index run = a.rows() / k;
    return sample_own_rows<1>(a, 1, [&](local_index i) {
      const auto [columns, values] = a.row(i);
      std::array<T, 3> sums{};
      std::array<double, 3> sizes{};
      for (std::size_t e = 0; e < columns.size(); ++e) {
        sums[a.global_column(columns[e]) / run] += values[e];
        sizes[a.global_column(columns[e]) / run] += std::abs(values[e]);
      }
      bool fits = true;
      for (int c = 0; c < k; ++c) fits &= std::abs(sums[c]) < 100 * cancels * sizes[c];
      return std::array{for_or_against(fits)};
    })[0];
  };
  std::array majorities{majority_for(3), majority_for(2)};
  sum_each(a.team(), majorities);
  if (majorities[0] > 0) return 3;
  return majorities[1] > 0 ? 2 : 1;
}

/// Collective. The components that the first modes give if they are translations: in each of the
/// `rows` one of the first 3 or 2 is nonzero, and no other. Otherwise nothing.
inline std::optional<std::vector<int>> components_of_translations(const any_team& team,
                                                                  const dense_rows<double>& modes,
                                                                  int cols, local_index rows) {
  const auto components_among = [&](int size) {
    std::vector<int> components;
    if (std::ssize(modes.values) != entry_index{cols} * rows) return components;
    for (auto row = modes.values.begin(); row != modes.values.end(); row += cols) {
      const auto nonzero = [](double value) { return value != 0; };
      if (std::count_if(row, row + size, nonzero) != 1) break;
      components.push_back(static_cast<int>(std::find_if(row, row + size, nonzero) - row));
    }
    return components;
  };
  for (int size = std::min(cols >= 6 || cols == 3 ? 3 : 2, cols); size > 1; --size) {
    std::vector<int> components = components_among(size);
    if (!on_any_rank(team, std::ssize(components) != rows)) return components;
  }
  return std::nullopt;
}

/// Collective. If the components come in equal runs, the nodes are the places within a run.
/// Otherwise a node begins wherever the component fails to rise.
inline node_list nodes_from_components(const any_team& team, const ownership& rows,
                                       const std::vector<int>& components) {
  const auto k = 1 + max_all(team, components.empty() ? 0 : std::ranges::max(components));
  const global_index first = rows.begin(team.rank());
  const global_index run = std::max<global_index>(rows.size() / k, 1);
  std::array<std::int64_t, 2> strays{rows.size() % k, rows.size() % k};  // from runs, from turns
  for (global_index row = first; const int component : components) {
    strays[0] += row / run == component ? 0 : 1;
    strays[1] += row++ % k == component ? 0 : 1;
  }
  sum_each(team, strays);
  node_list list{std::vector<global_index>(components.size()), components};
  if (strays[0] == 0 || strays[1] == 0) {
    for (global_index row = first; global_index & node : list.nodes)
      node = strays[0] == 0 ? row++ % run : row++ / k;
    if (strays[1] == 0 && k <= largest_node) list.size_in_order = static_cast<int>(k);
    return list;
  }
  const std::vector<int> lasts = gather_each(team, components.empty() ? 0 : components.back());
  int previous = first == 0 ? static_cast<int>(k) : lasts[rows.owner(first - 1)];
  global_index count = 0;
  for (std::size_t i = 0; i < components.size(); ++i) {
    count += components[i] <= std::exchange(previous, components[i]) ? 1 : 0;
    list.nodes[i] = count - 1;
  }
  const global_index before = owners_by_count(team, count).begin(team.rank());
  for (global_index& node : list.nodes) node += before;
  return list;
}

/// Local. The `list` must have a number from 0 for each row.
template <class Index>
void check_list(const any_team& team, const ownership& rows, const std::vector<Index>& list,
                std::string_view what) {
  check_length(list.size(), rows.count(team.rank()), text("the list of ", what, "s"), team.rank());
  const auto bad = std::ranges::find_if(list, [](Index value) { return value < 0; });
  if (bad != list.end())
    fail("row ", rows.begin(team.rank()) + (bad - list.begin()), " has the ", what, " ", *bad,
         ", below 0");
}

/// Collective. From the options, their modes or the entries. Nothing if nodes are consecutive.
template <Scalar T>
std::optional<node_list> node_list_of(const setup_matrix<T>& a, const amg_options& options,
                                      const given_hints& hints) {
  const any_team& team = a.team();
  if (hints.components) check_list(team, a.row_owners(), options.components, "component");
  if (hints.nodes) {
    check_list(team, a.row_owners(), options.nodes, "node");
    return node_list{options.nodes, options.components};
  }
  std::optional<std::vector<int>> components;
  if (hints.components) {
    components = options.components;
  } else if (options.block_size) {
    return std::nullopt;
  } else if (hints.modes > 0) {
    components =
        components_of_translations(team, options.near_nullspace, hints.modes, a.local_rows());
  }
  if (const int k = components ? 1 : components_in_runs(a); k > 1) {
    components.emplace(a.local_rows());
    for (global_index row = a.row_owners().begin(team.rank()); int& c : *components)
      c = static_cast<int>(row++ / (a.rows() / k));
  }
  if (!components) return std::nullopt;
  return nodes_from_components(team, a.row_owners(), *components);
}

/// Collective. Row i becomes row node · block size + component. Without components, the rows of a
/// node keep their order. `count` is the number of nodes, or 0 if that is not known. Returns the
/// block size, and Q, of old rows by new ones, unless they are the same.
template <Scalar T>
std::pair<int, std::optional<setup_matrix<T>>> order_by_nodes(const setup_matrix<T>& a,
                                                              const node_list& list,
                                                              global_index count) {
  struct unknown {
    global_index node;
    global_index component;
    global_index row;
  };
  if (list.size_in_order > 0 && (count == 0 || count * list.size_in_order == a.rows()))
    return {list.size_in_order, std::nullopt};
  const any_team& team = a.team();
  const global_index first = a.row_owners().begin(team.rank());
  const global_index limit = count > 0 ? count : largest_node * a.rows();
  std::vector<unknown> mine;
  global_index highest = 0;
  for (std::size_t i = 0; i < list.nodes.size(); ++i) {
    mine.push_back({list.nodes[i], list.components.empty() ? -1 : list.components[i],
                    first + static_cast<global_index>(i)});
    highest = std::max(highest, list.nodes[i]);
    if (highest >= limit)
      fail("row ", mine.back().row, " has the node ", highest, ", but there are at most ", limit,
           " nodes");
  }
  const ownership owners =
      ownership::even(std::max(count, 1 + max_all(team, highest)), team.size());
  buffer<unknown> held =
      sparse_all_to_all(
          team, grouped_by_rank<unknown>(team, mine,
                                         [&](const unknown& u) { return owners.owner(u.node); }))
          .items;
  std::ranges::sort(held, {},
                    [](const unknown& u) { return std::tuple(u.node, u.component, u.row); });
  global_index size = 1;
  for (std::size_t k = 0; k < held.size(); ++k) {
    const bool follows = k > 0 && held[k - 1].node == held[k].node;
    if (held[k].component < 0) held[k].component = follows ? held[k - 1].component + 1 : 0;
    if (follows && held[k - 1].component == held[k].component) {
      fail("rows ", held[k - 1].row, " and ", held[k].row, " are both component ",
           held[k].component, " of node ", held[k].node);
    }
    size = std::max(size, held[k].component + 1);
    if (size > largest_node)
      fail("row ", held[k].row, " is component ", size - 1, " of its node; the limit is ",
           largest_node - 1);
  }
  size = max_all(team, size);
  std::vector<triplet<T>> ones;
  bool moves = owners.size() * size != a.rows();
  for (const auto& [node, component, row] : held)
    moves |= ones.emplace_back(triplet<T>{row, node * size + component, T{1}}).column != row;
  if (!on_any_rank(team, moves)) return {static_cast<int>(size), std::nullopt};
  csr_rows<T> q = assemble(team, a.row_owners(), owners.size() * size, ones);
  q.owned_cols = narrow<local_index>(owners.count(team.rank()) * size, "the rows of a rank");
  return {static_cast<int>(size), a.with_rows(q)};
}

}  // namespace sparloom::detail
