#pragma once

// CG on M⁻¹ A M⁻ᵀ, preconditioned by K = D − H + G B Gᵀ (Eisenstat, 1981). With t = M⁻ᵀ p,
// M⁻¹ A t = t + M⁻¹ (p − D t + H t), so the product with A costs nothing beyond the cycle's sweeps.

#include <array>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/coloured/stage.hpp>
#include <sparloom/solve/detail/fused_steps.hpp>

namespace sparloom::detail {

/// A long sum, which moves to double before its rounding adds up.
template <std::floating_point F>
class running_sum {
 public:
  [[gnu::always_inline]] void add(local_index position, const lanes<F>& terms) {
    recent_ += terms;
    if (position % 512 == 0) static_cast<void>(total());
  }

  [[gnu::always_inline]] double total() {
    total_ += sum_of(recent_);
    recent_ = lanes<F>{};
    return total_;
  }

 private:
  lanes<F> recent_{};
  double total_ = 0;
};

/// A coloured cycle on vectors in double.
template <std::floating_point F>
class eisenstat_cycle final : public operator_state<double>, public fused_steps<double> {
 public:
  /// Local. `finest` is the first stage of the `cycle`, whose vectors it shares. It `fuses` if A's
  /// copy is good enough for CG.
  eisenstat_cycle(std::shared_ptr<v_cycle<F>> cycle, eisenstat_stage<F>& finest, bool fuses)
      : operator_state(finest.team, finest.rows),
        cycle_(std::move(cycle)),
        s_(finest),
        a_(finest.a_),
        fuses_(fuses),
        p_(fuses ? a_.diagonal.size() : 0),
        far_(p_.size()),
        y_(p_.size()),
        coarse_b_(finest.coarse_rows),
        coarse_x_(finest.coarse_rows),
        shares_(a_.parts.size()),
        loops_(rows, team.threads()) {
    if (sizeof(F) < sizeof(double)) traits.accuracy = 1e-7;
  }

  /// Collective. It makes a reduction only if the norm is unknown.
  void apply(const double* b, double* x, double norm) override {
    if (norm == 0) {
      norm = loops_.largest(b);
      team.reduce({&norm, 1}, reduction::max);
    }
    const auto unit = normaliser<double>(norm);
    s_.descend_from(b, unit, coarse_b_.data());
    cycle_->apply_from(1, coarse_b_.data(), coarse_x_.data());
    s_.ascend_to(x, a_.scale / unit, coarse_x_.data());
  }

  any_operator<double> adjoint() override { return handle(); }
  fused_steps* fused() override { return fuses_ ? this : nullptr; }

  sizes start(const double* r, double norm) override {
    const double before = std::exchange(unit_, normaliser<double>(norm));
    growth_ = unit_ / before;
    a_.on_parts([&](int t) __attribute__((always_inline)) {
      std::array<running_sum<F>, 2> sums;
      s_.solve_forwards(
          t, r, unit_, [&](local_index at, const lanes<F>& solved) __attribute__((always_inline)) {
            measure(at, solved, sums[0], sums[1]);
            lanes<F>{}.store(y_.data() + at);
          });
      shares_[t] = {sums[0].total(), sums[1].total(), 0};
    });
    return residual_sizes();
  }

  double precondition() override {
    s_.finish_restriction(coarse_b_.data());
    cycle_->apply_from(1, coarse_b_.data(), coarse_x_.data());
    s_.coarse_.fetch(coarse_x_.data());
    const auto product = [b = coarse_b_.data(), x = coarse_x_.data()](entry_index c) {
      return real_product(b[c], x[c]);
    };
    const double coarse = vectorised_sum(0, s_.coarse_rows, product);
    return energy_ + coarse / (unit_ * unit_) - halo_form(s_.r_.data());
  }

  double direct(double beta) override {
    const auto kept = static_cast<F>(beta * std::exchange(growth_, 1));
    a_.on_parts([&, kept, p = p_.data() ](int t) __attribute__((always_inline)) {
      const lanes<F> keeps = lanes<F>::all(kept);
      const bool restarts = kept == 0;
      running_sum<F> curvature;
      s_.solve_backwards(
          t, far_.data(),
          [&](local_index at, const lanes<F>& fresh, const lanes<F>& above,
              const lanes<F>& reciprocal) __attribute__((always_inline)) {
            lanes<F> z{fresh.v};
            if (!restarts) z += lanes<F>::at(p + at) * keeps;
            z.store(p + at);
            curvature.add(at, (z - above) * reciprocal * (z + above));
            return z;
          });
      shares_[t] = {curvature.total(), 0, 0};
    });
    const double inside = sum_of_shares()[0];
    s_.ghosts_.fetch(s_.t_.data());
    return inside + halo_form(s_.t_.data());
  }

  sizes step(double alpha) override {
    a_.on_parts([&](int t)
                    __attribute__((always_inline)) { step_in_part(t, static_cast<F>(alpha)); });
    return residual_sizes();
  }

  [[nodiscard]] bool adds_locally() const override { return true; }

  void add_to(double factor, double* x, bool kept) override {
    parallel_for(
        rows, team.threads(),
        [=, y = y_.data(), at = a_.order->position.data(), back = a_.scale / unit_](local_index i) {
          x[i] += factor * (back * y[at[i]]);
          if (!kept) y[at[i]] = 0;
        });
  }

 private:
  [[gnu::always_inline]] void measure(local_index at, const lanes<F>& r, running_sum<F>& energy,
                                      running_sum<F>& size) const {
    const lanes<F> unscaled = a_.diagonal_at(at) * r;
    energy.add(at, unscaled * r);
    size.add(at, unscaled * unscaled);
  }

  [[gnu::always_inline]] void step_in_part(int part, F alpha) {
    const triangles_and_halo<F>& a = a_.parts[part];
    const F* const p = p_.data();
    const F* const far = far_.data();
    F* const t = s_.t_.data();  // which the forward solve overwrites
    F* const r = s_.r_.data();
    F* const y = y_.data();
    std::array<running_sum<F>, 3> sums;
    F* const coarse = s_.coarse_.begin_share(part);
    const auto [first, end] = a_.order->parts[part].positions;
    for (local_index slice = 0, at = first; at < end; ++slice, at += lane_count) {
      const lanes<F> diagonal = a_.diagonal_at(at);
      const lanes<F> along = lanes<F>::at(t + at);
      lanes<F> right = lanes<F>::at(p + at) - diagonal * along;
      if (!a.halo.is_empty(slice)) right += lanes<F>::at(far + at);
      const lanes<F> solved = (right - a.lower.times(slice, t)) * inverse(diagonal);
      solved.store(t + at);
      const lanes<F> residual = lanes<F>::at(r + at) - (along + solved) * alpha;
      const lanes<F> solution = lanes<F>::at(y + at) + along * alpha;
      residual.store(r + at);
      solution.store(y + at);
      measure(at, residual, sums[0], sums[1]);
      const lanes<F> rounding = diagonal * solution * (std::numeric_limits<F>::epsilon() / 2);
      sums[2].add(at, rounding * rounding);
      s_.restrict_slice(part, slice, residual, coarse);
    }
    shares_[part] = {sums[0].total(), sums[1].total(), sums[2].total()};
  }

  /// ⟨v, H v⟩.
  double halo_form(const F* v) {
    a_.on_parts([&](int t) __attribute__((always_inline)) {
      const lane_rows<F>& halo = a_.parts[t].halo;
      running_sum<F> sum;
      for (const local_index slice : a_.parts[t].with_halo) {
        const local_index at = a_.order->parts[t].positions.begin + slice * lane_count;
        const lanes<F> product = halo.times(slice, v);
        product.store(far_.data() + at);
        sum.add(at, lanes<F>::at(v + at) * product);
      }
      shares_[t] = {sum.total(), 0, 0};
    });
    return sum_of_shares()[0];
  }

  [[nodiscard]] sizes sum_of_shares() const {
    sizes all{};
    for (const sizes& share : shares_) {
      for (std::size_t k = 0; k < all.size(); ++k) all[k] += share[k] / (unit_ * unit_);
    }
    return all;
  }

  sizes residual_sizes() {
    const sizes all = sum_of_shares();
    energy_ = all[0];
    return all;
  }

  std::shared_ptr<v_cycle<F>> cycle_;
  eisenstat_stage<F>& s_;
  const coloured_matrix<F>& a_;
  bool fuses_;
  buffer<F> p_;    // these three by position
  buffer<F> far_;  // H times the vector of the latest `halo_form`
  buffer<F> y_;
  buffer<F> coarse_b_;
  buffer<F> coarse_x_;
  std::vector<sizes> shares_;  // by part
  vector_loops loops_;
  double unit_ = 1;    // the factor that has brought r near 1
  double growth_ = 1;  // of that, since p was formed
  double energy_ = 0;  // ⟨r, D r⟩
};

}  // namespace sparloom::detail
