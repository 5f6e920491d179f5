#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/spmv/interleaved.hpp>
#include <sparloom/solve/detail/multigrid/level_meters.hpp>
#include <sparloom/solve/detail/vector/vectors.hpp>
#include <sparloom/solve/multigrid.hpp>

namespace sparloom::detail {

/// Local. M ⊗ I by one application of M for each vector.
template <Scalar T>
any_operator<T> one_by_one(const any_operator<T>& m) {
  constexpr std::size_t width = interleaved::width;
  const auto each = [m, in = buffer<T>(m.local_rows()), out = buffer<T>(m.local_rows())](
                        std::span<const T> b, std::span<T> x) mutable {
    for (std::size_t c = 0; c < width; ++c) {
      for (std::size_t i = 0; i < in.size(); ++i) in[i] = b[i * width + c];
      m.apply(in, out, unchecked);
      for (std::size_t i = 0; i < in.size(); ++i) x[i * width + c] = out[i];
    }
  };
  return {m.team(), m.local_rows() * interleaved::width, each, m.traits()};
}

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

  [[nodiscard]] std::shared_ptr<operator_state<T>> interleaved_form() const override {
    if (is_complex<T> || levels.empty()) return nullptr;
    std::vector<mg_level<T>> wide;
    for (const mg_level<T>& level : levels) {
      const bool has_form = agree(level.a.team(), [&] {
        const basic_matrix<T> a = detail::interleaved_form(level.a);
        const std::optional<any_smoother<T>> sweeps = interleaved_sweeps(level.smoother, a);
        if (!sweeps) return false;
        wide.push_back(
            {a, detail::interleaved_form(level.p), detail::interleaved_form(level.r), *sweeps});
        return true;
      });
      if (!has_form) return nullptr;
    }
    return std::make_shared<v_cycle>(std::move(wide), one_by_one(coarse_), meters_);
  }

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
