#pragma once

#include <memory>
#include <utility>
#include <vector>

#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/detail/vector/kernels.hpp>

namespace sparloom::detail {

/// Π R M L Πᵀ. The `order` of Π, or both diagonals, may be empty.
template <Scalar T>
class scaled_and_renumbered final : public operator_state<T> {
 public:
  /// Local.
  scaled_and_renumbered(any_operator<T> m, buffer<local_index> order, std::vector<T> left,
                        std::vector<T> right, bool scales)
      : operator_state<T>(m.team(), m.local_rows()),
        m_(std::move(m)),
        order_(std::move(order)),
        left_(std::move(left)),
        right_(std::move(right)),
        scales_(scales),
        kernels_(this->rows, this->team.threads()),
        b_(this->rows),
        x_(order_.size()) {
    this->traits = m_.traits();
  }

  void apply(const T* r, T* z, double norm) override {
    const local_index* const from = order_.data();
    T* const b = b_.data();
    T* const x = order_.empty() ? z : x_.data();
    if (!order_.empty()) kernels_.loops.for_each([=](entry_index i) { b[i] = r[from[i]]; });
    const auto scale = [&](const std::vector<T>& by, const T* in, T* out) {
      if (!by.empty()) kernels_.times_diagonal(by.data(), in, out);
    };
    scale(left_, order_.empty() ? r : b, b);
    apply_nested(*state_of(m_), b, x, scales_ ? 0 : norm);
    scale(right_, x, x);
    if (!order_.empty()) kernels_.loops.for_each([=](entry_index i) { z[from[i]] = x[i]; });
  }

  any_operator<T> adjoint() override {
    const auto conjugated = [](std::vector<T> d) {
      for (T& entry : d) entry = conjugate(entry);
      return d;
    };
    const any_operator<T> inner = m_.adjoint();
    return any_operator<T>(std::make_shared<scaled_and_renumbered>(
        inner, order_, conjugated(right_), conjugated(left_), scales_));
  }

 private:
  any_operator<T> m_;
  buffer<local_index> order_;
  std::vector<T> left_;
  std::vector<T> right_;
  bool scales_;  // on any rank
  vector_kernels<T> kernels_;
  buffer<T> b_;
  buffer<T> x_;
};

}  // namespace sparloom::detail
