#pragma once

// Distributed operations on blocks. Without peers they are the serial ones.

#include <span>
#include <utility>

#include <sparloom/matrix/row_exchange.hpp>
#include <sparloom/partition/halo.hpp>
#include <sparloom/storage/row_builder.hpp>

namespace sparloom::detail {

/// Collective. The same matrix in whole rows: partial rows are added up at their owners.
template <Scalar T>
block<T> whole_rows(const network& net, block<T> a) {
  if (!on_any_rank(net.team, !a.rows.others.empty())) return a;
  const local_index owned = a.rows.owned();
  const arrived_rows<T> arrived =
      push_rows(net.team, halo_route(net, a.rows.owners, a.rows.others), a);
  const merged_columns merged(a.cols, arrived.between(0, owned));

  const auto terms = [&](local_index i, row_sum<T>& row) {
    a.entries.for_row(i, [&](local_index j, T value) { row.add(merged.of_local(j), value); });
    for (const auto& more : arrived.of(i)) {
      for (const auto& [j, value] : more.entries) row.add(merged.of_global(j), value);
    }
  };
  const auto work = std::span(a.entries.offsets).first(owned + 1);
  block<T> whole{
      {a.rows.owners, a.rows.rank},
      merged.cols,
      build_rows<T>(work, merged.cols.size(), net.team.threads(), column_order::rising, terms)};
  drop_unused_ghosts(whole);
  return whole;
}

/// Collective. Appends to `b`, which has whole rows, those that are the wanted slots of `way`.
template <Scalar T>
void append_ghost_rows(const any_team& team, const route& way,
                       const std::vector<global_index>& wanted, block<T>& b) {
  const arrived_rows<T> arrived = fetch_rows(team, way, b);
  const auto rows = arrived.between(way.owned, way.owned + way.wanted);
  if (rows.empty()) return;
  const merged_columns merged(b.cols, rows);
  local_csr<T>& out = b.entries;
  if (merged.cols.others.size() > b.cols.others.size()) {
    parallel_for(std::ssize(out.columns), team.threads(),
                 [&](entry_index k) { out.columns[k] = merged.of_local(out.columns[k]); });
  }
  for (const auto& row : rows) {
    for (const auto& [j, value] : row.entries) {
      out.columns.push_back(merged.of_global(j));
      out.values.push_back(value);
    }
    out.offsets.push_back(std::ssize(out.values));
  }
  b.rows.others = wanted;
  b.cols = merged.cols;
  out.cols = b.cols.size();
}

/// Local. Undoes `append_ghost_rows`.
template <Scalar T>
void remove_ghost_rows(block<T>& b) {
  b.rows.others.clear();
  b.entries.offsets.resize(b.rows.owned() + 1);
  b.entries.columns.resize(b.entries.offsets.back());
  b.entries.values.resize(b.entries.offsets.back());
  drop_unused_ghosts(b);
}

/// Local. `a` times `b`, whose rows are numbered like the columns of `a`.
template <Scalar T>
block<T> local_product(const block<T>& a, const block<T>& b, int threads, column_order order) {
  const auto terms = [lefts = a.entries.pointers(), rights = b.entries.pointers()](
                         local_index i, row_sum<T>& row) {
    lefts.for_row(i, [&](local_index k, T left) {
      rights.for_row(k, [&](local_index j, T right) { row.add(j, times(left, right)); });
    });
  };
  return {a.rows, b.cols, build_rows<T>(a.entries.offsets, b.cols.size(), threads, order, terms)};
}

/// Collective. A·B, where both have whole rows and `halo` brings the ghosts of `a`. It lends `b`
/// the rows that it needs from other ranks, and leaves it as it was.
template <Scalar T>
block<T> product_of(const any_team& team, const block<T>& a, const route& halo, block<T>& b,
                    column_order order) {
  append_ghost_rows(team, halo, a.cols.others, b);
  block<T> ab = local_product(a, b, team.threads(), order);
  remove_ghost_rows(b);
  return ab;
}

}  // namespace sparloom::detail
