#pragma once

// Operators made of others. Each is written once: its adjoint is the same composition of the
// parts' adjoints, in reverse. These functions are local.

#include <algorithm>
#include <array>
#include <initializer_list>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/solve/any_nullspace.hpp>
#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/detail/vector/kernels.hpp>

namespace sparloom::detail {

/// The traits of an operator that is made of `parts`, in a Hermitian way or not.
inline operator_traits joint_traits(bool hermitian, std::initializer_list<operator_traits> parts) {
  operator_traits all{.hermitian = hermitian};
  for (const operator_traits& part : parts) {
    all = {all.hermitian && part.hermitian, all.fixed && part.fixed,
           std::max(all.accuracy, part.accuracy)};
  }
  return all;
}

/// diag(d).
template <Scalar T>
any_operator<T> diagonal_operator(const any_team& team, buffer<T> d) {
  const auto n = static_cast<local_index>(d.size());
  const auto held = std::make_shared<const buffer<T>>(std::move(d));
  return operator_by<T>(
      team, n, n, {},
      [held, kernels = vector_kernels<T>(n, team.threads())](const T* x, T* y) {
        kernels.times_diagonal(held->data(), x, y);
      },
      [team, held] {
        buffer<T> conjugated = *held;
        conjugate_each<T>(conjugated);
        return diagonal_operator(team, std::move(conjugated));
      });
}

/// The projection that removes a nullspace, whose dimension is not 0.
template <Scalar T>
any_operator<T> without_nullspace(const any_team& team, local_index n, const any_nullspace& space) {
  return operator_by<T>(
      team, n, n, {}, [n, space, known = projector_of<T>(space, n, team.rank())](const T* x, T* y) {
        std::copy_n(x, n, y);
        known->remove_from(y);
      });
}

/// The product of the `factors`, which apply from the first to the last. It counts as `hermitian`
/// only if they all do too.
template <Scalar T>
any_operator<T> chained(const std::vector<any_operator<T>>& factors, bool hermitian = false) {
  operator_traits traits;
  std::vector<buffer<T>> between;
  for (const any_operator<T>& factor : factors) {
    traits = joint_traits(hermitian, {traits, factor.traits()});
    if (&factor != &factors.back()) between.emplace_back(factor.local_rows());
  }
  return operator_by<T>(
      factors.back().team(), factors.back().local_rows(), factors.front().local_cols(), traits,
      [factors, between = std::move(between)](const T* x, T* y) mutable {
        for (std::size_t k = 0; k < between.size(); x = between[k++].data())
          apply_nested(*state_of(factors[k]), x, between[k].data());
        apply_nested(*state_of(factors.back()), x, y);
      },
      [factors, hermitian] {
        std::vector<any_operator<T>> reversed(factors.rbegin(), factors.rend());
        for (any_operator<T>& factor : reversed) factor = factor.adjoint();
        return chained(reversed, hermitian);
      });
}

/// α X + β Y, or α X without a Y.
template <Scalar T>
any_operator<T> weighted_sum(double alpha, const any_operator<T>& x, double beta = 0,
                             const any_operator<T>& y = {}) {
  const vector_kernels<T> kernels(x.local_rows(), x.team().threads());
  return operator_by<T>(
      x.team(), x.local_rows(), x.local_cols(),
      joint_traits(true, {x.traits(), y ? y.traits() : operator_traits{}}),
      [=, other = kernels.loops.template make<T>()](const T* r, T* z) mutable {
        apply_nested(*state_of(x), r, z);
        if (y) apply_nested(*state_of(y), r, other.data());
        kernels.axpby(static_cast<real_t<T>>(beta), other.data(), static_cast<real_t<T>>(alpha), z);
      },
      [=] {
        const any_operator<T> first = x.adjoint();
        return weighted_sum(alpha, first, beta, y.adjoint());
      });
}

/// z = M₁ r, and then z += M₂ (r − A z).
template <Scalar T>
any_operator<T> two_stages(const any_operator<T>& first, const any_operator<T>& a,
                           const any_operator<T>& second) {
  const local_index n = a.local_rows();
  const vector_kernels<T> kernels(n, a.team().threads());
  return operator_by<T>(
      a.team(), n, n, joint_traits(false, {first.traits(), second.traits()}),
      [=, rest = buffer<T>(n), step = buffer<T>(n)](const T* r, T* z) mutable {
        constexpr real_t<T> one = 1;
        apply_nested(*state_of(first), r, z);
        apply_nested(*state_of(a), z, rest.data());
        kernels.axpby(one, r, -one, rest.data());
        apply_nested(*state_of(second), rest.data(), step.data());
        kernels.axpby(one, step.data(), one, z);
      },
      [=] {
        const std::array parts{second.adjoint(), a.adjoint(), first.adjoint()};
        return two_stages(parts[0], parts[1], parts[2]);
      });
}

}  // namespace sparloom::detail
