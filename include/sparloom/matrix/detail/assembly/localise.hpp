#pragma once

// Between the caller's CSR arrays, with global columns, and a local matrix, with local ones.

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/storage/detail/sliced/lanes.hpp>

namespace sparloom::detail {

/// The caller's arrays once `matrix` has converted them. `Index` is `local_index` or
/// `global_index`.
template <Scalar T, class Index>
using row_arrays = csr_arrays<T, entry_index, Index>;

/// Local. Refuses arrays that do not describe rows.
template <Scalar T, class Index>
void check_offsets(const row_arrays<T, Index>& a, int rank) {
  const int base = a.index_base;
  if (base != 0 && base != 1) fail("index_base is ", base, " on rank ", rank, ", not 0 or 1");
  if (a.offsets.empty())
    fail("the row offsets on rank ", rank, " are empty; no rows is {", base, "}");
  if (a.offsets.front() != base) {
    fail("the row offsets on rank ", rank, " start at ", a.offsets.front(), ", not ", base,
         a.offsets.front() == 1 ? "; if the arrays count from 1, set index_base" : "");
  }
  if (const auto fall = std::ranges::is_sorted_until(a.offsets); fall != a.offsets.end()) {
    fail("the row offsets on rank ", rank, " fall from ", fall[-1], " to ", *fall, " at local row ",
         fall - a.offsets.begin() - 1 + base);
  }
  if (std::cmp_not_equal(a.offsets.back(), a.columns.size() + base) ||
      a.columns.size() != a.values.size()) {
    fail("the row offsets on rank ", rank, " end at ", a.offsets.back(), ", but there are ",
         a.columns.size(), " columns and ", a.values.size(), " values");
  }
}

/// Collective. Who owns the rows and the columns of the matrix whose rows these are.
template <Scalar T, class Index>
std::pair<ownership, ownership> owners_of(const any_team& team, const row_arrays<T, Index>& a) {
  check_offsets(a, team.rank());
  require_same(team, a.cols, "the number of columns");
  require_same(team, a.owned_cols.has_value(), "whether owned_cols is given");
  ownership rows = ownership::from_counts(team, std::ssize(a.offsets) - 1);
  if (!a.owned_cols)
    return {rows, rows.size() == a.cols ? rows : ownership::even(a.cols, team.size())};
  ownership cols = ownership::from_counts(team, *a.owned_cols);
  if (cols.size() != a.cols) fail("owned_cols add up to ", cols.size(), ", not ", a.cols);
  return {std::move(rows), std::move(cols)};
}

/// Local. The column of entry `k`, in row `i`, counted from 0. Throws `error` if it is out of
/// range.
template <Scalar T, class Index>
[[gnu::always_inline]] inline global_index checked_column(const row_arrays<T, Index>& a,
                                                          const index_map& rows, local_index i,
                                                          entry_index k) {
  const int base = a.index_base;
  const auto j = static_cast<global_index>(a.columns[k]);
  if (j < base || j - base >= a.cols) {
    fail("row ", rows.global(i) + base, " (on rank ", rows.rank, ") has the column ", a.columns[k],
         ", outside ", base, " to ", a.cols - 1 + base);
  }
  return j - base;
}

/// Local.
template <Scalar T>
[[gnu::always_inline]] inline bool are_finite(const T* values, entry_index begin, entry_index end) {
  const auto bad = [values](entry_index k) { return non_finite_parts(values[k]); };
  return vectorised_sum<std::uint64_t>(begin, end, bad) == 0;
}

/// Local. Whether these `rows` are sorted without repeats, and finite. The loops over their entries
/// ignore where rows end, which lets them run at the speed of memory.
template <Scalar T, class Index>
[[gnu::always_inline]] inline bool are_canonical(const row_arrays<T, Index>& a, row_range rows) {
  const entry_index begin = a.offsets[rows.begin] - a.index_base;
  const entry_index end = a.offsets[rows.end] - a.index_base;
  const auto fall = [j = a.columns.data()](entry_index k) { return j[k] <= j[k - 1] ? 1 : 0; };
  auto falls = vectorised_sum<std::make_unsigned_t<Index>>(begin + 1, end, fall);
  for (local_index i = rows.begin; i < rows.end; ++i) {
    const entry_index k = a.offsets[i] - a.index_base;
    if (k > begin && a.offsets[i + 1] > a.offsets[i]) falls -= fall(k);
  }
  return falls == 0 && are_finite(a.values.data(), begin, end);
}

/// Local. Whether this rank owns the columns of all those `rows`.
template <Scalar T, class Index>
[[gnu::always_inline]] inline bool stay_inside(const row_arrays<T, Index>& a, row_range rows,
                                               const index_map& cols) {
  const global_index first = cols.first() + a.index_base;
  if (!std::in_range<Index>(first + cols.owned())) return false;
  const auto outside = [j = a.columns.data(), low = static_cast<Index>(first),
                        high = static_cast<Index>(first + cols.owned() - 1)](entry_index k) {
    return static_cast<int>(j[k] < low) | static_cast<int>(j[k] > high);
  };
  return vectorised_sum<std::make_unsigned_t<Index>>(a.offsets[rows.begin] - a.index_base,
                                                     a.offsets[rows.end] - a.index_base,
                                                     outside) == 0;
}

/// Calls `f(t, run)` on each thread t for runs of the rows of `a`, which stay in the cache.
template <Scalar T, class Index, class F>
void for_runs_of_rows(const row_arrays<T, Index>& a, int threads, const F& f) {
  on_threads(threads, [&, n = static_cast<local_index>(a.offsets.size() - 1)](int t) {
    const local_index last = split_point(n, threads, t + 1);
    for (row_range run{0, split_point(n, threads, t)}; run.end < last;)
      f(t, run = {run.end, run.end + std::min(last - run.end, 128)});
  });
}

/// Local. Checks every entry, and returns the columns that `cols` does not own. Sets `canonical` to
/// whether every row is sorted without repeats.
template <Scalar T, class Index>
index_set find_ghosts(const row_arrays<T, Index>& a, const index_map& rows, const index_map& cols,
                      int threads, bool& canonical) {
  std::vector<index_set> found(threads);
  std::atomic<bool> all_sorted = true;
  const int base = a.index_base;
  const auto is_ghost = [j = a.columns.data(), first = cols.first() + base, owned = cols.owned()](
                            entry_index k) { return j[k] < first || j[k] >= first + owned; };
  for_runs_of_rows(a, threads, [&](int t, row_range run) {
    bool sorted = false;
    bool inside = false;
    run_in_lanes([&]() __attribute__((always_inline)) {
      sorted = are_canonical(a, run);
      inside = stay_inside(a, run, cols);
    });
    if (!sorted) all_sorted = false;
    for (local_index i = run.begin; i < run.end && !(sorted && inside); ++i) {
      const entry_index begin = a.offsets[i] - base;
      const entry_index after = a.offsets[i + 1] - base;
      if (sorted && (begin == after || (!is_ghost(begin) && !is_ghost(after - 1)))) continue;
      for (entry_index k = begin; k < after; ++k) {
        if (is_ghost(k)) found[t].insert(checked_column(a, rows, i, k));
        if (!sorted && !is_finite(a.values[k])) {
          fail("row ", rows.global(i) + base, " (on rank ", rows.rank, ") has the value ",
               a.values[k], " in column ", a.columns[k]);
        }
      }
    }
  });

  for (int t = 1; t < threads; ++t) found[0].insert(found[t].members());
  canonical = all_sorted;
  return std::move(found[0]);
}

/// Local. The local matrix whose row i is row i of `a`, checked, sorted and without repeats.
/// With `borrows` it uses in place the arrays that are so already.
template <Scalar T, class Index>
local_matrix<T> localised(const row_arrays<T, Index>& a, index_map rows,
                          const ownership& col_owners, int threads, bool borrows = false) {
  threads = threads_for(std::ssize(a.values), threads);
  index_map cols{col_owners, rows.rank};
  bool canonical = false;
  index_set ghosts = find_ghosts(a, rows, cols, threads, canonical);
  cols.adopt(ghosts);

  local_csr<T> out{cols.size(), buffer<entry_index>(a.offsets.size())};
  const int base = a.index_base;
  parallel_for(std::ssize(a.offsets), threads,
               [&](entry_index i) { out.offsets[i] = a.offsets[i] - base; });
  const global_index first = cols.first() + base;
  if (borrows && canonical && cols.ghosts.empty()) {
    out.values = view_of(a.values);
    if constexpr (std::is_same_v<Index, local_index>) {
      if (first == 0) out.columns = view_of(a.columns);
    }
    if (out.columns.empty()) {
      out.columns.resize(a.columns.size());
      parallel_for(std::ssize(a.columns), threads, [&](entry_index k) {
        out.columns[k] = static_cast<local_index>(a.columns[k] - first);
      });
    }
    return {std::move(rows), std::move(cols), std::move(out)};
  }
  out.resize_entries(a.values.size());
  const auto owned = static_cast<std::uint64_t>(cols.owned());
  const auto is_owned = [=](global_index j) {
    return static_cast<std::uint64_t>(j - first) < owned;
  };
  for_runs_of_rows(a, threads, [&](int /*t*/, row_range run) {
    if (stay_inside(a, run, cols)) {
      const entry_index begin = out.offsets[run.begin];
      const entry_index end = out.offsets[run.end];
      vectorised_for(begin, end, [=, j = a.columns.data(), to = out.columns.data()](entry_index k) {
        to[k] = static_cast<local_index>(j[k] - first);
      });
      std::copy(a.values.data() + begin, a.values.data() + end, out.values.data() + begin);
      return;
    }
    for (local_index i = run.begin; i < run.end; ++i) {
      const entry_index end = out.offsets[i + 1];
      entry_index next = out.offsets[i];
      for (entry_index k = next; k < end; ++k) {
        if (!is_owned(a.columns[k])) continue;
        out.columns[next] = static_cast<local_index>(a.columns[k] - first);
        out.values[next++] = a.values[k];
      }
      for (entry_index k = out.offsets[i]; next < end; ++k) {
        if (is_owned(a.columns[k])) continue;
        out.columns[next] = ghosts.number(a.columns[k] - base);
        out.values[next++] = a.values[k];
      }
    }
  });
  if (!canonical) {
    normalise(out, threads);
    const auto row_at = [&](local_index i) { return rows.global(i) + base; };
    check_sums(out, row_at, [&](local_index j) { return cols.global(j) + base; });
  }
  return {std::move(rows), std::move(cols), std::move(out)};
}

/// Collective. The caller's rows as a row-distributed local matrix.
template <Scalar T, class Index>
local_matrix<T> block_of_rows(const any_team& team, const row_arrays<T, Index>& a) {
  const auto [rows, cols] = owners_of(team, a);
  return localised(a, {rows, team.rank()}, cols, team.threads());
}

/// Local. The rows of a row-distributed matrix, with sorted global columns.
template <Scalar T>
csr_rows<T> globalised(const local_matrix<T>& a, int threads) {
  const local_csr<T>& in = a.entries;
  csr_rows<T> out{a.cols.owners.size(),
                  {in.offsets.begin(), in.offsets.end()},
                  std::vector<global_index>(in.columns.size()),
                  {in.values.begin(), in.values.end()},
                  a.cols.owned()};
  parallel_for(std::ssize(in.columns), threads,
               [&](entry_index k) { out.columns[k] = a.cols.global(in.columns[k]); });
  if (!a.cols.ghosts.empty()) normalise(out, threads);
  return out;
}

}  // namespace sparloom::detail
