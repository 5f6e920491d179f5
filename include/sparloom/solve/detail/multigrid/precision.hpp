#pragma once

#include <memory>
#include <type_traits>
#include <utility>

#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/detail/vector/vectors.hpp>

namespace sparloom::detail {

/// `scale` times an operator of another precision. Its input is brought near 1 by a power of two.
template <Scalar T, Scalar Inner>
class precision_adaptor : public operator_state<T> {
 public:
  /// Local.
  precision_adaptor(any_operator<Inner> inner, double scale)
      : operator_state<T>(inner.team(), inner.local_rows()),
        inner_(std::move(inner)),
        scale_(scale),
        loops_(this->rows, this->team.threads()),
        x_(loops_.make<Inner>()),
        y_(loops_.make<Inner>()) {
    this->traits = inner_.traits();
    if constexpr (sizeof(Inner) < sizeof(T)) this->traits.accuracy = 1e-7;
  }

  /// Collective. It makes a reduction only if the precision drops and the norm is unknown.
  void apply(const T* x, T* y, double norm) override {
    if (norm == 0 && sizeof(Inner) < sizeof(T)) {
      norm = loops_.largest(x);
      this->team.reduce({&norm, 1}, reduction::max);
    }
    using wide = std::conditional_t<sizeof(Inner) < sizeof(T), T, Inner>;
    const auto into = normaliser<double>(norm);
    loops_.for_each([=, to = x_.data()](entry_index i) {
      to[i] = static_cast<Inner>(into * static_cast<wide>(x[i]));
    });
    apply_nested(*state_of(inner_), x_.data(), y_.data(), 1);
    loops_.for_each([=, from = y_.data(), back = scale_ / into](entry_index i) {
      y[i] = static_cast<T>(back * static_cast<wide>(from[i]));
    });
  }

  any_operator<T> adjoint() override {
    return any_operator<T>(std::make_shared<precision_adaptor>(inner_.adjoint(), scale_));
  }

 protected:
  any_operator<Inner> inner_;
  double scale_;
  vector_loops loops_;
  buffer<Inner> x_;
  buffer<Inner> y_;
};

/// Local. `scale` times `inner`, on vectors of T. The scale is 1 if the precision is the same.
template <Scalar T, Scalar Inner>
any_operator<T> in_precision(const any_operator<Inner>& inner, [[maybe_unused]] double scale) {
  if constexpr (std::is_same_v<T, Inner>) {
    return inner;
  } else {
    return any_operator<T>(std::make_shared<precision_adaptor<T, Inner>>(inner, scale));
  }
}

}  // namespace sparloom::detail
