#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>
#include <sparloom/solve/detail/vector/vectors.hpp>
#include <sparloom/solve/multigrid.hpp>

namespace sparloom::detail {

/// What a V-cycle does on one level. Both steps are collective, and free of allocation.
template <Scalar T>
class cycle_stage {
 public:
  cycle_stage(any_team on, local_index fine, local_index coarse)
      : team(std::move(on)), rows(fine), coarse_rows(coarse) {}
  cycle_stage(const cycle_stage&) = delete;
  cycle_stage& operator=(const cycle_stage&) = delete;
  virtual ~cycle_stage() = default;

  /// Smooths from zero, and restricts the residual.
  virtual void descend(const T* b, T* x, T* coarse_b) = 0;
  /// Adds the correction, and smooths again.
  virtual void ascend(const T* b, T* x, const T* coarse_x) = 0;
  /// Collective. The stage of the adjoint cycle, or null if that is this one.
  [[nodiscard]] virtual std::shared_ptr<cycle_stage> adjoint() const { return nullptr; }

  any_team team;
  local_index rows;
  local_index coarse_rows;
};

/// With any smoother, and with P and R as matrices.
template <Scalar T>
class smoothed_stage final : public cycle_stage<T> {
 public:
  /// It is `galerkin` if R = Pᴴ.
  smoothed_stage(mg_level<T> given, bool galerkin)
      : cycle_stage<T>(given.a.team(), given.a.local_rows(), given.r.local_rows()),
        level(std::move(given)),
        galerkin_(galerkin),
        residual_(vector_loops(this->rows, this->team.threads()).template make<T>()) {}

  void descend(const T* b, T* x, T* coarse_b) override {
    level.smoother.pre(b, x);
    engine_of(level.a).multiply(x, residual_.data(), {.omega = -1, .b = b});
    engine_of(level.r).multiply(residual_.data(), coarse_b);
  }

  void ascend(const T* b, T* x, const T* coarse_x) override {
    engine_of(level.p).multiply(coarse_x, x, {.u = x});
    level.smoother.post(b, x);
  }

  [[nodiscard]] std::shared_ptr<cycle_stage<T>> adjoint() const override {
    mg_level<T> other = level;
    other.a = level.a.adjoint();
    if (!galerkin_) other.p = level.r.adjoint();
    if (!galerkin_) other.r = level.p.adjoint();
    other.smoother = level.smoother.adjoint();
    return std::make_shared<smoothed_stage>(std::move(other), galerkin_);
  }

  mg_level<T> level;

 private:
  bool galerkin_;
  buffer<T> residual_;
};

template <Scalar T>
class v_cycle final : public operator_state<T> {
 public:
  /// Local. Stages may be on sub-teams. On a rank outside them, they end early, and `coarse` has no
  /// rows.
  v_cycle(std::vector<std::shared_ptr<cycle_stage<T>>> stages, any_operator<T> coarse,
          level_meters meters = {})
      : operator_state<T>(stages.empty() ? coarse.team() : stages.front()->team,
                          stages.empty() ? coarse.local_rows() : stages.front()->rows),
        coarse_(std::move(coarse)),
        meters_(std::move(meters)) {
    this->traits = coarse_.traits();
    for (auto& stage : stages) {
      const vector_loops below(stage->coarse_rows, this->team.threads());
      levels_.push_back({std::move(stage), below.make<T>(), below.make<T>()});
    }
  }

  void apply(const T* b, T* x, double /*norm*/) override { apply_from(0, b, x); }

  any_operator<T> adjoint() override {
    std::vector<std::shared_ptr<cycle_stage<T>>> stages(levels_.size());
    sync_errors(this->team);
    for (std::size_t l = 0; l < levels_.size(); ++l) {
      const std::shared_ptr<cycle_stage<T>>& stage = levels_[l].stage;
      stages[l] = agree(stage->team, [&] { return stage->adjoint(); });
      if (!stages[l]) stages[l] = stage;
    }
    const auto made = std::make_shared<v_cycle>(std::move(stages), coarse_.adjoint());
    made->traits = this->traits;
    return any_operator<T>(made);
  }

  /// Collective, and free of allocation. The cycle of the levels from `depth` down.
  void apply_from(std::size_t depth, const T* b, T* x) {
    const metering charged = meters_.solve(depth);
    if (depth == levels_.size()) return apply_nested(*state_of(coarse_), b, x);
    auto& [stage, coarse_b, coarse_x] = levels_[depth];
    stage->descend(b, x, coarse_b.data());
    apply_from(depth + 1, coarse_b.data(), coarse_x.data());
    stage->ascend(b, x, coarse_x.data());
  }

 private:
  struct level {
    std::shared_ptr<cycle_stage<T>> stage;
    buffer<T> coarse_b;
    buffer<T> coarse_x;
  };

  std::vector<level> levels_;
  any_operator<T> coarse_;
  level_meters meters_;
};

}  // namespace sparloom::detail
