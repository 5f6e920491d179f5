#pragma once

// Renumbering a rank's rows so that neighbours lie close in memory, as a mesher's order seldom has
// them.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/setup_matrix.hpp>

namespace sparloom::detail {

/// Local. One step of a breadth-first search. It lists the columns of the `level` that are still
/// `fresh` from `end` on, where there is room for one more, and returns the new end.
template <Scalar T>
local_index* visit_rows(csr_pointers<T> a, std::span<const local_index> level, std::uint8_t* fresh,
                        local_index* end) {
  for (std::size_t k = 0; k < level.size(); ++k) {
    __builtin_prefetch(a.offsets + level[std::min(k + 16, level.size() - 1)]);
    __builtin_prefetch(a.columns + a.offsets[level[std::min(k + 8, level.size() - 1)]]);
    a.for_row(level[k], [&](local_index j, T) {
      *end = j;
      end += std::exchange(fresh[j], 0);
    });
  }
  return end;
}

/// Local. The rows in the order of a breadth-first search through the owned columns.
template <Scalar T>
buffer<local_index> breadth_first_order(const local_matrix<T>& a) {
  const local_index n = a.rows.owned();
  buffer<local_index> order(n + entry_index{1});
  buffer<std::uint8_t> fresh(a.cols.size(), 0);
  std::fill_n(fresh.begin(), n, 1);
  local_index start = 0;
  for (local_index *head = order.data(), *end = head; head < order.data() + n;) {
    if (head == end) {
      while (fresh[start] == 0) ++start;
      fresh[*end++ = start] = 0;
    }
    const std::span<const local_index> level(std::exchange(head, end), end);
    end = visit_rows(a.entries.pointers(), level, fresh.data(), end);
  }
  order.pop_back();
  return order;
}

/// Collective. The square `a` with row and column `order[i]` of each rank in place i.
template <Scalar T>
setup_matrix<T> renumbered(const setup_matrix<T>& a, std::span<const local_index> order) {
  const local_csr<T>& in = state_of(a).a.entries;
  const local_index n = a.local_rows();
  local_matrix<T> b{state_of(a).a.rows,
                    state_of(a).a.cols,
                    {in.cols, buffer<entry_index>(in.offsets.size()),
                     buffer<local_index>(in.columns.size()), buffer<T>(in.values.size())}};
  local_csr<T>& out = b.entries;
  std::vector<local_index> place(in.cols);
  out.offsets[0] = 0;
  for (local_index i = 0; i < n; ++i) {
    place[order[i]] = i;
    out.offsets[i + 1] = out.offsets[i] + in.offsets[order[i] + 1] - in.offsets[order[i]];
  }
  fetch_ghosts<local_index>(a.team(), state_of(a).halo(), place);
  std::vector<std::pair<global_index, local_index>> ghosts;
  for (local_index j = n; j < in.cols; ++j)
    ghosts.emplace_back(b.cols.owners.begin(b.cols.owners.owner(b.cols.global(j))) + place[j], j);
  std::ranges::sort(ghosts);
  for (local_index g = 0; const auto& [column, j] : ghosts) {
    place[j] = n + g;
    b.cols.ghosts[g++] = column;
  }

  parallel_ranges(n, a.team().threads(), [&](local_index begin, local_index end) {
    const instruction_set set = fastest_instruction_set();
    std::vector<local_index> columns;
    for (local_index i = begin; i < end; ++i) {
      __builtin_prefetch(in.offsets.data() + order[std::min(i + 16, n - 1)]);
      const entry_index soon = in.offsets[order[std::min(i + 8, n - 1)]];
      __builtin_prefetch(in.columns.data() + soon);
      __builtin_prefetch(in.values.data() + soon);
      prefetch_ahead(in.values.data() + soon, 64);
      const auto [old, values] = a.row(order[i]);
      if (columns.size() < old.size() + sorting_slack) columns.resize(old.size() + sorting_slack);
      for (std::size_t k = 0; k < old.size(); ++k) columns[k] = place[old[k]];
      write_sorted<T>(
          {columns.data(), old.size()}, [from = values.data()](std::size_t k) { return from[k]; },
          out.columns.data() + out.offsets[i], out.values.data() + out.offsets[i], set);
    }
  });
  setup_matrix<T> made = with_same_layout(a, std::move(b));
  state_of(made).analysed.asymmetry = state_of(a).analysed.asymmetry;
  return made;
}

}  // namespace sparloom::detail
