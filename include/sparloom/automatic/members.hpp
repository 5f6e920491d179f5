#pragma once

// The members of `solver`, apart from the methods that they call.

#include <memory>
#include <span>

#include <sparloom/automatic/state.hpp>

namespace sparloom {

template <Scalar T>
solver<T>::solver(const basic_matrix<T>& a, const solver_options<T>& options)
    : state_(detail::agree(
          a.team(), [&] { return std::make_shared<detail::solver_state<T>>(a, options); })) {}

template <Scalar T>
solve_report solver<T>::solve(std::span<const T> b, std::span<T> x, const solve_options& options) {
  return detail::agree(state_->team(), [&] {
    state_->solve(b, x, options);
    return state_->report;
  });
}

template <Scalar T>
const solve_report& solver<T>::report() const {
  return state_->report;
}

}  // namespace sparloom
