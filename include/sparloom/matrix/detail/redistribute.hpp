#pragma once

#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/assembly/localise.hpp>
#include <sparloom/matrix/redistribute.hpp>
#include <sparloom/schedule/contiguous.hpp>

namespace sparloom {

template <Scalar T>
ownership balanced_by_nonzeros(const any_team& team, const csr_rows<T>& rows) {
  return detail::agree(team, [&] {
    const ownership now = detail::owners_of(team, rows.view()).first;
    const std::vector<entry_index> counts = detail::gather_each(team, rows.offsets.back());
    const entry_index before = std::reduce(counts.begin(), counts.begin() + team.rank());
    const entry_index total = std::reduce(counts.begin(), counts.end());
    if (total == 0) return ownership::even(now.size(), team.size());

    std::vector<global_index> starts(team.size() + 1, 0);
    for (int r = 1; r < team.size(); ++r) {
      const entry_index cut = detail::split_point(total, team.size(), r) - before;
      if (cut <= 0 || cut > rows.offsets.back()) continue;  // another rank finds this one
      starts[r] = now.begin(team.rank()) + detail::row_nearest(rows.offsets, cut);
    }
    starts.back() = now.size();
    detail::max_each(team, starts);
    return ownership(std::move(starts));
  });
}

template <Scalar T>
csr_rows<T> redistribute(const any_team& team, const csr_rows<T>& rows, const ownership& to) {
  return detail::agree(team, [&] {
    const ownership from = detail::owners_of(team, rows.view()).first;
    detail::check_new_owners(team, from, to, "the rows");
    std::vector<entry_index> lengths(rows.offsets.size());
    std::adjacent_difference(rows.offsets.begin(), rows.offsets.end(), lengths.begin());
    lengths = detail::shifted<entry_index>(team, std::span(lengths).subspan(1), from, to);

    csr_rows<T> moved{rows.cols};
    std::partial_sum(lengths.begin(), lengths.end(), std::back_inserter(moved.offsets));
    const auto before = [&](std::int64_t i) { return rows.offsets[i]; };
    const auto after = [&](std::int64_t i) { return moved.offsets[i]; };
    moved.columns = detail::shifted<global_index>(team, rows.columns, from, to, before, after);
    moved.values = detail::shifted<T>(team, rows.values, from, to, before, after);
    if (rows.cols != from.size()) moved.owned_cols = rows.owned_cols;
    return moved;
  });
}

}  // namespace sparloom
