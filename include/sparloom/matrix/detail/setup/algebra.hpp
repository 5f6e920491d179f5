#pragma once

// Row-distributed matrices made from others. `halo` always brings the ghosts of `a`.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>
#include <sparloom/storage/detail/spgemm/triple_product.hpp>

namespace sparloom::detail {

/// Local. Row i is row `rows[i]` of `a`, with column j as `renumbered[j]` unless that is negative.
/// Columns stay sorted if the new numbers rise with the old.
template <Scalar T>
local_csr<T> extracted(const local_csr<T>& a, std::span<const local_index> rows,
                       std::span<const local_index> renumbered, local_index cols, int threads) {
  buffer<entry_index> work(rows.size() + 1);
  work[0] = 0;
  for (std::size_t k = 0; k < rows.size(); ++k)
    work[k + 1] = work[k] + a.offsets[rows[k] + 1] - a.offsets[rows[k]];
  const auto fill = [&](const row_share<T>& share) {
    const entry_index most = work[share.rows.end] - work[share.rows.begin];
    share.reserve(most);
    share.out.resize_entries(most);
    entry_index next = 0;
    for (local_index k = share.rows.begin; k < share.rows.end; ++k) {
      a.for_row(rows[k], [&next, to = renumbered.data(), columns = share.out.columns.data(),
                          values = share.out.values.data()](local_index j, T value) {
        values[next] = value;
        next += static_cast<entry_index>((columns[next] = to[j]) >= 0);
      });
      share.ends[k - share.rows.begin] = next;
    }
    share.out.resize_entries(next);
  };
  local_csr<T> out = build_in_shares<T>(work, cols, threads_for(work.back(), threads), fill);
  release_spare_capacity(out.columns);
  release_spare_capacity(out.values);
  return out;
}

/// Collective. A(rows, cols), for sorted lists of owned rows and owned columns.
template <Scalar T>
local_matrix<T> submatrix_of(const any_team& team, const local_matrix<T>& a, const route& halo,
                             std::span<const local_index> rows, std::span<const local_index> cols) {
  index_map row_map{ownership::from_counts(team, std::ssize(rows)), team.rank()};
  index_map col_map{ownership::from_counts(team, std::ssize(cols)), team.rank()};
  std::vector<local_index> renumbered(a.cols.size(), -1);
  local_index next = 0;
  for (const local_index j : cols) renumbered[j] = next++;
  fetch_ghosts<local_index>(team, halo, renumbered);
  for (local_index j = a.cols.owned(); j < a.cols.size(); ++j) {
    if (renumbered[j] < 0) continue;
    const global_index first = col_map.owners.begin(a.cols.owners.owner(a.cols.global(j)));
    col_map.ghosts.push_back(first + std::exchange(renumbered[j], next++));
  }
  local_matrix<T> part{std::move(row_map), std::move(col_map)};
  part.entries = extracted<T>(a.entries, rows, renumbered, next, team.threads());
  drop_unused_ghosts(part);
  return part;
}

/// Local. A + factor · B, which have the same owners.
template <Scalar T>
local_matrix<T> sum_of(const local_matrix<T>& a, const local_matrix<T>& b, T factor, int threads) {
  index_map cols{a.cols.owners, a.cols.rank};
  index_set ghosts;
  ghosts.insert(a.cols.ghosts);
  ghosts.insert(b.cols.ghosts);
  cols.adopt(ghosts);
  const auto terms = [&, owned = cols.owned()](local_index i, sparse_accumulator<T>& row) {
    const auto add = [&](const local_matrix<T>& m, T weight) {
      m.entries.for_row(i, [&](local_index j, T value) {
        row.add(j < owned ? j : ghosts.number(m.cols.global(j)), times(weight, value));
      });
    };
    add(a, T{1});
    add(b, factor);
  };
  return {a.rows, cols,
          build_rows<T>(a.entries.offsets, cols.size(), threads, column_order::sorted, terms)};
}

/// Collective. R A P, where the columns of `r` are this rank's rows of A, so that its rows may be
/// other ranks'; `way` serves those. Each rank multiplies out its own rows of A, and partial coarse
/// rows are added up at their owners. Meanwhile `p` holds ghost rows too; a failure may leave them
/// until the next call.
template <Scalar T>
local_matrix<T> rap_of(const any_team& team, const local_matrix<T>& r, const route& way,
                       const local_matrix<T>& a, const route& halo, local_matrix<T>& p) {
  keep_owned_rows(p);
  append_ghost_rows(team, halo, a.cols.ghosts, p);
  local_matrix<T> partial{r.rows, p.cols};
  partial.entries = product_of_three(r.entries, a.entries, p.entries, team.threads());
  keep_owned_rows(p);
  drop_unused_ghosts(p);
  partial = row_distributed(team, way, std::move(partial));
  drop_unused_ghosts(partial);
  return partial;
}

/// Collective. The square `a` with the rows within `layers` edges of this rank's as ghost rows.
template <Scalar T>
local_matrix<T> with_ghost_layers(const network& net, local_matrix<T> a, int layers) {
  for (int layer = 0; layer < layers; ++layer) {
    const std::vector<global_index> wanted = a.cols.ghosts;
    keep_owned_rows(a);
    append_ghost_rows(net.team, halo_route(net, a.cols.owners, wanted), wanted, a);
  }
  return a;
}

/// Local. The entries of the square `a` whose columns are among its rows, ghost rows included.
template <Scalar T>
local_csr<T> principal_part(const local_matrix<T>& a, int threads) {
  std::vector<local_index> rows(a.rows.size());
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<local_index> renumbered(rows.begin(), rows.begin() + a.rows.owned());
  for (const global_index column : a.cols.ghosts) {
    const auto at = std::ranges::lower_bound(a.rows.ghosts, column);
    const bool inside = at != a.rows.ghosts.end() && *at == column;
    renumbered.push_back(inside ? rows[a.rows.owned() + (at - a.rows.ghosts.begin())] : -1);
  }
  local_csr<T> part = extracted<T>(a.entries, rows, renumbered, a.rows.size(), threads);
  if (!a.rows.ghosts.empty()) normalise(part, threads);
  return part;
}

}  // namespace sparloom::detail
