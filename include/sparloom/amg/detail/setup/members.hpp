#pragma once

// The members of `amg`, apart from the coarsenings, smoothers and solvers that they call.

#include <memory>
#include <utility>

#include <sparloom/amg/detail/setup/state.hpp>

namespace sparloom {

template <Scalar T>
amg<T>::amg(setup_matrix<T> a, const amg_options& options, const detail::amg_parts<T>& parts)
    : any_operator<T>(
          detail::agree(any_team(a.team()), [&]() -> std::shared_ptr<detail::operator_state<T>> {
            return std::make_shared<detail::amg_state<T>>(std::move(a), options, parts);
          })) {}

template <Scalar T>
detail::amg_state<T>& amg<T>::state() const {
  return static_cast<detail::amg_state<T>&>(*state_of(*this));
}

template <Scalar T>
std::optional<amg<T>> amg<T>::held_by(const any_operator<T>& op) {
  if (!op || !state_of(op)->info.multigrid) return std::nullopt;
  return amg(state_of(op));
}

template <Scalar T>
void amg<T>::update(const basic_matrix<T>& a) {
  detail::agree(a.team(), [&] { state().update_or_build(a); });
}

template <Scalar T>
bool amg<T>::restorable() const {
  return state().restorable();
}

template <Scalar T>
void amg<T>::restore() {
  if (restorable()) detail::agree(this->team(), [&] { state().restore(); });
}

template <Scalar T>
const amg_report& amg<T>::report() const {
  return state().report;
}

template <Scalar T>
amg_profile amg<T>::profile() const {
  return detail::agree(this->team(), [&] { return detail::profile_of(state().meters); });
}

template <Scalar T>
int detect_block_size(const setup_matrix<T>& a) {
  return detail::agree(a.team(), [&] { return detail::matrix_analysis(a).block_size(); });
}

}  // namespace sparloom
