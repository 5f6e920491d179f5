#pragma once

#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/assembly/localise.hpp>
#include <sparloom/partition/partitioner.hpp>

namespace sparloom::detail {

/// Local. The entries of `a`, grouped by the rank that `holder` names.
template <Scalar T, class Holder>
rank_buffers<triplet<T>> entries_by_holder(const local_matrix<T>& a, const Holder& holder,
                                           int ranks) {
  const std::size_t count = a.entries.values.size();
  rank_buffers<triplet<T>> out{std::vector<std::int64_t>(ranks + 1, 0), buffer<triplet<T>>(count)};
  buffer<int> destination(count);
  std::size_t k = 0;
  a.entries.visit([&](local_index i, local_index j, T /*value*/) {
    const int rank = destination[k++] =
        checked_holder(holder, a.rows.global(i), a.cols.global(j), ranks);
    ++out.offsets[rank + 1];
  });
  std::partial_sum(out.offsets.begin(), out.offsets.end(), out.offsets.begin());
  std::vector<std::int64_t> next = out.offsets;
  k = 0;
  a.entries.visit([&](local_index i, local_index j, T value) {
    out.items[next[destination[k++]]++] = {a.rows.global(i), a.cols.global(j), value};
  });
  return out;
}

/// Collective. Moves every entry to the rank that `where` names.
template <Scalar T>
local_matrix<T> placed(const any_team& team, local_matrix<T> a, const placement& where) {
  if (!where.holder || team.size() == 1) return a;
  rank_buffers<triplet<T>> moving = entries_by_holder(a, where.holder, team.size());
  a.entries = {};
  moving = sparse_all_to_all(team, moving);

  index_set ghost_rows;
  for (const auto& entry : moving.items) {
    if (!a.rows.owns(entry.row)) ghost_rows.insert(entry.row);
  }
  a.rows.adopt(ghost_rows);
  const auto row_of = [&](global_index row) { return a.rows.local(row, ghost_rows); };
  const csr_rows<T> held =
      compress<T>(moving.items, a.rows.size(), a.cols.owners.size(), row_of, team.threads());
  moving = {};
  return localised(held.view(), std::move(a.rows), a.cols.owners, team.threads());
}

}  // namespace sparloom::detail
