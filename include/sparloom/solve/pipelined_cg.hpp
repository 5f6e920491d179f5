#pragma once

// CG with one reduction per iteration (Chronopoulos and Gear, 1989), and the form of it that hides
// this reduction behind the operators (Ghysels and Vanroose, 2014).

#include <array>
#include <optional>
#include <span>

#include <sparloom/solve/control/cg_breakdown.hpp>
#include <sparloom/solve/solver.hpp>

namespace sparloom::detail {

/// Beside r and p it keeps u = M⁻¹r, w = A u and s = A p. Pipelined, it also keeps q = M⁻¹s and
/// z = A q, and updates u and w from m = M⁻¹w and n = A m, which need no sum to start.
template <Scalar T>
class fused_cg {
 public:
  fused_cg(iteration_control<T>& control, bool pipelined)
      : control_(control), checks_(control, false), pipelined_(pipelined) {
    for (std::span<T>* v : {&r_, &u_, &w_, &p_, &s_}) *v = control.make_vector();
    if (!pipelined) return;
    for (std::span<T>* v : {&m_, &n_, &q_, &z_}) *v = control.make_vector();
  }

  solve_result run() {
    return checks_.run(r_.data(), [&](double /*rr*/) { return iterate(); });
  }

 private:
  using real = real_t<T>;

  std::optional<status> iterate() {
    double previous_ru = 0;
    double ps = 0;
    std::array<double, 3> mine = apply_operators();
    for (int step = 0;; ++step) {
      const auto [ru, wu, rr] = sum(mine);
      if (step > 0) control_.count_iteration(rr);
      if (step > 0 && control_.looks_converged(rr)) return std::nullopt;
      if (const auto reason = checks_.interruption()) return reason;

      const double beta = step == 0 ? 0 : ru / previous_ru;
      ps = wu - beta * beta * ps;
      previous_ru = ru;
      if (checks_.check_preconditioner(ru) || checks_.check_matrix(ps, ru))
        return confirm_fault(static_cast<real>(beta));
      if (has_drifted(step, rr)) return std::nullopt;
      mine = advance(static_cast<real>(ru / ps), static_cast<real>(beta));
    }
  }

  /// Makes u and w from r. Returns this rank's shares of ⟨r, u⟩, ⟨w, u⟩ and ⟨r, r⟩.
  std::array<double, 3> apply_operators() {
    T* const r = r_.data();
    T* const u = u_.data();
    control_.precondition_residual(r, u);
    control_.multiply(u, w_.data());
    return control_.sums(real_terms(r, u), real_terms(w_.data(), u), real_terms(r, r));
  }

  std::array<double, 3> sum(const std::array<double, 3>& mine) {
    if (!pipelined_) return control_.reduce(mine);
    return control_.reduce(mine, [this] {
      control_.precondition_residual(w_.data(), m_.data());
      control_.multiply(m_.data(), n_.data());
    });
  }

  /// Takes a step, and returns what `apply_operators` does.
  std::array<double, 3> advance(real alpha, real beta) {
    T* const r = r_.data();
    T* const u = u_.data();
    T* const w = w_.data();
    const auto move = [=, x = control_.x(), p = p_.data(), s = s_.data(),
                       step = alpha * control_.unscale()](entry_index i) {
      p[i] = u[i] + beta * p[i];
      s[i] = w[i] + beta * s[i];
      x[i] += step * p[i];
      r[i] -= alpha * s[i];
    };
    if (!pipelined_) {
      control_.loops.for_each(move);
      return apply_operators();
    }
    const auto move_all = [=, m = m_.data(), n = n_.data(), q = q_.data(),
                           z = z_.data()](entry_index i) {
      move(i);
      q[i] = m[i] + beta * q[i];
      z[i] = n[i] + beta * z[i];
      u[i] -= alpha * q[i];
      w[i] -= alpha * z[i];
      return real_product(r[i], u[i]);
    };
    return control_.sums(move_all, real_terms(w, u), real_terms(r, r));
  }

  /// The pipelined recurrences gather rounding errors, so now and then the truth is measured.
  bool has_drifted(int step, double rr) {
    constexpr int interval = 50;
    if (!pipelined_ || step == 0 || step % interval != 0 || control_.fixed_steps()) return false;
    const bool drifted = control_.true_residual(n_.data()) > 4 * rr;
    control_.multiply(m_.data(), n_.data());
    return drifted;
  }

  /// A recurrence may show a fault that is only rounding. This measures the same two products
  /// directly. If they are sound it reports a breakdown, after which a restart may follow.
  status confirm_fault(real beta) {
    T* const p = p_.data();
    const double ru = control_.reduce(apply_operators())[0];
    if (const auto fault = checks_.check_preconditioner(ru)) return *fault;
    control_.loops.for_each([=, u = u_.data()](entry_index i) { p[i] = u[i] + beta * p[i]; });
    control_.multiply(p, s_.data());
    return checks_.check_matrix(control_.reduce(control_.loops.dot(p, s_.data())), ru)
        .value_or(status::breakdown);
  }

  iteration_control<T>& control_;
  cg_breakdown_checks<T> checks_;
  bool pipelined_;
  std::span<T> r_;
  std::span<T> u_;
  std::span<T> w_;
  std::span<T> p_;
  std::span<T> s_;
  std::span<T> m_;
  std::span<T> n_;
  std::span<T> q_;
  std::span<T> z_;
};

template <Scalar T>
solve_result krylov_loop<krylov_method::single_reduction_cg>::run(iteration_control<T>& control) {
  return fused_cg<T>(control, false).run();
}

template <Scalar T>
solve_result krylov_loop<krylov_method::pipelined_cg>::run(iteration_control<T>& control) {
  // u = M⁻¹r by recurrence would gather the rounding errors of a float cycle.
  return fused_cg<T>(control, control.preconditioner_traits().accuracy == 0).run();
}

}  // namespace sparloom::detail
