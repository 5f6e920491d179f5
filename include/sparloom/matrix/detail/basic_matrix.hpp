#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/matrix/detail/assembly/localise.hpp>
#include <sparloom/matrix/detail/spgemm/sparse_product.hpp>
#include <sparloom/matrix/detail/spmv/engine.hpp>

namespace sparloom {

template <Scalar T>
struct basic_matrix<T>::state {
  explicit state(detail::engine<T>&& built) : forward(std::move(built)) {}
  detail::engine<T> forward;
  std::shared_ptr<state> adjoint;
  std::vector<T> conjugated;
  std::int64_t refills = 0;
  std::function<void(detail::engine<T>&, std::span<const T>)> refiller;
};

template <Scalar T>
basic_matrix<T>::basic_matrix(detail::engine<T>&& built,
                              std::function<void(detail::engine<T>&, std::span<const T>)> refiller)
    : state_(std::make_shared<state>(std::move(built))) {
  state_->refiller = std::move(refiller);
}

template <Scalar T>
void basic_matrix<T>::refill(std::span<const T> values) const {
  detail::agree(team(), [&] {
    if (!refillable()) detail::fail("refill needs a matrix that was built with refillable = true");
    state_->refiller(engine(), values);
    state_->adjoint.reset();
    ++state_->refills;
  });
}

template <Scalar T>
bool basic_matrix<T>::refillable() const {
  return static_cast<bool>(state_->refiller);
}

template <Scalar T>
std::int64_t basic_matrix<T>::refills() const {
  return state_->refills;
}

template <Scalar T>
entry_index basic_matrix<T>::nnz() const {
  return engine().nnz();
}

template <Scalar T>
entry_index basic_matrix<T>::local_nnz() const {
  return engine().local_nnz();
}

template <Scalar T>
process_grid basic_matrix<T>::grid() const {
  return engine().grid();
}

template <Scalar T>
const any_team& basic_matrix<T>::team() const {
  return engine().team();
}

template <Scalar T>
const ownership& basic_matrix<T>::row_owners() const {
  return engine().rows().owners;
}

template <Scalar T>
const ownership& basic_matrix<T>::column_owners() const {
  return engine().cols().owners;
}

template <Scalar T>
void basic_matrix<T>::apply(std::span<const T> x, std::span<T> y) const {
  detail::agree(team(),
                [&] { detail::check_product<T>(x, local_cols(), y, local_rows(), team().rank()); });
  apply(x, y, unchecked);
}

template <Scalar T>
void basic_matrix<T>::apply(std::span<const T> x, std::span<T> y, unchecked_t /*tag*/) const {
  engine().multiply(x.data(), y.data());
}

template <Scalar T>
void basic_matrix<T>::apply_transpose(std::span<const T> x, std::span<T> y) const {
  if constexpr (detail::is_complex<T>) {
    detail::agree(team(), [&] {
      detail::check_product<T>(x, local_rows(), y, local_cols(), team().rank());
      state_->conjugated.resize(x.size());
    });
    std::ranges::transform(x, state_->conjugated.begin(), detail::conjugate<T>);
    adjoint().apply(state_->conjugated, y, unchecked);
    std::ranges::transform(y, y.begin(), detail::conjugate<T>);
  } else {
    apply_adjoint(x, y);
  }
}

template <Scalar T>
csr_rows<T> basic_matrix<T>::to_rows() const {
  return detail::agree(team(), [&] { return globalised(owned_rows(), team().threads()); });
}

template <Scalar T>
sparloom::traffic basic_matrix<T>::traffic() const {
  return detail::agree(team(), [&] { return detail::combined(team(), engine().own_traffic()); });
}

template <Scalar T>
std::vector<std::int64_t> basic_matrix<T>::words_sent() const {
  std::vector<std::int64_t> words(team().size());
  const auto add = [&](const side& sent) {
    for (std::size_t p = 0; p < sent.peers.size(); ++p) words[sent.peers[p]] += sent.count(p);
  };
  for (const auto& stage : engine().column_route().stages) add(stage.moves.send);
  // A fold runs its route in reverse.
  for (const auto& stage : engine().row_route().stages) add(stage.moves.recv);
  return words;
}

template <Scalar T>
basic_matrix<T> basic_matrix<T>::transposed() const {
  return detail::agree(team(),
                       [&] { return basic_matrix(engine().make_transpose(engine().to_block())); });
}

template <Scalar T>
basic_matrix<T> basic_matrix<T>::adjoint() const {
  if (!state_->adjoint) {
    state_->adjoint = detail::agree(team(), [&] {
      detail::local_matrix<T> block = engine().to_block();
      for (T& value : block.entries.values) value = detail::conjugate(value);
      return std::make_shared<state>(engine().make_transpose(block));
    });
  }
  basic_matrix made = *this;
  made.state_ = state_->adjoint;
  return made;
}

template <Scalar T>
void basic_matrix<T>::time_phases(bool on) const {
  engine().set_timing(on);
}

template <Scalar T>
sparloom::phase_times basic_matrix<T>::phase_times() const {
  return engine().times();
}

template <Scalar T>
detail::engine<T>& basic_matrix<T>::engine() const {
  return state_->forward;
}

template <Scalar T>
detail::local_matrix<T> basic_matrix<T>::owned_rows() const {
  if (engine().is_row_distributed()) return engine().view_of_block();
  return detail::row_distributed(engine().net(), engine().to_block());
}

}  // namespace sparloom
