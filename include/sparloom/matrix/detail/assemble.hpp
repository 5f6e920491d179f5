#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/threads.hpp>
#include <sparloom/matrix/assemble.hpp>

namespace sparloom::detail {

template <Scalar T>
struct row_entry {
  global_index column;
  T value;
};

/// Sorts `row` by column, and calls `put` with the sum of each column's entries, added in the order
/// given. `put` may write over the entries that it has been given.
template <Scalar T, class Put>
void sum_repeats(std::span<row_entry<T>> row, const Put& put) {
  std::ranges::stable_sort(row, {}, &row_entry<T>::column);
  for (auto next = row.begin(); next != row.end();) {
    row_entry<T> sum = *next;
    while (++next != row.end() && next->column == sum.column) sum.value += next->value;
    put(sum);
  }
}

/// The same in place, for one row of CSR arrays. Returns its new length.
template <class Index, Scalar T>
entry_index sort_and_sum(Index* columns, T* values, entry_index length,
                         std::vector<row_entry<T>>& scratch) {
  if (std::adjacent_find(columns, columns + length, std::greater_equal{}) == columns + length) {
    return length;
  }
  scratch.clear();
  for (entry_index k = 0; k < length; ++k) scratch.push_back({columns[k], values[k]});
  entry_index kept = 0;
  sum_repeats<T>(scratch, [&](const row_entry<T>& sum) {
    columns[kept] = static_cast<Index>(sum.column);
    values[kept++] = sum.value;
  });
  return kept;
}

/// Gives each row of CSR arrays sorted columns without repeats.
template <class Rows>
void normalise(Rows& a, int threads) {
  const auto rows = std::ssize(a.offsets) - 1;
  buffer<entry_index> lengths(rows);
  parallel_ranges(rows, threads, [&](auto begin, auto end) {
    std::vector<row_entry<typename decltype(a.values)::value_type>> scratch;
    for (auto i = begin; i < end; ++i) {
      lengths[i] = sort_and_sum(a.columns.data() + a.offsets[i], a.values.data() + a.offsets[i],
                                a.offsets[i + 1] - a.offsets[i], scratch);
    }
  });
  entry_index kept = 0;
  for (entry_index i = 0; i < rows; ++i) {
    if (const entry_index from = std::exchange(a.offsets[i], kept); from != kept) {
      std::copy_n(a.columns.begin() + from, lengths[i], a.columns.begin() + kept);
      std::copy_n(a.values.begin() + from, lengths[i], a.values.begin() + kept);
    }
    kept += lengths[i];
  }
  a.offsets.back() = kept;
  a.columns.resize(kept);
  a.values.resize(kept);
}

/// Local. Finite repeats can still overflow. `row_at` and `column_at` give global indices.
template <class Rows, class RowAt, class ColumnAt>
void check_sums(const Rows& a, const RowAt& row_at, const ColumnAt& column_at) {
  const auto bad = std::ranges::find_if(a.values, [](auto value) { return !is_finite(value); });
  if (bad == a.values.end()) return;
  const entry_index k = bad - a.values.begin();
  const auto i = std::ranges::upper_bound(a.offsets, k) - a.offsets.begin() - 1;
  fail("the repeats at (", row_at(static_cast<local_index>(i)), ", ", column_at(a.columns[k]),
       ") add up to ", *bad);
}

/// Local. The triplets as `rows` normalised rows; `row_of` maps a global row to its place.
template <Scalar T, class RowOf>
csr_rows<T> compress(std::span<const triplet<T>> entries, local_index rows, global_index cols,
                     const RowOf& row_of, int threads) {
  csr_rows<T> a{cols, std::vector<entry_index>(rows + entry_index{1}, 0),
                std::vector<global_index>(entries.size()), std::vector<T>(entries.size())};
  for (const auto& entry : entries) ++a.offsets[row_of(entry.row) + 1];
  std::partial_sum(a.offsets.begin(), a.offsets.end(), a.offsets.begin());
  std::vector<entry_index> next = a.offsets;
  for (const auto& entry : entries) {
    const entry_index k = next[row_of(entry.row)]++;
    a.columns[k] = entry.column;
    a.values[k] = entry.value;
  }
  normalise(a, threads);
  return a;
}

/// Local. The triplets, which all lie in this rank's rows, as those rows.
template <Scalar T>
csr_rows<T> owned_rows(const any_team& team, const ownership& rows, global_index cols,
                       std::span<const triplet<T>> entries) {
  const global_index first = rows.begin(team.rank());
  const auto row_of = [first](global_index row) { return row - first; };
  return compress(entries, rows.count(team.rank()), cols, row_of, team.threads());
}

template <Scalar T>
csr_rows<T> assemble_triplets(const any_team& team, const ownership& rows, global_index cols,
                              std::span<const triplet<T>> given) {
  return agree(team, [&] {
    require_shared(team, rows, "the rows");
    require_same(team, cols, "the number of columns");
    if (cols < 0) fail("the number of columns is ", cols, ", below 0");
    for (const auto& entry : given) {
      const bool inside =
          entry.row >= 0 && entry.row < rows.size() && entry.column >= 0 && entry.column < cols;
      if (inside && is_finite(entry.value)) continue;
      fail("triplet ", &entry - given.data(), " on rank ", team.rank(), ", at (", entry.row, ", ",
           entry.column, "), ",
           inside ? text("has the value ", entry.value)
                  : text("is outside the ", rows.size(), " x ", cols, " matrix"));
    }
    const auto summed = [&](std::span<const triplet<T>> mine) {
      csr_rows<T> a = owned_rows(team, rows, cols, mine);
      const auto row_at = [&](local_index i) { return rows.begin(team.rank()) + i; };
      check_sums(a, row_at, std::identity{});
      return a;
    };
    if (team.size() == 1) return summed(given);
    const auto owner = [&](const triplet<T>& entry) { return rows.owner(entry.row); };
    const auto mine = sparse_all_to_all(team, grouped_by_rank(team, given, owner));
    return summed(mine.items);
  });
}

}  // namespace sparloom::detail
