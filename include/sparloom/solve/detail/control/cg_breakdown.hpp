#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include <sparloom/solve/detail/control/iteration_control.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom::detail {

/// Checks that the matrix and the preconditioner are what CG needs: Hermitian and definite.
/// Either sign will do, so a negative definite system takes the same steps as its negation.
template <Scalar T>
class cg_breakdown_checks {
 public:
  cg_breakdown_checks(iteration_control<T>& control, bool flexible)
      : s_(control), flexible_(flexible) {}

  /// Collective. The control's `run`, which blames a failure on asymmetry if there is any.
  template <class Iterate>
  solve_result run(T* r, const Iterate& iterate) {
    status s = s_.restarts(r, [&](double rr) {
      largest_quotient_ = 0;
      return iterate(rr);
    });
    if (s != status::converged && s != status::stopped && s != status::non_finite) {
      s = asymmetry().value_or(s);
    }
    // CG's last iterate has the least error in the energy norm, whatever its residual.
    return s_.conclude(s, r, s == status::iteration_limit);
  }

  /// What is wrong with rz = ⟨r, M⁻¹r⟩.
  std::optional<status> check_preconditioner(double rz) {
    if (!is_finite(rz)) return status::non_finite;
    if (!keeps_sign(first_rz_, rz) && !s_.fixed_steps()) return status::indefinite_preconditioner;
    return std::nullopt;
  }

  /// What is wrong with pq = ⟨p, A p⟩. The quotient pq / rz lies within the spectrum of M⁻¹A.
  std::optional<status> check_matrix(double pq, double rz) {
    if (!is_finite(pq)) return status::non_finite;
    const double quotient = std::abs(pq / rz);
    largest_quotient_ = std::max(largest_quotient_, quotient);
    if (pq == 0) return status::breakdown;
    if (!s_.fixed_steps()) {
      if (quotient <= 4 * s_.epsilon * largest_quotient_) return status::breakdown;
      if (!keeps_sign(first_pq_, pq)) return status::indefinite_matrix;
    }
    if (!is_finite(static_cast<real_t<T>>(rz / pq) * s_.unscale())) return status::non_finite;
    return std::nullopt;
  }

  /// Collective. The control's `interruption`. On a Hermitian system CG can stall for long and
  /// still converge, so a stall ends the solve only if the system is not.
  std::optional<status> interruption() {
    constexpr int stall_limit = 50;
    if (const auto reason = s_.interruption()) return reason;
    if (s_.stalled_for() > 0) s_.keep_if_promising();
    return s_.has_stalled(stall_limit) ? asymmetry() : std::nullopt;
  }

 private:
  static bool keeps_sign(double& first, double value) {
    if (first == 0) first = value;
    return first > 0 ? value > 0 : value < 0;
  }

  std::optional<status> asymmetry() {
    constexpr double single_precision_noise = 1e-3;
    if (std::exchange(probed_, true)) return asymmetry_;
    if (asymmetry_of(false) > nearly_hermitian<T>) {
      asymmetry_ = status::nonhermitian_matrix;
    } else if (!flexible_ && s_.options().nullspace.dimension() == 0 &&
               asymmetry_of(true) > single_precision_noise) {
      asymmetry_ = status::nonhermitian_preconditioner;
    }
    return asymmetry_;
  }

  /// Collective. |⟨v, A u⟩ − ⟨A v, u⟩| / ‖v ∘ A u‖ for hashed u and v, which estimates
  /// ‖A − Aᴴ‖ / ‖A‖ in the Frobenius norm. A is the matrix, or else the `preconditioner`.
  double asymmetry_of(bool preconditioner) {
    buffer<T> u(s_.loops.size());
    buffer<T> v(u.size());
    buffer<T> w(u.size());
    const auto apply = [&](const buffer<T>& x) {
      preconditioner ? s_.precondition(x.data(), w.data()) : s_.multiply(x.data(), w.data());
    };
    s_.loops.for_each([&u, &v, first = hash(s_.team().rank()) >> 2U](entry_index i) {
      u[i] = hashed<T>(hash(1) + first, i);
      v[i] = hashed<T>(hash(2) + first, i);
    });
    sync_errors(s_.team());
    apply(u);
    const double forward = s_.dot(v.data(), w.data());
    const double size = s_.loops.sum(
        [term = real_terms(v.data(), w.data())](entry_index i) { return term(i) * term(i); });
    apply(v);
    std::array sums{forward - s_.dot(u.data(), w.data()), size};
    s_.team().reduce(sums, reduction::sum);
    s_.reduce(0.0);  // where an operator's exception comes out
    return sums[0] == 0 ? 0 : std::abs(sums[0]) / std::sqrt(sums[1]);
  }

  iteration_control<T>& s_;
  bool flexible_;
  bool probed_ = false;
  std::optional<status> asymmetry_;
  double first_rz_ = 0;
  double first_pq_ = 0;
  double largest_quotient_ = 0;
};

}  // namespace sparloom::detail
