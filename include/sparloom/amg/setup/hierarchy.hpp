#pragma once

// The setup: from the finest matrix down to the coarsest, in the matrix's own precision.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/amg/setup/agglomerate.hpp>
#include <sparloom/amg/setup/coarse_inverse.hpp>
#include <sparloom/amg/setup/growth.hpp>
#include <sparloom/amg/setup/stored_forms.hpp>
#include <sparloom/matrix/setup/numeric_rap.hpp>
#include <sparloom/solve/multigrid/level_meters.hpp>

namespace sparloom::detail {

/// Up to this asymmetry a matrix counts as diffusion, with a spectrum that is nearly real.
inline constexpr double mild_asymmetry = 0.02;

template <Scalar T>
struct transfer {
  local_matrix<T> p;
  local_matrix<T> r;  ///< the local adjoint of p
  route halo;         ///< of the ghost columns of p, and so of the ghost rows of r
  coarse_roots roots{};
  entry_index nnz = 0;                      ///< of p on all ranks
  std::optional<numeric_rap<T>> numeric{};  ///< from the first update on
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

/// Collective. The level, stored as `forms` says and with its bound on λmax.
template <Scalar T>
level<T> formed_level(setup_matrix<T> a, int depth, bool hermitian, buffer<real_t<T>> scale,
                      const stored_forms<T>& forms) {
  std::optional<single_level<T>> single = forms.of(a, depth);
  const auto lanczos = [&](const auto& multiply, auto diagonal) {
    return lanczos_bound(a, multiply, diagonal);
  };
  const double lambda_max = hermitian || asymmetry_of(a) < mild_asymmetry
                                ? with_fastest_product(a, single, lanczos)
                                : gershgorin_bound(a);
  level<T> made(std::move(a), depth, hermitian, lambda_max, std::move(scale));
  made.single = std::move(single);
  return made;
}

/// Collective. `a` as level 0.
template <Scalar T>
level<T> finest_level(setup_matrix<T> a, const stored_forms<T>& forms = {}) {
  check_relaxable(a, "AMG");
  const bool hermitian = asymmetry_of(a) < nearly_hermitian<T>;
  buffer<real_t<T>> scale(a.local_rows());
  std::ranges::transform(a.diagonal(), scale.begin(), [](T d) { return std::abs(d); });
  return formed_level(std::move(a), 0, hermitian, std::move(scale), forms);
}

/// Collective. A level below the finest, whose matrix is `a`.
template <Scalar T>
level<T> coarse_level(setup_matrix<T> a, int depth, bool hermitian, buffer<real_t<T>> scale,
                      const stored_forms<T>& forms = {}) {
  // A floating component that has shrunk to one unknown leaves only rounding on its diagonal.
  constexpr real_t<T> noise = 16 * std::numeric_limits<real_t<T>>::epsilon();
  buffer<T>& diagonal = state_of(a).norms().diagonal;
  for (std::size_t i = 0; i < scale.size(); ++i) {
    if (std::abs(diagonal[i]) <= noise * scale[i]) diagonal[i] = T{};
  }
  return formed_level(std::move(a), depth, hermitian, std::move(scale), forms);
}

/// Local. Whether Σⱼ≠ᵢ|aᵢⱼ| ≤ 0.7 |aᵢᵢ|.
template <Scalar T>
bool is_dominated(const level<T>& fine, local_index i) {
  return fine.norms.l1_norm[i] <= real_t<T>{1.7F} * std::abs(fine.norms.diagonal[i]);
}

/// Local. Whether some row is not dominated. If none is on any rank, smoothing suffices.
template <Scalar T>
bool has_smooth_error(const level<T>& fine) {
  for (local_index i = 0; i < fine.size(); ++i) {
    if (!is_dominated(fine, i)) return true;
  }
  return false;
}

template <Scalar T>
struct hierarchy {
  using coarsening = std::function<prolongation<T>(const fine_level<T>&, interpolation_fill)>;
  /// May change a Galerkin matrix before the next level is made from it.
  using sparsification =
      std::function<void(const level<T>& fine, transfer<T>&, local_matrix<T>& coarse)>;

  /// Local.
  explicit hierarchy(level<T> finest, level_meters costs = {}, stored_forms<T> how = {})
      : meters(std::move(costs)), forms(std::move(how)) {
    levels.push_back(std::make_unique<level<T>>(std::move(finest)));
  }

  std::vector<std::unique_ptr<level<T>>> levels;
  /// Between each level and the next. An update shares them with the hierarchy before it.
  std::vector<std::shared_ptr<transfer<T>>> transfers;
  std::optional<coarse_inverse<T>> inverse;  ///< unless the last level is too large
  level_meters meters;
  stored_forms<T> forms;

  [[nodiscard]] level<T>& last() const { return *levels.back(); }

  /// Collective. Adds levels until one is small enough, or coarsening stalls.
  void coarsen(const coarsening& method, global_index small_enough, const amg_options& options,
               const sparsification& sparsify = {}) {
    const bool expander = is_expander(last().matrix);
    for (;;) {
      const metering charged = meters.setup(last().depth);
      const global_index rows = last().matrix.rows();
      if (options.progress) options.progress(last().depth, rows);
      if (rows <= small_enough || std::ssize(levels) >= options.max_levels) return;
      std::array<entry_index, 2> counts{has_smooth_error(last()), entries_in_hubs(last().matrix)};
      sum_each(last().team(), counts);
      if (counts[0] == 0) return;
      const bool fills = expander || are_many_in_hubs(last().matrix, counts[1]);
      if (!add_level(method, fills ? interpolation_fill::low : interpolation_fill::full, options,
                     sparsify))
        return;
    }
  }

  /// Collective. Adds the levels that the transfers of an earlier setup lead to.
  void follow(const std::vector<std::shared_ptr<transfer<T>>>& kept,
              const sparsification& sparsify) {
    for (const auto& between : kept) {
      const metering charged = meters.setup(last().depth);
      const level<T>& fine = last();
      // Dropped entries change the patterns from one update to the next.
      if (!between->numeric && !sparsify && numeric_rap<T>::pays(fine.team(), fine.a, between->p)) {
        numeric_rap<T> made(fine.team(), between->r, fine.a, fine.halo, between->p);
        sync_errors(fine.team());
        between->numeric = std::move(made);
      }
      append(between,
             between->numeric
                 ? between->numeric->product(fine.team(), between->r, between->halo, fine.a)
                 : galerkin_product(fine, *between, between->p),
             std::nullopt, sparsify);
    }
  }

  /// Collective. About 1 / λmin(D⁻¹A), by which rounding errors grow.
  [[nodiscard]] double condition_estimate() const {
    double most = inverse ? inverse->condition_estimate : 1;
    for (const auto& l : levels) {
      for (local_index i = 0; i < l->size() && l->depth > 0; ++i) {
        if (l->norms.diagonal[i] == T{}) continue;
        most = std::max<double>(most, l->diagonal_scale[i] / std::abs(l->norms.diagonal[i]));
      }
    }
    return max_all(last().team(), most);
  }

 private:
  void append(const std::shared_ptr<transfer<T>>& between, local_matrix<T> coarse,
              std::optional<entry_index> nnz, const sparsification& sparsify) {
    const level<T>& fine = last();
    buffer<real_t<T>> scale = coarse_diagonal_scale(fine, *between);
    const metering charged = meters.setup(fine.depth + 1);
    if (sparsify) sparsify(fine, *between, coarse);
    setup_matrix<T> a = sibling(fine.matrix, std::move(coarse));
    if (!sparsify) state_of(a).known_nnz = nnz;
    levels.push_back(std::make_unique<level<T>>(
        coarse_level(std::move(a), fine.depth + 1, fine.hermitian, std::move(scale), forms)));
    transfers.push_back(between);
  }

  static local_prolongation<T> checked(prolongation<T> made, const level<T>& fine) {
    check_owners(made.p.row_owners(), fine.matrix.row_owners(),
                 "the rows of a coarsening's P and of its matrix");
    const dense_rows<T>& modes = made.coarse.modes;
    check_length(modes.values.size(), std::size_t{1} * modes.cols * made.p.local_cols(),
                 "a coarsening's near-nullspace", fine.team().rank());
    return {release(std::move(made.p)), std::move(made.coarse), std::move(made.roots)};
  }

  bool add_level(const coarsening& method, interpolation_fill fill, const amg_options& options,
                 const sparsification& sparsify) {
    const level<T>& fine = last();
    const any_team& team = fine.team();
    local_prolongation<T> made = checked(method(fine, fill), fine);
    const global_index rows = fine.matrix.rows();
    const global_index coarse_rows = made.p.cols.owners.size();
    if (coarse_rows == 0 || coarse_rows >= rows - rows / 8) return false;
    if (options.sparsify == amg_sparsify::none) made.roots = {};
    // A route that agglomeration may replace serves once, and so goes directly.
    const bool thin = options.agglomerate && is_spread_thin(made.p.cols.owners);
    auto between = std::make_shared<transfer<T>>(
        transfer_by(thin ? network(team) : fine.net, std::move(made.p)));
    local_matrix<T> coarse = galerkin_product(fine, *between, between->p);
    const ballot sizes =
        vote(team, {.greatest = {levels.front()->matrix.local_nnz()},
                    .counts = {coarse.entries.offsets.back(), between->p.entries.offsets.back()}});
    const entry_index finest_load = sizes.greatest[0];
    const entry_index coarse_nnz = sizes.counts[0];
    if (fill == interpolation_fill::full && coarse_nnz > 2 * state_of(fine.matrix).nnz()) {
      return add_level(method, interpolation_fill::low, options, sparsify);
    }
    if (thin) {
      made.p = std::move(between->p);
      const ownership fewer = agglomerated(team, coarse, finest_load);
      if (fewer != coarse.rows.owners) agglomerate(team, fewer, made, coarse);
      *between = transfer_by(fine.net, std::move(made.p));
    }
    between->roots = std::move(made.roots);
    between->nnz = sizes.counts[1];
    append(between, std::move(coarse), coarse_nnz, sparsify);
    last().unknowns = std::move(made.coarse);
    return true;
  }
};

}  // namespace sparloom::detail
