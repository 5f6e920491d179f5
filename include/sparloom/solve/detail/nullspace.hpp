#pragma once

// The definitions of `nullspace` and `find_nullspace`.

#include <memory>
#include <span>
#include <vector>

#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/solve/detail/nullspace/components.hpp>
#include <sparloom/solve/detail/nullspace/projectors.hpp>
#include <sparloom/solve/nullspace.hpp>

namespace sparloom {

template <Scalar T>
nullspace<T>::nullspace(const any_team& team, const std::vector<std::vector<T>>& vectors)
    : any_nullspace(detail::agree(
          team, [&] { return std::make_shared<detail::basis_projector<T>>(team, vectors); })) {}

template <Scalar T>
nullspace<T> nullspace<T>::of_components(const any_team& team,
                                         std::span<const global_index> labels) {
  return nullspace(detail::agree(
      team, [&] { return std::make_shared<detail::constants_projector<T>>(team, labels); }));
}

template <Scalar T>
void nullspace<T>::remove_from(const any_team& team, std::span<T> v) const {
  auto* projector = detail::agree(
      team, [&] { return detail::projector_of<T>(*this, std::ssize(v), team.rank()); });
  if (projector != nullptr) projector->remove_from(v.data());
}

namespace detail {

/// Collective. `a` is row-distributed, and x and y have the same owners.
template <Scalar T>
nullspace<T> floating_nullspace(const any_team& team, const local_matrix<T>& a) {
  const auto labels = floating_components<T>(team, a).labels();
  return labels ? nullspace<T>::of_components(team, *labels) : nullspace<T>{};
}

}  // namespace detail

template <Scalar T>
nullspace<T> find_nullspace(const setup_matrix<T>& a) {
  return detail::agree(a.team(), [&] {
    if (a.row_owners() != a.column_owners()) {
      detail::fail(
          "find_nullspace needs a square matrix whose x and y have the same owners; this one is ",
          a.rows(), " x ", a.cols());
    }
    return detail::floating_nullspace(a.team(), state_of(a).a);
  });
}

}  // namespace sparloom
