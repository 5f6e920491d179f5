#pragma once

// The setup: from the finest matrix down to the coarsest, in the matrix's own precision.

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/agglomerate.hpp>
#include <sparloom/amg/detail/setup/coarse_inverse.hpp>
#include <sparloom/amg/detail/setup/formed_level.hpp>
#include <sparloom/amg/detail/setup/transfer.hpp>
#include <sparloom/amg/options.hpp>
#include <sparloom/analysis/matrix_analysis.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>

namespace sparloom::detail {

/// What all ranks know of a hierarchy, whichever of its levels they have.
struct hierarchy_outline {
  std::size_t levels = 1;
  global_index last_rows = 0;
  double condition_estimate = 1;  ///< about 1 / λmin(D⁻¹A), by which rounding errors grow
};

/// A rank has the levels in whose teams it is, and the transfer below each. Rank 0 has them all.
template <Scalar T>
class hierarchy {
 public:
  /// May change a Galerkin matrix before the next level is made from it.
  using sparsification =
      std::function<void(const level<T>& fine, transfer<T>&, local_matrix<T>& coarse)>;

  /// Local.
  explicit hierarchy(level<T> finest, level_meters costs = {}, stored_forms<T> how = {})
      : team(finest.team()), meters(std::move(costs)), forms_(std::move(how)) {
    levels.push_back(std::make_unique<level<T>>(std::move(finest)));
  }

  any_team team;
  level_meters meters;
  bool uses_sub_teams = false;      ///< for the levels that move onto fewer ranks
  global_index inverted_rows = -1;  ///< a last level of at most so many gets an `inverse`

  std::vector<std::unique_ptr<level<T>>> levels;
  /// Between each level and the next. An update shares them with the hierarchy before it.
  std::vector<std::shared_ptr<transfer<T>>> transfers;
  std::optional<coarse_inverse<T>> inverse;
  hierarchy_outline outline;

  /// Of this rank's levels.
  [[nodiscard]] level<T>& last() const { return *levels.back(); }

  /// For what all ranks do once the last level is done, which counts for that level.
  [[nodiscard]] metering charge_last() const {
    return transfers.size() < levels.size() ? meters.setup(transfers.size()) : meters.waiting();
  }

  /// Collective. Calls `step(depth)` for this rank's levels from the finest down, each on its own
  /// team. A team's work ends in one checked reduction, right after which the next sub-team begins.
  template <class Step>
  void for_each_level(const Step& step) const {
    for (std::size_t depth = 0; team_at(depth) != nullptr;) {
      const any_team members = *team_at(depth);
      try {
        for (; team_at(depth) != nullptr && team_at(depth)->size() == members.size(); ++depth) {
          const metering charged = meters.setup(depth);
          backend_of(members).connect();
          step(depth);
        }
        const metering charged = meters.setup(std::min(depth, transfers.size()));
        sync_errors(members);
      } catch (...) {
        share_current_exception(members);
      }
    }
  }

  /// Collective. Adds levels until one is small enough, or coarsening stalls. Only those on the
  /// whole team are announced to `options.progress`.
  void coarsen(const level_coarsener<T>& method, global_index small_enough,
               const amg_options& options, const sparsification& sparsify = {}) {
    const std::optional<bool> expander = state_of(last().matrix).analysed.expander;
    sampled_walks walks = expander ? sampled_walks{} : own_walks(last().matrix);
    grow([&](const level<T>& fine) {
      const global_index rows = fine.matrix.rows();
      if (options.progress && fine.team().size() == team.size()) options.progress(fine.depth, rows);
      if (rows <= small_enough || std::ssize(levels) >= options.max_levels) return;
      std::array<entry_index, 2> counts{has_smooth_error(fine), entries_in_hubs(fine.matrix)};
      if (fine.depth == 0) {
        sum_together(team, counts, walks.counts);
      } else {
        sum_each(fine.team(), counts);
      }
      if (counts[0] == 0) return;
      const bool fills =
          expander.value_or(walks.show_an_expander()) || are_many_in_hubs(fine.matrix, counts[1]);
      add_level(method, fills ? interpolation_fill::low : interpolation_fill::full, options,
                sparsify);
    });
  }

  /// Collective. Adds the levels that the transfers of an earlier setup lead to.
  void follow(const std::vector<std::shared_ptr<transfer<T>>>& kept,
              const sparsification& sparsify) {
    grow([&](const level<T>& fine) {
      if (fine.depth == std::ssize(kept)) return;
      const std::shared_ptr<transfer<T>>& between = kept[fine.depth];
      // Dropped entries change the patterns from one update to the next.
      if (!between->numeric && !sparsify && numeric_rap<T>::pays(fine.team(), fine.a, between->p)) {
        numeric_rap<T> made(fine.team(), between->r, fine.a, fine.halo, between->p);
        sync_errors(fine.team());
        between->numeric = std::move(made);
      }
      add_coarse_level(between,
                       between->numeric ? between->numeric->product(fine.team(), between->r,
                                                                    between->halo, fine.a)
                                        : galerkin_product(fine, *between, between->p),
                       std::nullopt, {}, sparsify);
    });
  }

 private:
  /// What the team of a level hands to that of the next.
  struct unformed_level {
    setup_matrix<T> matrix;
    buffer<real_t<T>> diagonal_scale;
    near_nullspace<T> unknowns;
  };

  /// Null where this rank has no such level.
  [[nodiscard]] const any_team* team_at(std::size_t depth) const {
    if (depth < levels.size()) return &levels[depth]->team();
    return next_ ? &next_->matrix.team() : nullptr;
  }

  /// Forms each level that `extend` has handed down from the one before, and then the `outline`.
  template <class Extend>
  void grow(const Extend& extend) {
    double condition = 1;
    for_each_level([&](std::size_t depth) {
      if (depth > 0) {
        unformed_level given = *std::exchange(next_, std::nullopt);
        levels.push_back(std::make_unique<level<T>>(
            coarse_level(std::move(given.matrix), static_cast<int>(depth), last().hermitian,
                         std::move(given.diagonal_scale), forms_)));
        last().unknowns = std::move(given.unknowns);
        condition = std::max(condition, cancellation_on_diagonal(last()));
      }
      extend(last());
      if (transfers.size() > depth || last().matrix.rows() > inverted_rows) return;
      inverse = inverse_of(last());
      condition = std::max(condition, inverse->condition_estimate);
    });
    const metering charged = charge_last();
    const reduction_payload all = checked_reduce(
        team,
        {.least = {last().matrix.rows()}, .greatest = {std::ssize(levels), to_key(condition)}});
    outline = {static_cast<std::size_t>(all.greatest[0]), all.least[0], from_key(all.greatest[1])};
  }

  void add_coarse_level(const std::shared_ptr<transfer<T>>& between, local_matrix<T> coarse,
                        std::optional<entry_index> nnz, near_nullspace<T> unknowns,
                        const sparsification& sparsify) {
    const level<T>& fine = last();
    buffer<real_t<T>> scale = coarse_diagonal_scale(fine, *between);
    const metering charged = meters.setup(fine.depth + 1);
    if (sparsify) sparsify(fine, *between, coarse);
    transfers.push_back(between);
    if (fine.team().rank() % between->run != 0) return;
    next_ = {sibling_on_every(between->run, fine.matrix, std::move(coarse)), std::move(scale),
             std::move(unknowns)};
    if (!sparsify) state_of(next_->matrix).known_nnz = nnz;
  }

  void add_level(const level_coarsener<T>& method, interpolation_fill fill,
                 const amg_options& options, const sparsification& sparsify) {
    const level<T>& fine = last();
    const any_team& members = fine.team();
    coarsening_step<T> step = method(fine, fill);
    local_prolongation<T>& made = step.made;
    const ownership owners = made.p.cols.owners;
    const global_index rows = fine.matrix.rows();
    if (owners.size() == 0 || owners.size() >= rows - rows / 8) return;
    if (options.sparsify == amg_sparsify::none) made.roots = {};
    // A route that agglomeration may replace serves once, and so goes directly.
    const bool thin = options.agglomerate && is_spread_thin(owners);
    auto between = std::make_shared<transfer<T>>(
        transfer_by(thin ? network(members) : fine.net, std::move(made.p)));
    local_matrix<T> coarse = std::exchange(step.product, {})(*between);

    const entry_index load = coarse.entries.offsets.back();
    reduction_payload sizes{.greatest = {levels.front()->matrix.local_nnz()},
                            .counts = {load, between->p.entries.offsets.back()}};
    std::vector<entry_index> loads;
    if (thin) {
      loads = gather_each(members, load, &sizes);
    } else {
      sizes = checked_reduce(members, sizes);
    }
    if (fine.depth == 0) finest_load_ = sizes.greatest[0];
    const entry_index coarse_nnz = sizes.counts[0];
    if (fill == interpolation_fill::full && coarse_nnz > 2 * state_of(fine.matrix).nnz()) {
      return add_level(method, interpolation_fill::low, options, sparsify);
    }

    const int run = thin ? longest_run(owners, std::move(loads), finest_load_) : 1;
    if (const ownership fewer = run > 1 ? in_runs(owners, run) : owners; fewer != owners) {
      made.p = std::move(between->p);
      agglomerate(members, fewer, made, coarse);
      transfer<T> moved = transfer_by(fine.net, std::move(made.p));
      moved.stage = std::move(between->stage);
      moved.restricted_scale = std::move(between->restricted_scale);
      *between = std::move(moved);
    } else if (thin) {
      between->halo = halo_route(fine.net, owners, between->p.cols.ghosts);
    }
    between->roots = std::move(made.roots);
    between->nnz = sizes.counts[1];
    between->run = uses_sub_teams ? run : 1;
    add_coarse_level(between, std::move(coarse), coarse_nnz, std::move(made.coarse), sparsify);
    if (between->stage) shed_setup_data(last());
  }

  stored_forms<T> forms_;
  std::optional<unformed_level> next_;
  entry_index finest_load_ = 0;  // the most entries that a rank has of level 0
};

}  // namespace sparloom::detail
