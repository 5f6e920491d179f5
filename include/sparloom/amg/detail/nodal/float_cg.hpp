#pragma once

// CG's steps in float, with the cycle's own copy of A. That has a sixth of the bytes of its rows.

#include <cmath>
#include <utility>

#include <sparloom/solve/detail/fused_steps.hpp>
#include <sparloom/solve/detail/multigrid/precision.hpp>
#include <sparloom/solve/detail/multigrid/v_cycle.hpp>

namespace sparloom::detail {

class multiplying_stage : public cycle_stage<float> {
 public:
  using cycle_stage::cycle_stage;

  /// Collective, and free of allocation. y = A x.
  virtual void multiply(const float* x, float* y) = 0;
  /// Local. Roughly that of A.
  [[nodiscard]] virtual buffer<float> diagonal() const = 0;
};

/// A cycle in float on vectors in double.
class cycle_with_float_cg final : public precision_adaptor<double, float>,
                                  public fused_steps<double> {
 public:
  /// Local. `finest` is the first stage of the `cycle`. It has `scale` times A, and `fuses`
  /// if that copy is good enough for CG.
  cycle_with_float_cg(const any_operator<float>& cycle, multiplying_stage& finest, double scale,
                      bool fuses)
      : precision_adaptor(cycle, scale),
        finest_(finest),
        fuses_(fuses),
        diagonal_(fuses ? finest.diagonal() : buffer<float>{}),
        p_(diagonal_.size()),
        solution_(diagonal_.size()) {}

  fused_steps* fused() override { return fuses_ ? this : nullptr; }

  sizes start(const double* r, double norm) override {
    const double before = std::exchange(unit_, normaliser<double>(norm));
    growth_ = unit_ / before;
    loops_.for_each([r, to = x_.data(), y = solution_.data(), unit = unit_](entry_index i) {
      to[i] = static_cast<float>(unit * r[i]);
      y[i] = 0;
    });
    return step(0);
  }

  double precondition() override {
    apply_nested(*state_of(inner_), x_.data(), y_.data(), 1);
    return loops_.dot(x_.data(), y_.data()) / (unit_ * unit_);
  }

  double direct(double beta) override {
    const auto kept = static_cast<float>(beta * std::exchange(growth_, 1));
    loops_.for_each([kept, p = p_.data(), z = y_.data()](entry_index i) {
      p[i] = kept == 0 ? z[i] : z[i] + kept * p[i];
    });
    finest_.multiply(p_.data(), y_.data());
    return loops_.dot(p_.data(), y_.data()) / (unit_ * unit_);
  }

  sizes step(double alpha) override {
    float* const r = x_.data();
    float* const y = solution_.data();
    const float* const d = diagonal_.data();
    if (alpha != 0) {
      loops_.for_each(
          [=, a = static_cast<float>(alpha), p = p_.data(), q = y_.data()](entry_index i) {
            y[i] += a * p[i];
            r[i] -= a * q[i];
          });
    }
    const double energy = loops_.sum(
        [=](entry_index i) { return real_product(r[i], r[i] / (d[i] + (d[i] == 0 ? 1.0F : 0))); });
    const double rounding =
        loops_.sum([=](entry_index i) { return real_product(d[i] * y[i], d[i] * y[i]); });
    const double back = 1 / (unit_ * unit_);
    return {back * energy, back * loops_.dot(r, r), back * 6e-8 * 6e-8 * rounding};
  }

  [[nodiscard]] bool adds_locally() const override { return true; }

  void add_to(double factor, double* x, bool kept) override {
    loops_.for_each([=, y = solution_.data(), back = scale_ / unit_](entry_index i) {
      x[i] += factor * (back * y[i]);
      y[i] = kept ? y[i] : 0;
    });
  }

 private:
  multiplying_stage& finest_;
  bool fuses_;
  buffer<float> diagonal_;
  buffer<float> p_;  // `x_` holds r, and `y_` holds z and then A p
  buffer<float> solution_;
  double unit_ = 1;    // the factor that has brought r near 1
  double growth_ = 1;  // of that, since p was formed
};

}  // namespace sparloom::detail
