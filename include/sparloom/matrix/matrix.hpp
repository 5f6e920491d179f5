#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/assembly/refill.hpp>
#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/matrix/matrix_api.hpp>
#include <sparloom/storage/detail/automatic.hpp>

namespace sparloom::detail {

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
basic_matrix<T> build_matrix(const composition<T>& how,
                             const csr_arrays<T, entry_index, Index>& rows,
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
  const bool stays = !where.holder || team.size() == 1;
  if (how.defers && stays && !how.refillable) {
    local_matrix<T> a = localised(rows, mine, col_owners, team.threads(), how.borrows);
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
  auto release = [&, none = csr_rows<T>{}]() mutable {
    sync_errors(team);
    if (to_release != nullptr) *to_release = std::move(none);
    to_release = nullptr;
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
