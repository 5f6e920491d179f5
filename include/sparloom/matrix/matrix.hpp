#pragma once

// Building a `matrix`: from each rank's rows to the entries that its partitioner gives to each.

#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/matrix/matrix_api.hpp>
#include <sparloom/storage/detail/sliced.hpp>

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

/// A copy of the pattern of the caller's arrays, by which new values find their places.
template <Scalar T, class Index>
class kept_pattern {
 public:
  /// Local. `direct` says that the arrays went into the storage as they were.
  kept_pattern(const row_arrays<T, Index>& a, const engine<T>& stored, placement where, bool direct)
      : offsets_(a.offsets.begin(), a.offsets.end()),
        columns_(a.columns.begin(), a.columns.end()),
        arrays_{a.cols, offsets_, columns_, a.values, a.owned_cols, a.index_base},
        rows_{stored.rows().owners, stored.rows().rank},
        where_(std::move(where)) {
    if (direct) split_.emplace(arrays_, rows_, stored.cols().owners, stored.team().threads());
  }

  kept_pattern(const kept_pattern&) = delete;
  kept_pattern& operator=(const kept_pattern&) = delete;

  /// Collective. Unsorted rows are sorted again, and entries that other ranks hold are sent again.
  void refill(engine<T>& stored, std::span<const T> values) {
    const any_team& team = stored.team();
    if (values.size() != columns_.size()) {
      fail("there are ", values.size(), " new values on rank ", team.rank(),
           ", but the matrix was built from ", columns_.size());
    }
    arrays_.values = values;
    if (split_ && all_finite(values, team.threads())) {
      split_->take_values(arrays_, team.threads());
      return stored.refill(*split_);
    }
    const local_matrix<T> a =
        placed(team, localised(arrays_, rows_, stored.cols().owners, team.threads()), where_);
    stored.refill({a, team.threads()});
  }

 private:
  buffer<entry_index> offsets_;
  buffer<Index> columns_;
  row_arrays<T, Index> arrays_;
  index_map rows_;
  placement where_;
  std::optional<diag_offd<T>> split_;
};

/// Collective. Refuses policies whose run-time parameters differ between the ranks.
inline void require_same_layout(const network& net, const placement& where, global_index rows,
                                global_index cols) {
  if (!same_on_all_ranks(net.team, net.routes.id)) {
    fail("the ranks disagree on the transport");
  }
  require_same(net.team, where.grid.rows, "the rows of the process grid");
  std::uint64_t sample = hash(digest_of(where.expand)) + digest_of(where.fold);
  constexpr std::uint64_t probes = 16;
  for (std::uint64_t k = 0; where.holder && rows > 0 && cols > 0 && k < probes; ++k) {
    sample = hash(sample) + where.holder(static_cast<global_index>(hash(k) % rows),
                                         static_cast<global_index>(hash(k + probes) % cols));
  }
  if (!same_on_all_ranks(net.team, sample)) fail("the ranks disagree on the partitioner");
}

template <Scalar T, class Index>
basic_matrix<T> build_matrix(const composition<T>& how, const row_arrays<T, Index>& rows,
                             csr_rows<T>* to_release) {
  const any_team& team = how.net.team;
  const std::pair owners = owners_of(team, rows);
  const ownership& row_owners = owners.first;
  const ownership& col_owners = owners.second;
  const index_map mine{row_owners, team.rank()};
  const placement where = how.place(row_owners, col_owners);
  require_same_layout(how.net, where, row_owners.size(), col_owners.size());
  if (!same_on_all_ranks(team, (how.refillable ? 1 : 0) + (how.defers ? 2 : 0))) {
    require_same(team, how.refillable, "refillable");
    require_same(team, how.defers, "borrows or defers");
  }
  auto release = [&, none = csr_rows<T>{}]() mutable {
    sync_errors(team);
    if (to_release != nullptr) *to_release = std::move(none);
    to_release = nullptr;
  };
  const bool stays = !where.holder || team.size() == 1;
  if (how.defers && stays && !how.refillable) {
    local_matrix<T> a = localised(rows, mine, col_owners, team.threads(), how.borrows);
    release();
    return basic_matrix<T>(engine<T>::keeping(how.net, how.format, std::move(a), where));
  }
  const bool direct = stays && !on_any_rank(team, !is_canonical(rows, team.threads()));
  const auto stored = [&](const diag_offd<T>& a) {
    engine<T> made(how.net, how.format, a, where);
    if (!how.refillable) return basic_matrix<T>(std::move(made));
    const auto kept = std::make_shared<kept_pattern<T, Index>>(rows, made, where, direct);
    return basic_matrix<T>(std::move(made), [kept](engine<T>& to, std::span<const T> values) {
      kept->refill(to, values);
    });
  };
  const auto stored_after_sorting = [&] {
    local_matrix<T> a = localised(rows, mine, col_owners, team.threads());
    if (!how.refillable) release();
    a = placed(team, std::move(a), where);
    return stored({a, team.threads()});
  };
  basic_matrix<T> made =
      direct ? stored({rows, mine, col_owners, team.threads()}) : stored_after_sorting();
  release();
  return made;
}

}  // namespace sparloom::detail
