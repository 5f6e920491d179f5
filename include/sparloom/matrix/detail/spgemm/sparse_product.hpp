#pragma once

// Distributed operations on local matrices. Without peers they are the serial ones.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/spgemm/row_exchange.hpp>
#include <sparloom/partition/detail/halo.hpp>
#include <sparloom/storage/detail/spgemm/row_builder.hpp>

namespace sparloom::detail {

/// Local. Forgets the rows that other ranks own.
template <Scalar T>
void keep_owned_rows(local_matrix<T>& a) {
  a.rows.ghosts.clear();
  a.entries.offsets.resize(a.rows.owned() + entry_index{1});
  a.entries.resize_entries(a.entries.offsets.back());
}

/// Local. Replaces the sorted `rows` of `a`, in place, by those of `longer`, none of them shorter.
template <Scalar T>
void lengthen_rows(local_csr<T>& a, std::span<const local_index> rows, const local_csr<T>& longer) {
  entry_index growth = longer.offsets.back();
  for (const local_index i : rows) growth -= a.offsets[i + 1] - a.offsets[i];
  a.resize_entries(a.offsets.back() + growth);
  const auto put = [&](const local_csr<T>& from, entry_index begin, entry_index end,
                       entry_index to_end) {
    std::copy_backward(from.columns.data() + begin, from.columns.data() + end,
                       a.columns.data() + to_end);
    std::copy_backward(from.values.data() + begin, from.values.data() + end,
                       a.values.data() + to_end);
  };
  local_index moved = a.rows();  // the rows from here on are in their places
  for (auto k = std::ssize(rows); k-- > 0; moved = rows[k]) {
    const local_index i = rows[k];
    const entry_index old_length = a.offsets[i + 1] - a.offsets[i];
    if (growth > 0) put(a, a.offsets[i + 1], a.offsets[moved], a.offsets[moved] + growth);
    for (local_index later = i; later < moved; ++later) a.offsets[later + 1] += growth;
    put(longer, longer.offsets[k], longer.offsets[k + 1], a.offsets[i + 1]);
    growth -= longer.offsets[k + 1] - longer.offsets[k] - old_length;
  }
}

/// Collective. The same matrix, row-distributed: partial rows are added up at their owners. `way`
/// serves its ghost rows.
template <Scalar T>
local_matrix<T> row_distributed(const any_team& team, const route& way, local_matrix<T> a) {
  if (way.stages.empty()) return a;
  arrived_rows<T> arrived;
  std::for_each(way.stages.rbegin(), way.stages.rend(),
                [&](const stage& s) { arrived.exchange(team, s.moves.recv, s.moves.send, a); });
  keep_owned_rows(a);
  const auto partial = arrived.between(0, a.rows.owned());
  const merged_columns merged(a.cols, partial);
  merged.apply_to(a);

  std::vector<local_index> changed;
  std::vector<entry_index> work{0};
  for (const auto& row : partial) {
    if (changed.empty() || changed.back() != row.slot) {
      changed.push_back(row.slot);
      work.push_back(work.back());
    }
    work.back() += std::ssize(row.entries);
  }
  const auto terms = [&](local_index k, sparse_accumulator<T>& row) {
    a.entries.for_row(changed[k], [&](local_index j, T value) { row.add(j, value); });
    for (const auto& more : arrived.of(changed[k])) {
      for (const auto& [j, value] : more.entries) row.add(merged.of_global(j), value);
    }
  };
  lengthen_rows(a.entries, changed,
                build_rows<T>(work, a.cols.size(), team.threads(), column_order::sorted, terms));
  drop_unused_ghosts(a);
  return a;
}

template <Scalar T>
local_matrix<T> row_distributed(const network& net, local_matrix<T> a) {
  if (!on_any_rank(net.team, !a.rows.ghosts.empty())) return a;
  const route way = halo_route(net, a.rows.owners, a.rows.ghosts);
  return row_distributed(net.team, way, std::move(a));
}

/// Collective. Appends to the row-distributed `b` its rows for `ghosts`, which `way` serves.
template <Scalar T>
void append_ghost_rows(const any_team& team, const route& way,
                       const std::vector<global_index>& ghosts, local_matrix<T>& b) {
  const arrived_rows<T> arrived = fetch_rows(team, way, b);
  const auto rows = arrived.between(way.owned, way.owned + way.wanted);
  if (rows.empty()) return;
  const merged_columns merged(b.cols, rows);
  merged.apply_to(b);
  local_csr<T>& out = b.entries;
  for (const auto& row : rows) {
    for (const auto& [j, value] : row.entries) {
      out.columns.push_back(merged.of_global(j));
      out.values.push_back(value);
    }
    out.offsets.push_back(std::ssize(out.values));
  }
  b.rows.ghosts = ghosts;
}

/// Local. `a` times `b`, whose rows are numbered like the columns of `a`.
template <Scalar T>
local_matrix<T> local_product(const local_matrix<T>& a, const local_matrix<T>& b, int threads,
                              column_order order) {
  return {a.rows, b.cols, product_of_rows(a.entries, b.entries, threads, order)};
}

/// Collective. A·B, where both are row-distributed and `halo` serves the ghosts of `a`. Ghost rows
/// are appended to `b` for the product, and removed again.
template <Scalar T>
local_matrix<T> product_of(const any_team& team, const local_matrix<T>& a, const route& halo,
                           local_matrix<T>& b, column_order order) {
  append_ghost_rows(team, halo, a.cols.ghosts, b);
  local_matrix<T> ab = local_product(a, b, team.threads(), order);
  keep_owned_rows(b);
  drop_unused_ghosts(b);
  return ab;
}

}  // namespace sparloom::detail
