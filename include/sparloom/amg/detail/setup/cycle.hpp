#pragma once

// From a matrix to its V-cycle. The levels are set up in the precision T, and the cycle runs in
// that or in a lower one, L.

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <sparloom/amg/detail/defaults/defaults.hpp>
#include <sparloom/amg/detail/setup/own_forms.hpp>
#include <sparloom/amg/detail/setup/suitability.hpp>
#include <sparloom/amg/detail/sparsify/sparsifier.hpp>
#include <sparloom/solve/detail/multigrid/precision.hpp>
#include <sparloom/solve/detail/multigrid/v_cycle.hpp>

namespace sparloom::detail {

/// Collective. A level's line of the report, given the `routes` of its products.
template <Scalar T>
amg_level description_of(const level<T>& from, const product_routes& routes) {
  const any_team& team = from.team();
  int active = 0;
  for (int rank = 0; rank < team.size(); ++rank)
    active += from.a.rows.owners.count(rank) > 0 ? 1 : 0;
  const traffic own = traffic_of_rank(team.nodes(), team.rank(), routes.expand, routes.fold);
  return {from.matrix.rows(), state_of(from.matrix).nnz(), active, combined(team, own)};
}

/// Local. The operator of a last level that is only smoothed.
template <Scalar L>
any_operator<L> smoothing_by(const std::shared_ptr<any_smoother<L>>& smoother, const any_team& team,
                             local_index n) {
  const auto smooth = [smoother](const L* b, L* x) {
    smoother->pre(b, x);
    smoother->post(b, x);
  };
  return operator_by<L>(team, n, n, {}, smooth, [=] {
    return smoothing_by(std::make_shared<any_smoother<L>>(smoother->adjoint()), team, n);
  });
}

/// The levels and their cycle. A copy shares them until it is updated. It must stay where it is,
/// since smoothers may borrow their policies from it. Its functions are collective.
template <Scalar T>
class amg_cycle {
 public:
  /// It falls back on general levels if the `form` does not serve.
  amg_cycle(setup_matrix<T> a, near_nullspace<T> unknowns, const amg_parts<T>& given,
            const amg_options& options, level_meters meters, level_form form = level_form::general)
      : parts_(given), meters_(std::move(meters)), sparsifier_(options) {
    report.block_size = unknowns.block_size;
    report.modes = std::max(unknowns.modes.cols, 1);
    forms_ = {form, single_precision_scale(a, parts_, options.precision)};
    if (form != level_form::general) {
      unknowns_ = std::make_shared<const near_nullspace<T>>(std::move(unknowns));
      if (set_up_own_form(a, options)) return;
      unknowns = *std::exchange(unknowns_, nullptr);
      forms_ = {level_form::general, forms_.single_scale};
    }
    if (const auto& stored = state_of(a).stored) engine_of(*stored).fill_storage();
    level<T> finest = finest_level(std::move(a), forms_);
    finest.unknowns = std::move(unknowns);
    parts_ = completed(given, finest, options);
    report.coarsening = parts_.coarsening_name;
    report.smoother = parts_.smoother_name;
    if (!parts_.all_built_in) require_same_method(finest.team(), parts_);
    hierarchy<T> h(std::move(finest), meters_, forms_);
    coarsen(h, coarsener_of(parts_.coarsen), options);
    uninterpolated_ = uninterpolated_fraction(h, report.direct_coarse_solve);
    finish(h, options);
  }

  /// Levels in their own form are made again, with the same threshold. General ones keep their
  /// transfers, and give up if a level's fraction of non-dominant rows with no entry in P grows by
  /// over 0.05. After false or an exception, this copy is of no use.
  [[nodiscard]] bool update(setup_matrix<T> a, const amg_options& options) {
    forms_.single_scale = single_precision_scale(a, parts_, options.precision);
    if (!is_general()) return set_up_own_form(a, options);
    hierarchy<T> h(finest_level(std::move(a), forms_), meters_, forms_);
    h.inverted_rows = inverted_rows_;
    h.follow(transfers_, sparsifier_.while_coarsening());
    if (uninterpolated_fraction(h, report.direct_coarse_solve) > uninterpolated_ + 0.05)
      return false;
    finish(h, options);
    return true;
  }

  /// Local.
  [[nodiscard]] bool restorable() const { return sparsifier_.restorable(); }

  /// If `restorable`.
  void restore() {
    sparsifier_.restore(apply.team(), meters_, [&](const level<T>& fuller) {
      report.single_precision ? replace(single_, fuller) : replace(full_, fuller);
    });
    complete_report();
  }

  any_operator<T> apply;
  amg_report report;

 private:
  /// What an update or `restore` needs of a cycle of general levels.
  template <Scalar L>
  struct smoothed_levels {
    std::vector<std::shared_ptr<smoothed_stage<L>>> stages;
    std::shared_ptr<any_smoother<L>> last;  ///< if the last level is only smoothed
  };

  static constexpr bool may_have_own_form = std::is_same_v<T, double>;

  [[nodiscard]] bool is_general() const { return forms_.form == level_form::general; }

  /// Coloured levels are made again in double if float will not do. Nodal ones then return false,
  /// as they do if they leave a large last level.
  bool set_up_own_form([[maybe_unused]] const setup_matrix<T>& a,
                       [[maybe_unused]] const amg_options& options) {
    if constexpr (may_have_own_form) {
      if (forms_.form == level_form::nodal) return forms_.single_scale && try_own_form(a, options);
      if (!forms_.finest_order) forms_.finest_order = finest_order_of(a);
      const bool needed_double = apply && !report.single_precision;
      if (!needed_double && try_own_form(a, options)) return true;
      forms_.single_scale.reset();
      return try_own_form(a, options);
    }
    return false;
  }

  bool try_own_form(const setup_matrix<T>& a,
                    const amg_options& options) requires may_have_own_form {
    const bool coloured = forms_.form == level_form::coloured;
    const bool cancels = coloured && matrix_analysis(a).rows().positive_off_diagonals();
    hierarchy<T> h(finest_level(a, forms_), meters_, forms_);
    h.last().unknowns = *unknowns_;
    if (!aggregates_) aggregates_ = aggregation_for(forms_.form, h.last(), options.strength);
    coarsen(h, coarsener_for(forms_, *aggregates_, options.strength.has_value()), options);
    if (forms_.single_scale && !fits_float(h, options, cancels)) return false;
    if (!coloured && !report.direct_coarse_solve) return false;
    report.coarsening = aggregates_->describe();
    report.smoother = coloured ? "coloured Gauss-Seidel, 1 sweep" : "nodal Gauss-Seidel, 1 sweep";
    finish(h, options);
    return true;
  }

  void coarsen(hierarchy<T>& h, const level_coarsener<T>& method, const amg_options& options) {
    constexpr int most_rows = 300;  // that are inverted unasked
    // Inverting n rows should cost no more than some dozens of products.
    const auto nnz = static_cast<double>(state_of(h.last().matrix).nnz());
    const auto affordable =
        static_cast<int>(std::clamp<double>(std::cbrt(20 * nnz), 24, most_rows));
    const int small_enough = options.coarsest_rows.value_or(affordable);
    if (!parts_.coarse) inverted_rows_ = std::max(small_enough, most_rows);
    h.uses_sub_teams = parts_.all_built_in;
    h.inverted_rows = inverted_rows_;
    sparsifier_.spare(small_enough);
    h.coarsen(method, small_enough, options, sparsifier_.while_coarsening());
    report.direct_coarse_solve = parts_.coarse || h.outline.last_rows <= inverted_rows_;
  }

  /// Local. A float cycle errs by about ε √κ in the energy norm, which is 0.006 at κ = 10¹⁰.
  [[nodiscard]] bool fits_float(const hierarchy<T>& h, const amg_options& options,
                                bool cancels = false) const {
    const double most = cancels ? largest_cancelling_condition : 1e10;
    return forms_.single_scale &&
           (options.precision == amg_precision::single || h.outline.condition_estimate <= most);
  }

  void finish(hierarchy<T>& h, const amg_options& options) {
    const auto announced = std::ranges::count_if(
        h.levels, [&](const auto& l) { return l->team().size() == h.team.size(); });
    sparsifier_.finish(h, report.direct_coarse_solve);
    const bool narrows = fits_float(h, options);
    forms_.earlier.clear();
    if (options.sparsify == amg_sparsify::none && is_general()) {
      for (const auto& l : h.levels) {
        forms_.earlier.push_back({l->halo, state_of(l->matrix).nnz(), std::nullopt});
        if (narrows && !state_of(l->matrix).stored)
          forms_.earlier.back().single = l->single->matrix;
      }
    }
    scale_ = narrows ? *forms_.single_scale : 1;
    report.single_precision = narrows || std::is_same_v<T, single_t<T>>;
    report.single_precision ? build_cycle(h, single_) : build_cycle(h, full_);
    if (is_general()) transfers_ = std::move(h.transfers);
    for (auto l = static_cast<int>(announced); options.progress && l < std::ssize(report.levels);
         ++l)
      options.progress(l, report.levels[l].rows);
  }

  /// It uses up the levels of `h`. Stages that are `smoothed` already pass on their P and R.
  template <Scalar L>
  void build_cycle(hierarchy<T>& h, smoothed_levels<L>& smoothed) {
    const auto earlier = std::move(smoothed.stages);
    full_ = {};
    single_ = {};
    fallen_back_.reset();
    fixed_smoothers_ = true;
    report.levels.assign(h.outline.levels, {});
    std::vector<std::shared_ptr<cycle_stage<L>>> stages;
    const auto add = [&](mg_level<L> made) {
      smoothed.stages.push_back(std::make_shared<smoothed_stage<L>>(std::move(made), true));
      stages.push_back(smoothed.stages.back());
    };
    // A rank outside the team of the last level has nothing to solve.
    any_operator<L> coarse = operator_by<L>(self(1), 0, 0, {}, [](const L*, L*) {});
    h.for_each_level([&](std::size_t l) {
      if (l == h.transfers.size()) {
        coarse = coarse_solver(h, smoothed);
        return;
      }
      std::unique_ptr<level<T>> from = std::move(h.levels[l]);
      if constexpr (may_have_own_form) {
        if (const transfer<T>& below = *h.transfers[l]; below.stage)
          return stages.push_back(std::get<std::shared_ptr<cycle_stage<L>>>(
              below.stage(*from, reported_halo<L>(*from), below)));
      }
      const network net = from->net;
      const basic_matrix<L> a = matrix_of<L>(*from);
      const any_smoother<L> smoother = smoother_of(*from, a);
      from.reset();
      if (!earlier.empty()) return add({a, earlier[l]->level.p, earlier[l]->level.r, smoother});
      const transfer<T>& between = *h.transfers[l];
      const product_routes routes = routes_of<L>(net, between.p, between.halo, between.nnz);
      const basic_matrix<L> p = operator_of<L>(net, between.p, routes);
      add({a, p, operator_of<L>(net, between.r, routes.transposed()), smoother});
    });
    const auto cycle = std::make_shared<v_cycle<L>>(stages, coarse, h.meters);
    cycle->traits.fixed &= fixed_smoothers_;
    apply = {};
    if constexpr (may_have_own_form) {
      if (!is_general() && !stages.empty())
        apply = with_fused_steps(forms_, cycle, *stages[0], h.outline.condition_estimate);
    }
    if (!apply)
      apply = in_precision<T>(any_operator<L>(std::shared_ptr<operator_state<L>>(cycle)), scale_);
    const metering charged = h.charge_last();
    complete_report();
  }

  /// Over the team of `from`, which replaces the coarse level at its depth.
  template <Scalar L>
  void replace(smoothed_levels<L>& smoothed, const level<T>& from) {
    basic_matrix<L> a = matrix_of<L>(from);
    any_smoother<L> smoother = smoother_of(from, a);
    sync_errors(from.team());
    if (from.depth == std::ssize(smoothed.stages)) {
      *smoothed.last = std::move(smoother);
    } else {
      smoothed.stages[from.depth]->level.a = std::move(a);
      smoothed.stages[from.depth]->level.smoother = std::move(smoother);
    }
  }

  /// `scale_` times the level's matrix. The level enters the report.
  template <Scalar L>
  basic_matrix<L> matrix_of(const level<T>& from) {
    basic_matrix<L> a = stored_matrix<L>(from, scale_);
    state_of(from.matrix).known_nnz = a.nnz();
    report.levels[from.depth] = description_of(from, engine_of(a).routes());
    return a;
  }

  /// For a level in its own form, which enters the report.
  template <Scalar L>
  route reported_halo(const level<T>& from) {
    product_routes routes = state_of(from.matrix).template routes<L>();
    report.levels[from.depth] = description_of(from, routes);
    return std::move(routes.expand);
  }

  template <Scalar L>
  any_smoother<L> smoother_of(const level<T>& from, const basic_matrix<L>& a) {
    const auto diagonal = converted<L>(from.norms.diagonal, scale_, from.team().threads());
    const auto sums = converted<real_t<L>>(from.norms.l1_norm, scale_, from.team().threads());
    const smoother_input<L> input{a, diagonal, sums, from.lambda_max};
    // Coarser levels are further from diagonal dominance still.
    if (!fallen_back_ || from.depth < *fallen_back_) {
      any_smoother<L> chosen = chosen_smoother(from, input);
      if (!parts_.guarded || !diverges<L>(a, chosen, diagonal)) return chosen;
      fallen_back_ = from.depth;
    }
    return l1_jacobi{2}.prepare(input);
  }

  template <Scalar L>
  any_smoother<L> chosen_smoother([[maybe_unused]] const level<T>& from,
                                  const smoother_input<L>& input) {
    if constexpr (std::is_same_v<T, L>) {
      if (!parts_.smoothing_step) return parts_.smoother.prepare(input);
      const any_operator<T> step = parts_.smoothing_step.build(from.matrix);
      fixed_smoothers_ = fixed_smoothers_ && (!step || step.traits().fixed);
      return any_smoother<T>(input.matrix, step);
    } else {
      return parts_.single_smoother.prepare(input);
    }
  }

  /// The caller's, or the dense inverse, or else the smoother.
  template <Scalar L>
  any_operator<L> coarse_solver(const hierarchy<T>& h, smoothed_levels<L>& smoothed) {
    const level<T>& last = h.last();
    if (parts_.coarse || h.inverse) {
      matrix_of<L>(last);
      // In float the inverse would err by ε κ, where the rest of the cycle errs by ε √κ.
      const any_operator<T> solver =
          parts_.coarse ? parts_.coarse.build(last.matrix) : h.inverse->as_operator(last.net);
      if (!solver) fail("AMG's coarse solver builds no operator");
      return in_precision<L>(solver, 1 / scale_);
    }
    if constexpr (may_have_own_form) {
      if (forms_.form == level_form::coloured) {
        auto& copy = *std::get<std::shared_ptr<coloured_matrix<L>>>(last.coloured);
        const auto stage =
            std::make_shared<eisenstat_stage<L>>(last.net, std::move(copy), reported_halo<L>(last));
        const auto relax = [stage](const L* b, L* x) {
          stage->descend(b, x, nullptr);
          stage->ascend(b, x, nullptr);
        };
        return operator_by<L>(last.team(), last.size(), last.size(), {}, relax);
      }
    }
    smoothed.last = std::make_shared<any_smoother<L>>(smoother_of(last, matrix_of<L>(last)));
    return smoothing_by(smoothed.last, last.team(), last.size());
  }

  /// Over the whole team. Tells all ranks of the levels that they lack.
  void complete_report() {
    reduction_payload first{.least = {fallen_back_.value_or(std::ssize(report.levels))}};
    take_from_first_rank(apply.team(), report.levels, &first);
    if (first.least[0] < std::ssize(report.levels)) fallen_back_ = first.least[0];
    entry_index entries = 0;
    for (int depth = 0; amg_level & l : report.levels) {
      entries += l.nnz;
      l.drop_tolerance = sparsifier_.tolerance(depth++, l.rows);
    }
    const auto finest = static_cast<double>(report.levels.front().nnz);
    report.operator_complexity = finest == 0 ? 1 : static_cast<double>(entries) / finest;
    report.notes.clear();
    if (!fallen_back_) return;
    report.notes.push_back(text("AMG's smoother diverges on level ", *fallen_back_,
                                ", so l1-Jacobi smooths from there on."));
  }

  amg_parts<T> parts_;
  level_meters meters_;
  sparsifier<T> sparsifier_;
  stored_forms<T> forms_;
  global_index inverted_rows_ = -1;
  double uninterpolated_ = 0;
  std::optional<aggregation> aggregates_;  // these two for levels in their own form
  std::shared_ptr<const near_nullspace<T>> unknowns_;
  std::vector<std::shared_ptr<transfer<T>>> transfers_;
  smoothed_levels<T> full_;  // only one of these two is in use
  smoothed_levels<single_t<T>> single_;
  real_t<T> scale_ = 1;             // of the cycle's matrices: 1 unless the precision drops
  std::optional<int> fallen_back_;  // the level from which on l1-Jacobi has taken over
  bool fixed_smoothers_ = true;
};

}  // namespace sparloom::detail
