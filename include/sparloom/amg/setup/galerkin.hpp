#pragma once

#include <utility>

#include <sparloom/amg/level.hpp>
#include <sparloom/matrix/spgemm/sparse_product.hpp>
#include <sparloom/storage/spgemm/triple_product.hpp>

namespace sparloom::detail {

/// Collective. R A P in whole rows, where `r` is the local adjoint of `p`. Each rank multiplies out
/// its own rows of A, and partial coarse rows are added up at their owners. It lends `p` the rows
/// that it needs from other ranks, which a failure may leave there until the next product.
template <Scalar T>
local_matrix<T> galerkin_product(const level<T>& fine, const local_matrix<T>& r,
                                 local_matrix<T>& p) {
  const any_team& team = fine.team();
  keep_owned_rows(p);
  append_ghost_rows(team, fine.halo, fine.a.cols.ghosts, p);
  local_matrix<T> partial{r.rows, p.cols,
                          product_of_three(r.entries, fine.a.entries, p.entries, team.threads())};
  keep_owned_rows(p);
  drop_unused_ghosts(p);
  partial = row_distributed(fine.net, std::move(partial));
  drop_unused_ghosts(partial);
  return partial;
}

/// Collective. The coarse level's mass: the absolute row sums of |R| M |P|.
template <Scalar T>
buffer<real_t<T>> coarse_diagonal_scale(const level<T>& fine, const local_matrix<T>& r,
                                        const local_matrix<T>& p) {
  using real = real_t<T>;
  buffer<real> spread(fine.size());
  parallel_for(fine.size(), fine.team().threads(), [&](local_index i) {
    real sum = 0;
    p.entries.for_row(i, [&](local_index, T weight) { sum += std::abs(weight); });
    spread[i] = fine.mass[i] * sum;
  });
  buffer<real> mass(r.rows.size());
  parallel_for(r.rows.size(), fine.team().threads(), [&](local_index c) {
    real sum = 0;
    r.entries.for_row(c, [&](local_index i, T weight) { sum += std::abs(weight) * spread[i]; });
    mass[c] = sum;
  });
  add_to_owners<real>(fine.team(), halo_route(fine.net, r.rows.owners, r.rows.ghosts), mass);
  mass.resize(r.rows.owned());
  return mass;
}

}  // namespace sparloom::detail
