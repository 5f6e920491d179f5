#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/detail/index_set.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>
#include <sparloom/storage/detail/spgemm/transpose.hpp>

namespace sparloom::detail {

/// A rank's numbering of one dimension: the indices that it owns, then the ghosts that it touches.
struct index_map {
  ownership owners;
  int rank;
  std::vector<global_index> ghosts{};  ///< sorted

  [[nodiscard]] global_index first() const { return owners.begin(rank); }
  [[nodiscard]] local_index owned() const { return owners.count(rank); }
  [[nodiscard]] bool owns(global_index i) const { return i >= first() && i < owners.end(rank); }

  [[nodiscard]] local_index size() const {
    return narrow<local_index>(owned() + std::ssize(ghosts),
                               "the number of rows or columns that one rank touches");
  }

  [[nodiscard]] global_index global(local_index i) const {
    return i < owned() ? first() + i : ghosts[i - owned()];
  }

  /// Makes the members of `touched` the ghosts, and numbers them there.
  void adopt(index_set& touched) {
    ghosts.resize(touched.members().size());
    touched.number_from(size() - static_cast<local_index>(ghosts.size()));
    ghosts = touched.members();
  }

  /// The local number of `i`, after `adopt(touched)`.
  [[nodiscard]] local_index local(global_index i, const index_set& touched) const {
    return owns(i) ? static_cast<local_index>(i - first()) : touched.number(i);
  }
};

/// `numbering` with each index replaced by `k` consecutive ones.
inline index_map widened(const index_map& numbering, int k) {
  std::vector<global_index> starts;
  for (int r = 0; r <= numbering.owners.ranks(); ++r)
    starts.push_back(numbering.owners.begin(r) * k);
  index_map wide{ownership(std::move(starts)), numbering.rank};
  for (const global_index other : numbering.ghosts) {
    for (int c = 0; c < k; ++c) wide.ghosts.push_back(other * k + c);
  }
  return wide;
}

/// The entries that one rank holds, in local numbers. Ghost columns are entries of x from other
/// ranks, and ghost rows are partial sums of y. A matrix without ghost rows on any rank is
/// row-distributed, like hypre's ParCSR.
template <Scalar T>
struct local_matrix {
  index_map rows;
  index_map cols;
  local_csr<T> entries{};  ///< with sorted columns in each row, unless a function says otherwise
};

/// Local. The same entries as a block of the transposed matrix.
template <Scalar T>
local_matrix<T> transposed(const local_matrix<T>& a, int threads) {
  return {a.cols, a.rows, transposed(a.entries, threads)};
}

/// Local. The same for the conjugate transpose.
template <Scalar T>
local_matrix<T> adjoint(const local_matrix<T>& a, int threads) {
  local_matrix<T> at = transposed(a, threads);
  if constexpr (is_complex<T>) {
    for (T& value : at.entries.values) value = std::conj(value);
  }
  return at;
}

/// Local. Calls `f(column)`, which may change it, for each entry in a ghost column. Those are
/// usually few, so one vectorised test skips 32 entries without any.
template <Scalar T, class F>
void for_ghost_entries(local_matrix<T>& a, const F& f) {
  constexpr std::size_t run = 32;
  const local_index owned = a.cols.owned();
  const std::span<local_index> columns = a.entries.columns;
  for (std::size_t at = 0; at < columns.size(); at += run) {
    if (columns.size() - at >= run) {
      local_index signs = -1;
      for (std::size_t k = 0; k < run; ++k) signs &= columns[at + k] - owned;
      if (signs < 0) continue;
    }
    for (local_index& j : columns.subspan(at, std::min(run, columns.size() - at))) {
      if (j >= owned) f(j);
    }
  }
}

/// Local. Forgets the ghosts that no entry uses, which would cost traffic.
template <Scalar T>
void drop_unused_ghosts(local_matrix<T>& a) {
  if (a.cols.ghosts.empty()) return;
  const local_index owned = a.cols.owned();
  std::vector<local_index> renumbered(a.cols.ghosts.size(), 0);
  for_ghost_entries(a, [&](local_index j) { renumbered[j - owned] = 1; });
  local_index kept = 0;
  for (std::size_t g = 0; g < renumbered.size(); ++g) {
    if (std::exchange(renumbered[g], owned + kept) != 0) a.cols.ghosts[kept++] = a.cols.ghosts[g];
  }
  if (kept == std::ssize(renumbered)) return;
  a.cols.ghosts.resize(kept);
  a.entries.cols = a.cols.size();
  for_ghost_entries(a, [&](local_index& j) { j = renumbered[j - owned]; });
}

}  // namespace sparloom::detail
