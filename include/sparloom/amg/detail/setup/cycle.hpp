#pragma once

// From a hierarchy in the precision T to a V-cycle in that precision or in a lower one, L.

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <sparloom/amg/amg.hpp>
#include <sparloom/amg/detail/coloured/fused.hpp>
#include <sparloom/amg/detail/coloured/method.hpp>
#include <sparloom/amg/detail/setup/hierarchy.hpp>
#include <sparloom/solve/detail/multigrid/precision.hpp>
#include <sparloom/solve/detail/multigrid/v_cycle.hpp>
#include <sparloom/solve/detail/smoother.hpp>
#include <sparloom/solve/smoothers.hpp>

namespace sparloom::detail {

/// Collective. `factor` times the matrix of `from`, in its storage and schedule.
template <Scalar L, Scalar T>
basic_matrix<L> matrix_of(const level<T>& from, [[maybe_unused]] real_t<T> factor) {
  if constexpr (std::is_same_v<T, L>) {
    return from.matrix.matrix();
  } else {
    return from.single ? from.single->matrix : single_form(from.matrix, factor);
  }
}

/// Collective. Whether the smoother amplifies some error: on A e = 0 from hashed values, one of
/// three sweeps makes ‖e‖ grow by more than 5%.
template <Scalar L>
bool diverges(const basic_matrix<L>& a, const any_smoother<L>& smoother,
              std::span<const L> diagonal) {
  const any_team& team = a.team();
  vector_loops loops(a.local_rows(), team.threads());
  const buffer<L> zero = loops.make<L>();
  buffer<L> error(a.local_rows());
  loops.for_each([e = error.data(), d = diagonal.data(),
                  first = a.row_owners().begin(team.rank())](entry_index i) {
    e[i] = d[i] == L{} ? 0 : static_cast<real_t<L>>(uniform(first + i) - 0.5);
  });
  double before = sum_all(team, loops.dot(error.data(), error.data()));
  for (int sweep = 0; sweep < 3; ++sweep) {
    smoother.post(zero.data(), error.data());
    const double after = sum_all(team, loops.dot(error.data(), error.data()));
    if (!is_finite(after) || after > 1.1 * std::exchange(before, after)) return true;
  }
  return false;
}

/// A finished cycle of either precision.
template <Scalar T>
class amg_cycle {
 public:
  amg_cycle() = default;
  amg_cycle(const amg_cycle&) = delete;
  amg_cycle& operator=(const amg_cycle&) = delete;
  virtual ~amg_cycle() = default;

  /// Collective over the team of `from`. It replaces the smoothed coarse level at its depth.
  virtual void replace(const level<T>& from) = 0;

  /// Collective over the whole team. Tells all ranks of the `levels` that they lack.
  void share_report() {
    reduction_payload first{.least = {fallen_back.value_or(std::ssize(levels))}};
    take_from_first_rank(apply.team(), levels, &first);
    if (first.least[0] < std::ssize(levels)) fallen_back = first.least[0];
  }

  any_operator<T> apply;
  std::vector<amg_level> levels;
  std::optional<int> fallen_back;  ///< the level from which on l1-Jacobi has taken over
};

template <Scalar T, Scalar L>
class amg_cycle_in final : public amg_cycle<T> {
 public:
  /// Collective. It uses up the levels of `h`. Their matrices are multiplied by `scale`, which must
  /// be 1 unless the precision drops. `earlier` may be a cycle with the same P.
  amg_cycle_in(hierarchy<T>& h, real_t<T> scale, amg_parts<T> parts, const amg_cycle_in* earlier)
      : scale_(scale), parts_(std::move(parts)) {
    this->levels.resize(h.outline.levels);
    std::vector<std::shared_ptr<cycle_stage<L>>> stages;
    // A rank outside the team of the last level has nothing to solve.
    any_operator<L> coarse = operator_by<L>(self(1), 0, 0, {}, [](const L*, L*) {});
    h.for_each_level([&](std::size_t l) {
      if (l == h.transfers.size()) {
        coarse = coarse_solver(h);
        return;
      }
      std::unique_ptr<level<T>> from = std::move(h.levels[l]);
      if constexpr (may_be_coloured) {
        if (from->coloured) return stages.push_back(coloured_stage(*from, h.transfers[l].get()));
      }
      const network net = from->net;
      const auto [a, smoother] = stage_of(*from);
      from.reset();
      if (earlier != nullptr) {
        const mg_level<L>& like = earlier->smoothed_[l]->level;
        add_smoothed({a, like.p, like.r, smoother});
      } else {
        const transfer<T>& between = *h.transfers[l];
        const product_routes routes = routes_of<L>(net, between.p, between.halo, between.nnz);
        const basic_matrix<L> p = operator_of<L>(net, between.p, routes);
        add_smoothed({a, p, operator_of<L>(net, between.r, routes.transposed()), smoother});
      }
      stages.push_back(smoothed_.back());
    });
    cycle_ = std::make_shared<v_cycle<L>>(stages, coarse, h.meters);
    cycle_->traits.fixed &= fixed_smoothers_;
    if constexpr (may_be_coloured) {
      if (smoothed_.size() < stages.size()) {
        this->apply =
            any_operator<T>(std::shared_ptr<operator_state<T>>(std::make_shared<eisenstat_cycle>(
                cycle_, static_cast<eisenstat_stage&>(*stages[0]),
                h.outline.condition_estimate <= largest_float_condition)));
      }
    }
    if (!this->apply) {
      this->apply =
          in_precision<T>(any_operator<L>(std::shared_ptr<operator_state<L>>(cycle_)), scale);
    }
    const metering charged = h.charge_last();
    this->share_report();
  }

  void replace(const level<T>& from) override {
    auto [a, smoother] = stage_of(from);
    sync_errors(from.team());
    if (from.depth == std::ssize(smoothed_)) {
      *last_smoother_ = std::move(smoother);
    } else {
      smoothed_[from.depth]->level.a = std::move(a);
      smoothed_[from.depth]->level.smoother = std::move(smoother);
    }
  }

 private:
  static constexpr bool may_be_coloured = std::is_same_v<T, double> && std::is_same_v<L, float>;

  void add_smoothed(mg_level<L> level) {
    smoothed_.push_back(std::make_shared<smoothed_stage<L>>(std::move(level), true));
  }

  void describe(const level<T>& from, const product_routes& routes) {
    const any_team& team = from.team();
    int active = 0;
    for (int rank = 0; rank < team.size(); ++rank)
      active += from.a.rows.owners.count(rank) > 0 ? 1 : 0;
    const traffic own = traffic_of_rank(team.nodes(), team.rank(), routes.expand, routes.fold);
    this->levels[from.depth] = {from.matrix.rows(), state_of(from.matrix).nnz(), active,
                                combined(team, own)};
  }

  basic_matrix<L> described(const level<T>& from) {
    basic_matrix<L> a = matrix_of<L>(from, scale_);
    state_of(from.matrix).known_nnz = a.nnz();
    describe(from, engine_of(a).routes());
    return a;
  }

  std::shared_ptr<cycle_stage<float>> coloured_stage(
      const level<T>& from, transfer<T>* between) requires may_be_coloured {
    const product_routes routes = state_of(from.matrix).template routes<L>();
    describe(from, routes);
    return eisenstat_stage_of(from, routes.expand, between);
  }

  std::pair<basic_matrix<L>, any_smoother<L>> stage_of(const level<T>& from) {
    const basic_matrix<L> a = described(from);
    const auto diagonal = converted<L>(from.norms.diagonal, scale_, from.team().threads());
    const auto sums = converted<real_t<L>>(from.norms.l1_norm, scale_, from.team().threads());
    const smoother_input<L> input{a, diagonal, sums, from.lambda_max};
    // Coarser levels are further from diagonal dominance still.
    if (!this->fallen_back || from.depth < *this->fallen_back) {
      const any_smoother<L> chosen = smoother_of(from, input);
      if (!parts_.guarded || !diverges<L>(a, chosen, diagonal)) return {a, chosen};
      this->fallen_back = from.depth;
    }
    return {a, l1_jacobi{2}.prepare(input)};
  }

  any_smoother<L> smoother_of([[maybe_unused]] const level<T>& from,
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
  any_operator<L> coarse_solver(hierarchy<T>& h) {
    const level<T>& last = h.last();
    if (parts_.coarse) {
      described(last);
      const any_operator<T> solver = parts_.coarse.build(last.matrix);
      if (!solver) fail("AMG's coarse solver builds no operator");
      return in_precision<L>(solver, 1 / scale_);
    }
    if (h.inverse) {
      described(last);
      const local_matrix<T>& inverse = h.inverse->rows;
      const route halo = halo_route(last.net, inverse.cols.owners, inverse.cols.ghosts);
      const product_routes routes = routes_of<T>(
          last.net, inverse, halo, inverse.rows.owners.size() * inverse.rows.owners.size());
      // In float this product would err by ε κ, where the rest of the cycle errs by ε √κ.
      return in_precision<L>(any_operator<T>(operator_of<T>(last.net, inverse, routes)),
                             1 / scale_);
    }
    if constexpr (may_be_coloured) {
      if (last.coloured) {
        const auto relax = [stage = coloured_stage(last, nullptr)](const L* b, L* x) {
          stage->descend(b, x, nullptr);
          stage->ascend(b, x, nullptr);
        };
        return operator_by<L>(last.team(), last.size(), last.size(), {}, relax);
      }
    }
    last_smoother_ = std::make_shared<any_smoother<L>>(stage_of(last).second);
    return smoothing(last.team(), last.size(), last_smoother_);
  }

  static any_operator<L> smoothing(const any_team& team, local_index n,
                                   const std::shared_ptr<any_smoother<L>>& smoother) {
    const auto smooth = [smoother](const L* b, L* x) {
      smoother->pre(b, x);
      smoother->post(b, x);
    };
    return operator_by<L>(team, n, n, {}, smooth, [=] {
      return smoothing(team, n, std::make_shared<any_smoother<L>>(smoother->adjoint()));
    });
  }

  real_t<T> scale_;
  amg_parts<T> parts_;
  bool fixed_smoothers_ = true;
  std::vector<std::shared_ptr<smoothed_stage<L>>> smoothed_;
  std::shared_ptr<v_cycle<L>> cycle_;
  std::shared_ptr<any_smoother<L>> last_smoother_;
};

}  // namespace sparloom::detail
