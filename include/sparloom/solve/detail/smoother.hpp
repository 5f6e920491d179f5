#pragma once

// The definitions of `any_smoother`.

#include <utility>

#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>
#include <sparloom/solve/smoother.hpp>

namespace sparloom {
namespace detail {

/// Richardson's step with any preconditioner.
template <Scalar T>
class operator_sweeps {
 public:
  operator_sweeps(basic_matrix<T> a, any_operator<T> m)
      : a_(std::move(a)),
        m_(std::move(m)),
        loops_(a_.local_rows(), a_.team().threads()),
        residual_(loops_.make<T>()),
        step_(loops_.make<T>()) {}

  void pre(const T* b, T* x) { apply_nested(*state_of(m_), b, x); }

  void post(const T* b, T* x) {
    engine_of(a_).multiply(x, residual_.data(), {.omega = -1, .b = b});
    pre(residual_.data(), step_.data());
    loops_.for_each([x, step = step_.data()](entry_index i) { x[i] += step[i]; });
  }

  [[nodiscard]] operator_sweeps adjoint() const { return {a_.adjoint(), m_.adjoint()}; }

 private:
  basic_matrix<T> a_;
  any_operator<T> m_;
  vector_loops loops_;
  buffer<T> residual_;
  buffer<T> step_;
};

/// Collective.
inline void require_same_smoother(const any_team& team, std::uint64_t type) {
  if (!same_on_all_ranks(team, type)) fail("the ranks disagree on the smoother");
}

}  // namespace detail

template <Scalar T>
any_smoother<T>::any_smoother(const basic_matrix<T>& a, const any_operator<T>& m)
    : any_smoother(detail::agree(a.team(), [&] {
        const local_index n = a.local_rows();
        if (!m || m.local_rows() != n || m.local_cols() != n || a.local_cols() != n) {
          detail::fail("a smoother needs a square matrix and an operator of its size, which is ", n,
                       " on rank ", a.team().rank());
        }
        return any_smoother(detail::operator_sweeps<T>(a, m));
      })) {}

template <Scalar T>
any_smoother<T> any_smoother<T>::prepared(const setup_matrix<T>& a,
                                          const detail::smoother_policy<T>& policy) {
  detail::require_same_smoother(a.team(), policy.type);
  detail::check_relaxable(a, "a smoother");
  const basic_matrix<T> stored = a.matrix();
  const double lambda_max =
      detail::lambda_max_bound(a, detail::asymmetry_of(a) < detail::nearly_hermitian<T>);
  return policy.prepare({stored, a.diagonal(), a.l1_norms(), lambda_max});
}

}  // namespace sparloom
