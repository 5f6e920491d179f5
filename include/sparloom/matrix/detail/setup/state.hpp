#pragma once

// What a `setup_matrix` holds, for the library's own setup code.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/partition/detail/product_route.hpp>
#include <sparloom/storage/detail/kernels/threaded_rows.hpp>

namespace sparloom::detail {

/// aᵢᵢ, Σⱼ|aᵢⱼ| and Σⱼ aᵢⱼ for each owned row.
template <Scalar T>
struct diagonal_and_l1_norms {
  buffer<T> diagonal;
  buffer<real_t<T>> l1_norm;
  buffer<T> row_sum;
  buffer<local_index> leftmost;  ///< the least of i and the columns of its nonzeros
  std::uint64_t pattern = 0;  ///< a fingerprint of where the entries are, which the same pass gives
};

/// Local. `a` is row-distributed.
template <Scalar T>
diagonal_and_l1_norms<T> diagonal_and_l1_norms_of(const local_matrix<T>& a, int threads) {
  const local_index n = a.rows.owned();
  diagonal_and_l1_norms<T> norms{buffer<T>(n), buffer<real_t<T>>(n), buffer<T>(n),
                                 buffer<local_index>(n)};
  const auto fill = [&](local_index i, local_index last) {
    const csr_pointers<T> in = a.entries.pointers();
    std::uint64_t pattern = 0;
    for (; i < last; ++i) {
      entry_index at = in.offsets[i];
      const entry_index end = in.offsets[i + 1];
      prefetch_ahead(in.values + at);
      prefetch_ahead(in.columns + at);
      while (at < end && in.values[at] == T{}) ++at;
      norms.leftmost[i] = at < end ? std::min(i, in.columns[at]) : i;

      at = in.offsets[i];  // and then that of the diagonal
      real_t<T> size = 0;
      T sum{};
      std::uint64_t of_row = (i + std::uint64_t{1}) << 32U;
      in.for_row(i, [&](local_index j, T value) {
        at += static_cast<entry_index>(static_cast<unsigned>(j) < static_cast<unsigned>(i));
        size += std::abs(value);
        sum += value;
        of_row = (of_row + static_cast<unsigned>(j)) * 0x9e3779b97f4a7c15U;
      });
      norms.diagonal[i] = at < end && in.columns[at] == i ? in.values[at] : T{};
      norms.l1_norm[i] = size;
      norms.row_sum[i] = sum;
      pattern += hash(of_row);
    }
    return pattern;
  };
  for (const std::uint64_t share : of_ranges(n, threads, fill)) norms.pattern += share;
  for (const global_index ghost : a.cols.ghosts) norms.pattern = hash(norms.pattern + ghost);
  return norms;
}

/// Collective. For products with vectors of V, given the `halo` of the row-distributed `a`.
template <Scalar V, Scalar T>
product_routes routes_of(const network& net, const local_matrix<T>& a, const route& halo,
                         std::optional<entry_index> nnz) {
  return {faster_route<V>(halo, net, a.cols.owners, a.cols.ghosts, {}, direction::expand),
          {a.rows.owned(), 0, a.rows.owned()},
          nnz};
}

/// The answers that `matrix_analysis` has given so far.
struct known_properties {
  std::optional<double> asymmetry{};
  std::optional<std::array<std::int64_t, 2>> row_majorities{};
  std::optional<int> block_size{};
  std::optional<bool> symmetrisable{};
  std::optional<bool> expander{};
  std::optional<std::array<double, 2>> long_links{};
  std::optional<std::vector<int>> saddle_point_fields{};
};

/// The entries, and whatever has been derived from them so far.
template <Scalar T>
struct setup_state {
  network net;
  local_format<T> format;
  local_matrix<T> a;  ///< row-distributed
  std::optional<basic_matrix<T>> stored{};
  std::optional<route> known_halo{};
  std::optional<diagonal_and_l1_norms<T>> known_norms{};
  known_properties analysed{};
  std::optional<entry_index> known_nnz{};

  /// Collective the first time. The route that brings the ghosts.
  const route& halo() {
    if (!known_halo) {
      known_halo = agree(net.team, [&] { return halo_route(net, a.cols.owners, a.cols.ghosts); });
    }
    return *known_halo;
  }

  /// Collective the first time. The entries on all ranks.
  entry_index nnz() {
    if (!known_nnz) known_nnz = sum_all(net.team, a.entries.offsets.back());
    return *known_nnz;
  }

  /// Collective. For products with vectors of V.
  template <Scalar V>
  product_routes routes() {
    const entry_index entries = nnz();
    return routes_of<V>(net, a, halo(), entries);
  }

  /// Local.
  diagonal_and_l1_norms<T>& norms() {
    if (!known_norms) known_norms = diagonal_and_l1_norms_of(a, net.team.threads());
    return *known_norms;
  }
};

/// Local. The row-distributed `a`, with the transport, storage and schedule of `like`.
template <Scalar T>
setup_matrix<T> with_same_layout(const setup_matrix<T>& like, local_matrix<T> a) {
  const setup_state<T>& from = state_of(like);
  return setup_matrix<T>(
      std::make_shared<setup_state<T>>(setup_state<T>{from.net, from.format, std::move(a)}));
}

/// Collective. `setup_matrix::with_ghosts` for values that are known to fit, without its checked
/// reductions.
template <class V, Scalar T>
std::vector<V> with_ghosts_of(const setup_matrix<T>& a, std::span<const V> owned, int width = 1) {
  std::vector<V> all(owned.size() + a.ghosts().size() * width);
  std::ranges::copy(owned, all.begin());
  fetch_ghosts<V>(a.team(), state_of(a).halo(), all, width);
  return all;
}

/// Local. The entries of `a`, which are copied only if they are shared or borrowed.
template <Scalar T>
// NOLINTNEXTLINE(performance-unnecessary-value-param): the caller gives `a` up
local_matrix<T> release(setup_matrix<T> a) {
  if (is_shared(a) || is_view(state_of(a).a.entries.offsets)) return state_of(a).a;
  return std::move(state_of(a).a);
}

}  // namespace sparloom::detail
