#pragma once

// Between the caller's vectors and a cycle whose rows have moved.

#include <algorithm>
#include <memory>
#include <utility>

#include <sparloom/amg/detail/redistribution/moves.hpp>
#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/detail/fused_steps.hpp>

namespace sparloom::detail {

/// An operator on the moved rows, for vectors that have not moved.
template <Scalar T>
class redistributed final : public operator_state<T>, public fused_steps<T> {
 public:
  /// Collective.
  redistributed(any_operator<T> m, std::shared_ptr<const redistribution> moves)
      : operator_state<T>(m.team(), static_cast<local_index>(moves->place.size())),
        m_(std::move(m)),
        moves_(std::move(moves)),
        steps_(state_of(m_)->fused()),
        there_(moves_->net, moves_->way, direction::fold),
        back_(moves_->net, moves_->way, direction::expand),
        b_(moves_->to.size()),
        x_(b_.size()) {
    this->traits = m_.traits();
  }

  void apply(const T* r, T* z, double norm) override {
    apply_nested(*state_of(m_), sent(r), x_.data(), norm);
    receive([z](local_index i, T value) { z[i] = value; });
  }

  any_operator<T> adjoint() override {
    return any_operator<T>(
        std::shared_ptr<operator_state<T>>(std::make_shared<redistributed>(m_.adjoint(), moves_)));
  }

  fused_steps<T>* fused() override { return steps_ != nullptr ? this : nullptr; }

  using sizes = typename fused_steps<T>::sizes;
  sizes start(const T* r, double norm) override { return steps_->start(sent(r), norm); }
  double precondition() override { return steps_->precondition(); }
  double direct(double beta) override { return steps_->direct(beta); }
  sizes step(double alpha) override { return steps_->step(alpha); }

  [[nodiscard]] bool adds_locally() const override { return false; }

  void add_to(double factor, T* x, bool kept) override {
    std::ranges::fill(x_, T{});
    steps_->add_to(factor, x_.data(), kept);
    receive([x](local_index i, T value) { x[i] += value; });
  }

 private:
  const T* sent(const T* r) {
    parallel_for(this->rows, this->team.threads(),
                 [r, b = b_.data(), at = moves_->place.data()](local_index i) { b[at[i]] = r[i]; });
    std::copy(b_.begin() + m_.local_rows(), b_.end(), there_.wanted());
    there_.start();
    there_.finish_fold([&](std::size_t i, T value) { b_[i] = value; });
    return b_.data();
  }

  /// Calls `f(i, value)` with the entry of `x_` for each row.
  template <class F>
  void receive(const F& f) {
    back_.start(x_.data());
    back_.finish_expand();
    std::copy_n(back_.wanted(), moves_->to.ghosts.size(), x_.begin() + m_.local_rows());
    parallel_for(this->rows, this->team.threads(),
                 [f, x = x_.data(), at = moves_->place.data()](local_index i) { f(i, x[at[i]]); });
  }

  any_operator<T> m_;
  std::shared_ptr<const redistribution> moves_;
  fused_steps<T>* steps_;
  exchange<T> there_;
  exchange<T> back_;
  buffer<T> b_;
  buffer<T> x_;
};

}  // namespace sparloom::detail
