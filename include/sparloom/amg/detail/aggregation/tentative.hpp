#pragma once

// The tentative prolongator: the near-nullspace cut up by aggregate.

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/aggregation/aggregates.hpp>
#include <sparloom/core/detail/lapack.hpp>

namespace sparloom::detail {

/// The aggregates that a rank's rows belong to, in local numbers.
struct local_aggregates {
  static constexpr local_index none = -1;

  local_aggregates(aggregates all, int rank, int threads)
      : numbering{all.owners, rank}, of(all.of.size()), roots(std::move(all.roots)) {
    index_set others;
    const global_index first = numbering.first();
    const global_index end = first + numbering.owned();
    for (const global_index g : std::span(all.of).first(all.owners.ranks() > 1 ? of.size() : 0)) {
      if ((g < first || g >= end) && g != no_aggregate) others.insert(g);
    }
    numbering.adopt(others);
    parallel_for(std::ssize(of), threads, [&](entry_index i) {
      of[i] = all.of[i] == no_aggregate ? none : numbering.local(all.of[i], others);
    });
  }

  index_map numbering;
  buffer<local_index> of;
  buffer<local_index> roots;
};

/// Collective. The aggregates of the ghosts too.
template <Scalar T>
local_aggregates with_ghost_aggregates(const level<T>& fine, aggregates all) {
  all.of.resize(fine.a.cols.size());
  fetch_ghosts<global_index>(fine.team(), fine.halo, all.of);
  return {std::move(all), fine.team().rank(), fine.team().threads()};
}

/// B = Q R for the k modes B on each of `count` aggregates, from their Gram matrix, which unlike B
/// can be summed across ranks. Dependent modes are dropped, and leave zero columns in Q and zero
/// rows in R. Replaces each of the `grams` by the matrix that takes B to Q, and returns each R. All
/// are k × k, row by row.
template <Scalar W>
std::vector<W> factorise_grams(std::vector<W>& grams, local_index count, int k) {
  constexpr double dependent = 1e-12;
  const auto at = [k](int row, int column) { return std::size_t{1} * row * k + column; };
  const std::size_t square = at(k, 0);
  std::vector<W> triangles(count * square);
  std::vector<double> norms(k);
  std::vector<int> order(k);
  std::vector<double> work(2 * norms.size());
  std::vector<W> u(lapack::room_for(k));
  for (std::size_t first = 0; first < triangles.size(); first += square) {
    W* const gram = &grams[first];
    W* const r = &triangles[first];
    for (int c = 0; c < k; ++c) norms[c] = std::sqrt(std::real(gram[at(c, c)]));
    for (int a = 0; a < k; ++a) {
      for (int b = 0; b < k; ++b) {
        const double scale = norms[a] * norms[b];
        u[at(b, a)] = scale == 0 ? 0 : gram[at(a, b)] / scale;  // LAPACK goes by columns
      }
    }
    int rank = 0;
    int info = 0;
    lapack::pstrf('U', k, u.data(), k, order.data(), rank, dependent, work.data(), info);
    for (int a = 0; a < rank; ++a) {
      for (int b = a; b < k; ++b) r[at(a, order[b] - 1)] = u[at(b, a)] * norms[order[b] - 1];
    }
    lapack::trti2('U', 'N', rank, u.data(), k, info);
    std::fill_n(gram, square, W{});
    for (int a = 0; a < rank; ++a) {
      for (int b = a; b < rank; ++b) gram[at(order[a] - 1, b)] = u[at(b, a)] / norms[order[a] - 1];
    }
  }
  return triangles;
}

/// The modes, orthonormal on each aggregate, and their coefficients, which are the coarse modes.
template <Scalar T>
struct orthonormal_modes {
  buffer<T> q;  ///< row by row
  near_nullspace<T> coarse;
};

/// Collective.
template <Scalar T>
orthonormal_modes<T> orthonormalised(const level<T>& fine, const local_aggregates& groups) {
  using wide = wide_t<T>;
  const int k = fine.unknowns.modes.cols;
  const std::size_t square = std::size_t{1} * k * k;
  const auto takes_part = [&](local_index i) {
    return groups.of[i] != local_aggregates::none && fine.norms.diagonal[i] != T{} &&
           fine.norms.l1_norm[i] > std::abs(fine.norms.diagonal[i]);
  };
  const auto modes_at = [&](local_index i) {
    return &fine.unknowns.modes.values[std::size_t{1} * i * k];
  };

  std::vector<wide> factors(groups.numbering.size() * square);
  for (local_index i = 0; i < fine.size(); ++i) {
    if (!takes_part(i)) continue;
    wide* gram = &factors[groups.of[i] * square];
    for (int a = 0; a < k; ++a) {
      for (int b = 0; b < k; ++b) *gram++ += times<wide>(conjugate(modes_at(i)[a]), modes_at(i)[b]);
    }
  }
  const route way =
      halo_route(network(fine.team()), groups.numbering.owners, groups.numbering.ghosts);
  add_to_owners<wide>(fine.team(), way, factors, square);
  const std::vector<wide> r = factorise_grams(factors, groups.numbering.owned(), k);
  fetch_ghosts<wide>(fine.team(), way, factors, square);

  buffer<T> q(fine.unknowns.modes.values.size());
  parallel_for(fine.size(), fine.team().threads(), [&](local_index i) {
    const int terms = takes_part(i) ? k : 0;
    for (int b = 0; b < k; ++b) {
      wide sum{};
      for (int a = 0; a < terms; ++a)
        sum +=
            times<wide>(modes_at(i)[a], factors[(groups.of[i] * std::size_t{1} * k + a) * k + b]);
      q[std::size_t{1} * i * k + b] = static_cast<T>(sum);
    }
  });
  near_nullspace<T> coarse{k, {k, std::vector<T>(r.begin(), r.end())}};
  return {std::move(q), std::move(coarse)};
}

/// Collective. The same as a matrix.
template <Scalar T>
local_prolongation<T> piecewise_orthonormal(const level<T>& fine, const local_aggregates& groups) {
  auto [q, coarse] = orthonormalised(fine, groups);
  const int k = coarse.block_size;
  const index_map cols = widened(groups.numbering, k);
  local_csr<T> t{cols.size()};
  for (local_index i = 0; i < fine.size(); ++i) {
    for (int b = 0; b < k; ++b) {
      const T value = q[std::size_t{1} * i * k + b];
      if (value == T{}) continue;
      t.columns.push_back(groups.of[i] * k + b);
      t.values.push_back(value);
    }
    t.offsets.push_back(std::ssize(t.values));
  }
  return {{fine.a.rows, cols, std::move(t)}, std::move(coarse)};
}

}  // namespace sparloom::detail
