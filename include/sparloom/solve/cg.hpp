#pragma once

#include <cmath>
#include <optional>
#include <ranges>

#include <sparloom/solve/session.hpp>

namespace sparloom {
namespace detail {

/// Watches that a quadratic form keeps its sign. Either sign will do, so a negative definite
/// system takes the same steps as its negation.
class sign_watch {
 public:
  [[nodiscard]] bool keeps(double value) {
    if (first_ == 0) first_ = value;
    return first_ > 0 ? value > 0 : value < 0;
  }

 private:
  double first_ = 0;
};

template <Scalar T>
class conjugate_gradients {
 public:
  explicit conjugate_gradients(solve_session<T>& session)
      : s_(session),
        r_(s_.loops.template make<T>()),
        p_(s_.loops.template make<T>()),
        q_(s_.loops.template make<T>()) {}

  solve_result run() {
    s_.begin();
    for (;;) {
      const double rr = s_.true_residual(r_.data());
      std::optional<status> reason = s_.verdict();
      if (!reason) reason = iterate(rr);
      if (reason) return s_.conclude(*reason, r_.data());
    }
  }

 private:
  using real = real_t<T>;

  /// Steps until there is a reason to stop, or until the running residual `rr` looks small enough.
  std::optional<status> iterate(double rr) {
    T* const x = s_.x();
    T* const r = r_.data();
    T* const p = p_.data();
    T* const q = q_.data();
    T* const z = s_.preconditioned() ? q : r;

    for (double previous_rz = 0;;) {
      double rz = rr;
      if (s_.preconditioned()) {
        s_.precondition(r, z);
        rz = s_.reduce(s_.loops.dot(r, z))[0];
      }
      if (!std::isfinite(rz)) return status::non_finite;
      if (!preconditioner_sign_.keeps(rz) && !s_.fixed_steps())
        return status::indefinite_preconditioner;

      const auto beta = static_cast<real>(previous_rz == 0 ? 0 : rz / previous_rz);
      previous_rz = rz;
      s_.loops.for_each([=](entry_index i) { p[i] = z[i] + beta * p[i]; });

      s_.multiply(p, q);
      const auto [pq] = s_.reduce(s_.loops.dot(p, q));
      if (const auto reason = s_.interruption()) return reason;
      if (!std::isfinite(pq)) return status::non_finite;
      if (!matrix_sign_.keeps(pq) && !s_.fixed_steps()) return status::indefinite_matrix;

      const auto alpha = static_cast<real>(rz / pq);
      const real step = alpha * s_.unscale();
      if (!std::isfinite(step)) return status::non_finite;
      rr = s_.reduce(s_.loops.sum([=](entry_index i) {
        x[i] += step * p[i];
        r[i] -= alpha * q[i];
        return real_product(r[i], r[i]);
      }))[0];

      s_.count_iteration(rr);
      if (s_.looks_converged(rr)) return std::nullopt;
      if (const auto reason = s_.interruption()) return reason;
    }
  }

  solve_session<T>& s_;
  buffer<T> r_;
  buffer<T> p_;
  buffer<T> q_;  // A p, and before it the preconditioned residual
  sign_watch matrix_sign_;
  sign_watch preconditioner_sign_;
};

}  // namespace detail

/// Solves A x = b by conjugate gradients, starting from `x`. A and the preconditioner `m` must be
/// Hermitian and definite, of either sign.
///
/// Collective over the team of `a`. Failing to converge is a status, not an exception. Throws
/// `error` for wrong lengths, for options that are bad or differ between ranks, and when an
/// operator or the monitor throws. Borrows its arguments until it returns.
template <Vector X, Scalar T = std::ranges::range_value_t<X>, Operator<T> A, Operator<T> M>
solve_result cg(A&& a, const Vector auto& b, X&& x, M&& m, const solve_options& options = {}) {
  return detail::run_solver<T>(a, m, b, x, options, [](detail::solve_session<T>& session) {
    return detail::conjugate_gradients<T>(session).run();
  });
}

/// The same without a preconditioner.
template <Vector X, Operator<std::ranges::range_value_t<X>> A>
solve_result cg(A&& a, const Vector auto& b, X&& x, const solve_options& options = {}) {
  return cg(a, b, x, identity{}, options);
}

}  // namespace sparloom
