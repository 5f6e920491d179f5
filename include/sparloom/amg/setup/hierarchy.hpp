#pragma once

// The setup: from the finest matrix down to the coarsest, in the matrix's own precision.

#include <algorithm>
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
  coarse_roots roots{};
  std::optional<numeric_rap<T>> numeric{};  ///< from the first update on
};

/// Collective. R A P, where `r` is a local adjoint.
template <Scalar T>
local_matrix<T> galerkin_product(const level<T>& fine, const local_matrix<T>& r,
                                 local_matrix<T>& p) {
  return rap_of(fine.net, r, fine.a, fine.halo, p);
}

/// Collective. The coarse level's `diagonal_scale`: |R| · m · |P| · 1.
template <Scalar T>
buffer<real_t<T>> coarse_diagonal_scale(const level<T>& fine, const local_matrix<T>& r,
                                        const local_matrix<T>& p) {
  using real = real_t<T>;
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
  add_to_owners<real>(fine.team(), halo_route(fine.net, r.rows.owners, r.rows.ghosts), scale);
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

/// Collective. Whether every row `is_dominated`, so that no error is smooth.
template <Scalar T>
bool smoothing_suffices(const level<T>& fine) {
  bool all = true;
  for (local_index i = 0; all && i < fine.size(); ++i) all = is_dominated(fine, i);
  return !on_any_rank(fine.team(), !all);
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
      if (smoothing_suffices(last())) return;
      const bool fills = expander || has_hubs(last().matrix);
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
             between->numeric ? between->numeric->product(fine.net, between->r, fine.a)
                              : galerkin_product(fine, between->r, between->p),
             sparsify);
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
              const sparsification& sparsify) {
    const level<T>& fine = last();
    buffer<real_t<T>> scale = coarse_diagonal_scale(fine, between->r, between->p);
    const metering charged = meters.setup(fine.depth + 1);
    if (sparsify) sparsify(fine, *between, coarse);
    levels.push_back(std::make_unique<level<T>>(
        coarse_level(sibling(fine.matrix, std::move(coarse)), fine.depth + 1, fine.hermitian,
                     std::move(scale), forms)));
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
    if (options.agglomerate) agglomerate(team, made);
    local_matrix<T> r = adjoint(made.p, team.threads());
    auto between = std::make_shared<transfer<T>>(
        transfer<T>{std::move(made.p), std::move(r), std::move(made.roots)});
    local_matrix<T> coarse = galerkin_product(fine, between->r, between->p);
    const entry_index entries = sum_all(team, fine.matrix.local_nnz());
    if (fill == interpolation_fill::full &&
        sum_all(team, coarse.entries.offsets.back()) > 2 * entries) {
      return add_level(method, interpolation_fill::low, options, sparsify);
    }
    append(between, std::move(coarse), sparsify);
    last().unknowns = std::move(made.coarse);
    return true;
  }
};

}  // namespace sparloom::detail
