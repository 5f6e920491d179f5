#pragma once

#include <optional>
#include <type_traits>
#include <utility>

#include <sparloom/solve/detail/control/cg_breakdown.hpp>
#include <sparloom/solve/detail/reliable_cg.hpp>
#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

template <Scalar T>
class conjugate_gradients {
 public:
  conjugate_gradients(iteration_control<T>& control, bool flexible)
      : s_(control), checks_(control, flexible), flexible_(flexible && s_.preconditioned()) {}

  solve_result run() {
    return checks_.run(r_, [&](double rr) { return iterate(rr); });
  }

 private:
  using real = real_t<T>;

  /// Steps until there is a reason to stop, or until the recursive residual `rr` looks small
  /// enough.
  std::optional<status> iterate(double rr) {
    if constexpr (std::is_same_v<T, double>) {
      if (fused_steps<T>* steps = flexible_ ? nullptr : std::exchange(s_.fused, nullptr)) {
        const auto ended = reliable_cg<T>(s_, *steps, r_, rr).run();
        if (ended || s_.looks_converged(rr)) return ended;
      }
    }
    s_.zero(p_);
    if (flexible_) s_.zero(q_);

    for (double rz = 0, pq = 0;;) {
      rz = next_direction(rr, rz, pq);
      if (const auto fault = checks_.check_preconditioner(rz)) return fault;

      s_.multiply(p_, q_);
      pq = s_.reduce(s_.dot(p_, q_));
      if (const auto reason = checks_.interruption()) return reason;
      if (const auto fault = checks_.check_matrix(pq, rz)) return fault;

      const auto alpha = static_cast<real>(rz / pq);
      rr = s_.reduce(s_.step(alpha * s_.unscale(), p_, s_.x(), -alpha, q_, r_));

      s_.count_iteration(rr);
      if (s_.looks_converged(rr)) return std::nullopt;
      if (const auto reason = s_.interruption()) return reason;
    }
  }

  /// p = z + β p, where z = M⁻¹ r. Returns ⟨r, z⟩. The previous products are 0 at first.
  double next_direction(double rr, double previous_rz, double previous_pq) {
    if (s_.preconditioned()) s_.precondition_residual(r_, z_);
    if (flexible_) {
      const auto sums = s_.reduce(s_.dot_and_inner(r_, z_, q_, z_));
      const T beta =
          previous_pq == 0 ? T{} : from_parts<T>(-sums[1] / previous_pq, -sums[2] / previous_pq);
      s_.axpby(T{1}, z_, beta, p_);
      return sums[0];
    }
    const double rz = s_.preconditioned() ? s_.reduce(s_.dot(r_, z_)) : rr;
    const auto beta = static_cast<real>(previous_rz == 0 ? 0 : rz / previous_rz);
    s_.axpby(real{1}, z_, beta, p_);
    return rz;
  }

  iteration_control<T>& s_;
  cg_breakdown_checks<T> checks_;
  bool flexible_;
  T* r_ = s_.make_vector();
  T* p_ = s_.make_vector(false);
  T* q_ = s_.make_vector(false);  // A p, and before it z unless that has its own vector
  T* z_ = flexible_ ? s_.make_vector() : s_.preconditioned() ? q_ : r_;
};

template <Scalar T>
solve_result krylov_loop<krylov_method::cg>::run(iteration_control<T>& control) {
  return conjugate_gradients<T>(control, false).run();
}

template <Scalar T>
solve_result krylov_loop<krylov_method::flexible_cg>::run(iteration_control<T>& control) {
  return conjugate_gradients<T>(control, true).run();
}

}  // namespace sparloom::detail
