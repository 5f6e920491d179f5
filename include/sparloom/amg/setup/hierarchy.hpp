#pragma once

// The setup: from the finest matrix down to the coarsest, in the matrix's own precision.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/amg/setup/agglomerate.hpp>
#include <sparloom/amg/setup/coarse_inverse.hpp>
#include <sparloom/amg/setup/galerkin.hpp>
#include <sparloom/amg/setup/profile.hpp>
#include <sparloom/solve/smoother.hpp>

namespace sparloom::detail {

template <Scalar T>
struct transfer {
  local_matrix<T> p;
  local_matrix<T> r;  ///< the local adjoint of p
  coarse_roots roots{};
};

/// Collective. The caller's matrix as level 0.
template <Scalar T>
level<T> finest_level(const basic_matrix<T>& matrix) {
  const network& net = engine_of(matrix).net();
  local_matrix<T> a = local_rows_of(matrix);
  diagonal_and_l1_norms<T> facts = diagonal_and_l1_norms_of(a, net.team.threads());
  check_relaxable(a, facts, "AMG");
  scaled_probe<T> probe(net.team, product_with(matrix), facts.diagonal, a.rows.first());
  const bool hermitian = is_hermitian(probe);
  const double radius = lambda_max_bound(net.team, facts, probe, hermitian);
  buffer<real_t<T>> mass(facts.diagonal.size());
  std::ranges::transform(facts.diagonal, mass.begin(), [](T d) { return std::abs(d); });
  route halo = halo_route(net, a.cols.owners, a.cols.ghosts);
  return {net,   0, hermitian, std::move(a), std::move(halo), std::move(facts), std::move(mass),
          radius};
}

/// Collective. A level below the finest, whose matrix is `a`.
template <Scalar T>
level<T> coarse_level(const network& net, int depth, bool hermitian, local_matrix<T> a,
                      buffer<real_t<T>> mass) {
  const any_team& team = net.team;
  diagonal_and_l1_norms<T> facts = diagonal_and_l1_norms_of(a, team.threads());
  // A floating component that has shrunk to one unknown leaves only rounding on its diagonal.
  constexpr real_t<T> noise = 16 * std::numeric_limits<real_t<T>>::epsilon();
  for (std::size_t i = 0; i < mass.size(); ++i) {
    if (std::abs(facts.diagonal[i]) <= noise * mass[i]) facts.diagonal[i] = T{};
  }

  route halo = halo_route(net, a.cols.owners, a.cols.ghosts);
  exchange<T> ghosts(network(team), halo, direction::expand);
  buffer<T> extended(a.cols.size());
  const auto multiply = [&](const T* x, T* y, const epilogue<T>& /*none*/) {
    ghosts.start(x);
    ghosts.finish_expand();
    std::copy_n(ghosts.wanted(), halo.wanted, std::copy_n(x, halo.owned, extended.begin()));
    const int threads = threads_for(a.entries.offsets.back(), team.threads());
    on_threads(threads, [&](int t) {
      const row_range mine = balanced_range(a.entries.offsets, threads, t);
      a.entries.multiply_rows(mine.begin, mine.end, extended.data(), y, {});
    });
  };
  scaled_probe<T> probe(team, multiply, facts.diagonal, a.rows.first());
  const double radius = lambda_max_bound(team, facts, probe, hermitian);
  return {net,   depth, hermitian, std::move(a), std::move(halo), std::move(facts), std::move(mass),
          radius};
}

/// Collective. Whether much of the matrix lies in rows far longer than the mean, as in a power-law
/// graph. Any interpolation that reaches past its neighbours would fill the coarse matrix.
template <Scalar T>
bool has_hubs(const level<T>& fine) {
  const auto& offsets = fine.a.entries.offsets;
  const entry_index nnz = sum_all(fine.team(), offsets.back());
  const entry_index long_row = 8 * nnz / fine.a.rows.owners.size();
  entry_index in_hubs = 0;
  for (local_index i = 0; i < fine.size(); ++i) {
    const entry_index length = offsets[i + 1] - offsets[i];
    in_hubs += length > long_row && length < fine.a.rows.owners.size() / 4 ? length : 0;
  }
  return sum_all(fine.team(), in_hubs) > nnz / 20;
}

/// Collective. Whether the diagonal dominates every row so well that no error is smooth.
template <Scalar T>
bool smoothing_suffices(const level<T>& fine) {
  constexpr real_t<T> dominated = 1.7F;
  bool all = true;
  for (local_index i = 0; all && i < fine.size(); ++i) {
    all = fine.facts.l1_norm[i] <= dominated * std::abs(fine.facts.diagonal[i]);
  }
  return !on_any_rank(fine.team(), !all);
}

template <Scalar T>
struct hierarchy {
  using coarsening = std::function<prolongation<T>(const level<T>&, thrift)>;

  std::vector<level<T>> levels;
  std::vector<transfer<T>> transfers{};        ///< between each level and the next
  std::optional<coarse_inverse<T>> inverse{};  ///< unless the last level is too large
  level_meters meters{};
  bool keeps_roots = false;
  /// If set, it may change each Galerkin matrix before the next level is made from it.
  std::function<void(const level<T>& fine, transfer<T>& between, local_matrix<T>& coarse)> thin{};

  /// Collective. Adds levels until one is small enough, or coarsening stalls.
  void coarsen(const coarsening& method, global_index small_enough, const amg_options& options) {
    for (;;) {
      const metering charged = meters.setup(levels.back().depth);
      const global_index rows = levels.back().a.rows.owners.size();
      if (options.progress) options.progress(levels.back().depth, rows);
      if (rows <= small_enough || std::ssize(levels) >= options.max_levels) return;
      if (smoothing_suffices(levels.back())) return;
      if (!add_level(method, has_hubs(levels.back()) ? thrift::sparing : thrift::usual)) return;
    }
  }

  /// Collective. Adds the levels that `transfers`, kept from an earlier setup, lead to.
  void follow_transfers() {
    for (transfer<T>& between : transfers) {
      const metering charged = meters.setup(levels.back().depth);
      append(between, galerkin_product(levels.back(), between.r, between.p));
    }
  }

  /// Collective. How far a solution can outgrow D⁻¹b. Rounding errors grow by as much.
  [[nodiscard]] double amplification() const {
    double most = inverse ? inverse->amplification : 1;
    for (const level<T>& l : levels) {
      for (local_index i = 0; i < l.size() && l.depth > 0; ++i) {
        if (l.facts.diagonal[i] == T{}) continue;
        most = std::max<double>(most, l.mass[i] / std::abs(l.facts.diagonal[i]));
      }
    }
    return max_all(levels.front().team(), most);
  }

 private:
  void append(transfer<T>& between, local_matrix<T> coarse) {
    const level<T>& fine = levels.back();
    buffer<real_t<T>> mass = coarse_diagonal_scale(fine, between.r, between.p);
    const metering charged = meters.setup(fine.depth + 1);
    if (thin) thin(fine, between, coarse);
    levels.push_back(
        coarse_level(fine.net, fine.depth + 1, fine.hermitian, std::move(coarse), std::move(mass)));
  }

  bool add_level(const coarsening& method, thrift care) {
    const level<T>& fine = levels.back();
    const any_team& team = fine.team();
    prolongation<T> made = method(fine, care);
    const global_index rows = fine.a.rows.owners.size();
    const global_index coarse_rows = made.p.cols.owners.size();
    if (coarse_rows == 0 || coarse_rows >= rows - rows / 8) return false;
    if (!keeps_roots) made.roots = {};
    agglomerate(team, made);

    local_matrix<T> r = adjoint(made.p, team.threads());
    transfer<T> between{std::move(made.p), std::move(r), std::move(made.roots)};
    local_matrix<T> coarse = galerkin_product(fine, between.r, between.p);
    const entry_index entries = sum_all(team, fine.a.entries.offsets.back());
    if (care == thrift::usual && sum_all(team, coarse.entries.offsets.back()) > 2 * entries) {
      return add_level(method, thrift::sparing);
    }
    append(between, std::move(coarse));
    levels.back().shape = std::move(made.coarse);
    transfers.push_back(std::move(between));
    return true;
  }
};

}  // namespace sparloom::detail
