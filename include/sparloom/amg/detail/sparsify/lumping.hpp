#pragma once

// Where the entries go that a sparsification drops. Row sums stay, and a Hermitian matrix stays
// Hermitian; if it is complex too, only the real parts of its row sums can stay.

#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/strength.hpp>
#include <sparloom/amg/detail/sparsify/drop_weights.hpp>

namespace sparloom::detail {

/// Collective. What stays of `from`, plus `shares`, if given, which has a value for each entry.
/// The diagonal takes the rest. In a Hermitian matrix, a share in (i, k) is mirrored in (k, i) and
/// taken off (k, k).
template <Scalar T>
local_matrix<T> lumped(const network& net, bool hermitian, const weighted_matrix<T>& from,
                       double tolerance, const buffer<T>* shares = nullptr) {
  const local_csr<T>& in = from.a.entries;
  const int threads = net.team.threads();
  const bool mirrors = hermitian && shares != nullptr;
  const index_map& rows = mirrors ? from.a.cols : from.a.rows;
  local_csr<T> mirrored;
  if (mirrors) mirrored = transposed<T>({in.cols, in.offsets, in.columns, *shares}, threads);

  const auto share_of = [&](entry_index k) { return shares != nullptr ? (*shares)[k] : T{}; };
  const auto terms = [&](local_index i, sparse_accumulator<T>& row) {
    T rest{};
    if (i < in.rows()) {
      for (entry_index k = in.offsets[i]; k < in.offsets[i + 1]; ++k) {
        const T share = share_of(k);
        const bool stays = from.stays(k, tolerance);
        if (stays) row.add(in.columns[k], in.values[k] + share);
        rest += stays ? -share : in.values[k];
      }
    }
    if (mirrors) {
      mirrored.for_row(i, [&](local_index j, T share) {
        if (share != T{}) row.add(j, conjugate(share));
        rest -= share;
      });
    }
    if (rest != T{}) row.add(i, hermitian ? T{std::real(rest)} : rest);
  };
  buffer<entry_index> work = in.offsets;
  work.resize(rows.size() + 1, in.offsets.back());
  local_matrix<T> thin = row_distributed<T>(
      net, {rows, from.a.cols, build_rows<T>(work, in.cols, threads, column_order::sorted, terms)});
  drop_unused_ghosts(thin);
  return thin;
}

/// Collective. Each dropped entry (i, j), shared out among the strong neighbours of j that row i
/// keeps, in proportion to their strength.
template <Scalar T>
buffer<T> shares_of_neighbours(const network& net, const weighted_matrix<T>& from,
                               const diagonal_and_l1_norms<T>& norms, double tolerance) {
  constexpr double strong_from = 0.25;
  const local_matrix<T>& a = from.a;
  const route halo = halo_route(net, a.cols.owners, a.cols.ghosts);
  const strength<T> links(net.team, a, halo, norms, strong_from);
  local_matrix<T> around = a;
  append_ghost_rows(net.team, halo, a.cols.ghosts, around);
  const entry_finder find(a, around.cols);

  buffer<T> shares(a.entries.values.size(), T{});
  parallel_for(a.rows.owned(), net.team.threads(), [&](local_index i) {
    std::vector<std::pair<entry_index, real_t<T>>> takers;
    for (entry_index k = a.entries.offsets[i]; k < a.entries.offsets[i + 1]; ++k) {
      if (from.stays(k, tolerance)) continue;
      const local_index j = a.entries.columns[k];
      real_t<T> total = 0;
      takers.clear();
      around.entries.for_row(j, [&](local_index neighbour, T value) {
        if (!links.strong(j, value)) return;
        const entry_index at = find(i, neighbour);
        if (at == entry_finder::absent || !from.stays(at, tolerance)) return;
        total += takers.emplace_back(at, links.weight(j, value)).second;
      });
      for (const auto& [at, weight] : takers) shares[at] += weight / total * a.entries.values[k];
    }
  });
  return shares;
}

/// Collective. Falgout and Schroder's lumping onto strong neighbours. It comes with no bound on the
/// diagonal, so a level where it takes most of one is lumped on the diagonal instead.
template <Scalar T>
local_matrix<T> lumped_on_neighbours(const network& net, bool hermitian,
                                     const weighted_matrix<T>& from, double tolerance) {
  const diagonal_and_l1_norms<T> before = diagonal_and_l1_norms_of(from.a, net.team.threads());
  const buffer<T> shares = shares_of_neighbours(net, from, before, tolerance);
  local_matrix<T> thin = lumped(net, hermitian, from, tolerance, &shares);
  const diagonal_and_l1_norms<T> after = diagonal_and_l1_norms_of(thin, net.team.threads());
  bool spoilt = false;
  for (std::size_t i = 0; i < before.diagonal.size(); ++i) {
    if (before.diagonal[i] == T{}) continue;
    spoilt |= std::real(after.diagonal[i] / before.diagonal[i]) < real_t<T>{0.25F};
  }
  if (on_any_rank(net.team, spoilt)) return lumped(net, hermitian, from, tolerance);
  return thin;
}

}  // namespace sparloom::detail
