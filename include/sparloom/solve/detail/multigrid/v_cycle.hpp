#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>
#include <sparloom/solve/detail/vector/vectors.hpp>
#include <sparloom/solve/multigrid.hpp>

namespace sparloom::detail {

template <Scalar T>
class v_cycle final : public operator_state<T> {
 public:
  /// Local. Levels may be on sub-teams. On a rank outside them, the levels end early, and `coarse`
  /// has no rows.
  v_cycle(std::vector<mg_level<T>> smoothed, any_operator<T> coarse, level_meters meters = {})
      : operator_state<T>(smoothed.empty() ? coarse.team() : smoothed.front().a.team(),
                          smoothed.empty() ? coarse.local_rows() : smoothed.front().a.local_rows()),
        levels(std::move(smoothed)),
        coarse_(std::move(coarse)),
        meters_(std::move(meters)) {
    this->traits = coarse_.traits();
    for (const mg_level<T>& level : levels) {
      const vector_loops fine(level.a.local_rows(), this->team.threads());
      const vector_loops below(level.r.local_rows(), this->team.threads());
      vectors_.push_back({fine.make<T>(), below.make<T>(), below.make<T>()});
    }
  }

  /// Collective, and free of allocation.
  void apply(const T* b, T* x, double /*norm*/) override { descend(0, b, x); }

  std::vector<mg_level<T>> levels;

 private:
  struct level_vectors {
    buffer<T> residual;
    buffer<T> coarse_b;
    buffer<T> coarse_x;
  };

  void descend(std::size_t depth, const T* b, T* x) {
    const metering charged = meters_.solve(depth);
    if (depth == levels.size()) return apply_nested(*state_of(coarse_), b, x);
    const auto& [a, p, r, smoother] = levels[depth];
    auto& [residual, coarse_b, coarse_x] = vectors_[depth];
    smoother.pre(b, x);
    engine_of(a).multiply(x, residual.data(), {.omega = -1, .b = b});
    engine_of(r).multiply(residual.data(), coarse_b.data());
    descend(depth + 1, coarse_b.data(), coarse_x.data());
    engine_of(p).multiply(coarse_x.data(), x, {.u = x});
    smoother.post(b, x);
  }

  any_operator<T> coarse_;
  level_meters meters_;
  std::vector<level_vectors> vectors_;
};

}  // namespace sparloom::detail
