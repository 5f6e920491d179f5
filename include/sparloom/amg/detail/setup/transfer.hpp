#pragma once

// What lies between two levels, and what it carries down.

#include <cmath>
#include <optional>
#include <utility>

#include <sparloom/amg/detail/level.hpp>
#include <sparloom/matrix/detail/setup/numeric_rap.hpp>

namespace sparloom::detail {

template <Scalar T>
struct transfer {
  local_matrix<T> p;
  local_matrix<T> r;  ///< the local adjoint of p
  route halo;         ///< of the ghost columns of p, and so of the ghost rows of r
  coarse_roots roots{};
  entry_index nnz = 0;                      ///< of p on all ranks
  std::optional<numeric_rap<T>> numeric{};  ///< from the first update on
  int run = 1;  ///< every `run`-th rank of the fine level's team is in the coarse level's
};

/// Collective.
template <Scalar T>
transfer<T> transfer_by(const network& net, local_matrix<T> p) {
  local_matrix<T> r = adjoint(p, net.team.threads());
  route halo = halo_route(net, p.cols.owners, p.cols.ghosts);
  return {std::move(p), std::move(r), std::move(halo)};
}

/// Collective. R A P, with the R of `between`.
template <Scalar T>
local_matrix<T> galerkin_product(const level<T>& fine, const transfer<T>& between,
                                 local_matrix<T>& p) {
  return rap_of(fine.team(), between.r, between.halo, fine.a, fine.halo, p);
}

/// Collective. The coarse level's `diagonal_scale`: |R| · m · |P| · 1.
template <Scalar T>
buffer<real_t<T>> coarse_diagonal_scale(const level<T>& fine, const transfer<T>& between) {
  using real = real_t<T>;
  const local_matrix<T>& p = between.p;
  const local_matrix<T>& r = between.r;
  buffer<real> spread(fine.size());
  parallel_for(fine.size(), fine.team().threads(), [&](local_index i) {
    real sum = 0;
    p.entries.for_row(i, [&](local_index, T weight) { sum += std::abs(weight); });
    spread[i] = fine.diagonal_scale[i] * sum;
  });
  buffer<real> scale(r.rows.size());
  parallel_for(r.rows.size(), fine.team().threads(), [&](local_index c) {
    real sum = 0;
    r.entries.for_row(c, [&](local_index i, T weight) { sum += std::abs(weight) * spread[i]; });
    scale[c] = sum;
  });
  add_to_owners<real>(fine.team(), between.halo, scale);
  scale.resize(r.rows.owned());
  return scale;
}

}  // namespace sparloom::detail
