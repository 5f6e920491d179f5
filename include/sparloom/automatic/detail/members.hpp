#pragma once

// The members of `solver`, apart from the methods that they call.

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/automatic/detail/state.hpp>

namespace sparloom {

template <Scalar T>
solver<T>::solver(const basic_matrix<T>& a, const solver_options<T>& options)
    : state_(detail::agree(
          a.team(), [&] { return std::make_shared<detail::solver_state<T>>(a, options); })) {}

template <Scalar T>
solve_report solver<T>::solve(std::span<const T> b, std::span<T> x, const solve_options& options) {
  return std::move(solve_columns(b, x, 1, options).front());
}

template <Scalar T>
std::vector<solve_report> solver<T>::solve_columns(std::span<const T> b, std::span<T> x,
                                                   int columns, const solve_options& options) {
  return detail::agree(state_->team(),
                       [&] { return state_->solve_columns(b, x, columns, options); });
}

template <Scalar T>
void solver<T>::update(const basic_matrix<T>& a) {
  detail::agree(state_->team(), [&] { state_->update(a); });
}

template <Scalar T>
const solve_report& solver<T>::report() const {
  return state_->report;
}

}  // namespace sparloom
