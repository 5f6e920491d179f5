#pragma once

#include <utility>
#include <vector>

#include <sparloom/comm/detail/planned_ranks.hpp>
#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/partition/partitioner.hpp>
#include <sparloom/storage/csr.hpp>

namespace sparloom::detail {

/// For each rank, the nonzeros, ghost rows and ghost columns of the block that it would hold.
struct footprints {
  explicit footprints(int ranks) : nnz(ranks), rows(ranks), cols(ranks) {}

  std::vector<entry_index> nnz;
  std::vector<std::vector<global_index>> rows;  ///< sorted
  std::vector<std::vector<global_index>> cols;
};

/// Local. The footprints of all `ranks`, once the pattern of `whole` is placed as `where` says.
template <Scalar T>
footprints footprints_of(const planned_ranks& ranks, const local_csr<T>& whole,
                         const ownership& rows, const ownership& cols, const placement& where) {
  const int threads = ranks.team().threads();
  std::vector<footprints> parts(threads, footprints(rows.ranks()));
  on_threads(threads, [&](int t) {
    footprints& found = parts[t];
    const local_index end = split_point(whole.rows(), threads, t + 1);
    for (local_index i = split_point(whole.rows(), threads, t); i < end; ++i) {
      const int owner = rows.owner(i);
      for (entry_index k = whole.offsets[i]; k < whole.offsets[i + 1]; ++k) {
        const global_index j = whole.columns[k];
        const int rank = where.holder ? checked_holder(where.holder, i, j, rows.ranks()) : owner;
        ++found.nnz[rank];
        std::vector<global_index>& sums = found.rows[rank];
        if (rank != owner && (sums.empty() || sums.back() != i)) sums.push_back(i);
        if (j < cols.begin(rank) || j >= cols.end(rank)) found.cols[rank].push_back(j);
      }
    }
  });

  footprints& all = parts.front();
  ranks.for_each([&](int rank) {
    const auto append = [](std::vector<global_index>& to, std::vector<global_index> more) {
      to.insert(to.end(), more.begin(), more.end());
    };
    for (int t = 1; t < threads; ++t) {
      all.nnz[rank] += parts[t].nnz[rank];
      append(all.rows[rank], std::move(parts[t].rows[rank]));
      append(all.cols[rank], std::move(parts[t].cols[rank]));
    }
    keep_distinct(all.cols[rank]);
    all.cols[rank].shrink_to_fit();
  });
  return std::move(all);
}

}  // namespace sparloom::detail
