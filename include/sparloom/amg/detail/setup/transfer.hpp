#pragma once

// What lies between two levels, and what it carries down.

#include <cmath>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/level.hpp>
#include <sparloom/matrix/detail/setup/numeric_rap.hpp>
#include <sparloom/solve/detail/multigrid/v_cycle.hpp>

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

  /// A coarsening with its own form of a level keeps the true P in there, and `p` is only the
  /// `places_of` its columns. It leaves the collective function that makes the level's stage, once,
  /// given the route of its ghosts; and Pᵀ times the `diagonal_scale`.
  std::function<in_either_precision<cycle_stage>(const level<T>&, const route&, const transfer&)>
      stage{};
  buffer<real_t<T>> restricted_scale{};
};

/// Local. The identity, whose columns follow those of `cols` wherever they move.
template <Scalar T>
local_matrix<T> places_of(const index_map& cols) {
  buffer<local_index> places(cols.size());
  std::iota(places.begin(), places.end(), 0);
  return piecewise_constant<T>(cols, cols, places);
}

/// Collective.
template <Scalar T>
transfer<T> transfer_by(const network& net, local_matrix<T> p) {
  local_matrix<T> r = adjoint(p, net.team.threads());
  route halo = halo_route(net, p.cols.owners, p.cols.ghosts);
  return {std::move(p), std::move(r), std::move(halo)};
}

/// A level's P, and the collective function that forms R A P once P is in a `transfer`.
template <Scalar T>
struct coarsening_step {
  local_prolongation<T> made;
  std::function<local_matrix<T>(transfer<T>&)> product;
};

/// Collective.
template <Scalar T>
using level_coarsener = std::function<coarsening_step<T>(const level<T>&, interpolation_fill)>;

/// Collective. R A P, with the R of `between`.
template <Scalar T>
local_matrix<T> galerkin_product(const level<T>& fine, const transfer<T>& between,
                                 local_matrix<T>& p) {
  return rap_of(fine.team(), between.r, between.halo, fine.a, fine.halo, p);
}

/// Local. With the P that a `Coarsening`'s `coarsen` makes, which it checks.
template <Scalar T>
level_coarsener<T> coarsener_of(
    std::function<prolongation<T>(const fine_level<T>&, interpolation_fill)> coarsen) {
  return [coarsen = std::move(coarsen)](const level<T>& fine, interpolation_fill fill) {
    prolongation<T> made = coarsen(fine, fill);
    check_owners(made.p.row_owners(), fine.matrix.row_owners(),
                 "the rows of a coarsening's P and of its matrix");
    const dense_rows<T>& modes = made.coarse.modes;
    check_length(modes.values.size(), std::size_t{1} * modes.cols * made.p.local_cols(),
                 "a coarsening's near-nullspace", fine.team().rank());
    return coarsening_step<T>{
        {release(std::move(made.p)), std::move(made.coarse), std::move(made.roots)},
        [&fine](transfer<T>& between) { return galerkin_product(fine, between, between.p); }};
  };
}

/// Collective. The coarse level's `diagonal_scale`: |R| · m · |P| · 1.
template <Scalar T>
buffer<real_t<T>> coarse_diagonal_scale(const level<T>& fine, const transfer<T>& between) {
  using real = real_t<T>;
  const local_matrix<T>& p = between.p;
  const local_matrix<T>& r = between.r;
  buffer<real> spread(p.entries.rows());
  parallel_for(p.entries.rows(), fine.team().threads(), [&](local_index i) {
    real sum = 0;
    p.entries.for_row(i, [&](local_index, T weight) { sum += std::abs(weight); });
    spread[i] = sum * (between.stage ? between.restricted_scale[i] : fine.scale_of(i));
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
