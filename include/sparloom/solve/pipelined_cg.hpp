#pragma once

// CG with one reduction per iteration (Chronopoulos and Gear, 1989), and the form of it that hides
// this reduction behind the operators (Ghysels and Vanroose, 2014).

#include <array>
#include <optional>

#include <sparloom/solve/control/cg_breakdown.hpp>
#include <sparloom/solve/solver.hpp>

namespace sparloom {
namespace detail {

/// Beside r and p it keeps u = M⁻¹r, w = A u and s = A p. Pipelined, it also keeps q = M⁻¹s and
/// z = A q, and updates u and w from m = M⁻¹w and n = A m, which need no sum to start.
template <Scalar T>
class fused_cg {
 public:
  fused_cg(iteration_control<T>& session, bool pipelined)
      : session_(session), watch_(session, false), pipelined_(pipelined) {
    for (buffer<T>* v : {&r_, &u_, &w_, &p_, &s_}) *v = session.make_vector();
    if (!pipelined) return;
    for (buffer<T>* v : {&m_, &n_, &q_, &z_}) *v = session.make_vector();
  }

  solve_result run() {
    return watch_.run(r_.data(), [&](double /*rr*/) { return iterate(); });
  }

 private:
  using real = real_t<T>;

  std::optional<status> iterate() {
    double previous_ru = 0;
    double ps = 0;
    std::array<double, 3> mine = apply_operators();
    for (int step = 0;; ++step) {
      const auto [ru, wu, rr] = sum(mine);
      if (step > 0) session_.count_iteration(rr);
      if (step > 0 && session_.looks_converged(rr)) return std::nullopt;
      if (const auto reason = watch_.interruption()) return reason;

      const double beta = step == 0 ? 0 : ru / previous_ru;
      ps = wu - beta * beta * ps;
      previous_ru = ru;
      if (watch_.check_preconditioner(ru) || watch_.check_matrix(ps, ru))
        return confirm_fault(static_cast<real>(beta));
      if (has_drifted(step, rr)) return std::nullopt;
      mine = advance(static_cast<real>(ru / ps), static_cast<real>(beta));
    }
  }

  /// Makes u and w from r. Returns this rank's shares of ⟨r, u⟩, ⟨w, u⟩ and ⟨r, r⟩.
  std::array<double, 3> apply_operators() {
    T* const r = r_.data();
    T* const u = u_.data();
    session_.precondition(r, u);
    session_.multiply(u, w_.data());
    return session_.sums(real_terms(r, u), real_terms(w_.data(), u), real_terms(r, r));
  }

  std::array<double, 3> sum(const std::array<double, 3>& mine) {
    if (!pipelined_) return session_.reduce(mine);
    return session_.reduce(mine, [this] {
      session_.precondition(w_.data(), m_.data());
      session_.multiply(m_.data(), n_.data());
    });
  }

  /// Takes a step, and returns what `apply_operators` does.
  std::array<double, 3> advance(real alpha, real beta) {
    T* const r = r_.data();
    T* const u = u_.data();
    T* const w = w_.data();
    const auto move = [=, x = session_.x(), p = p_.data(), s = s_.data(),
                       step = alpha * session_.unscale()](entry_index i) {
      p[i] = u[i] + beta * p[i];
      s[i] = w[i] + beta * s[i];
      x[i] += step * p[i];
      r[i] -= alpha * s[i];
    };
    if (!pipelined_) {
      session_.loops.for_each(move);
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
    return session_.sums(move_all, real_terms(w, u), real_terms(r, r));
  }

  /// The pipelined recurrences gather rounding errors, so now and then the truth is measured.
  bool has_drifted(int step, double rr) {
    constexpr int interval = 50;
    if (!pipelined_ || step == 0 || step % interval != 0 || session_.fixed_steps()) return false;
    const bool drifted = session_.true_residual(n_.data()) > 4 * rr;
    session_.multiply(m_.data(), n_.data());
    return drifted;
  }

  /// A recurrence may show a fault that is only rounding. This measures the same two products
  /// directly. If they are sound it reports a breakdown, after which a new round may start.
  status confirm_fault(real beta) {
    T* const p = p_.data();
    const double ru = session_.reduce(apply_operators())[0];
    if (const auto fault = watch_.check_preconditioner(ru)) return *fault;
    session_.loops.for_each([=, u = u_.data()](entry_index i) { p[i] = u[i] + beta * p[i]; });
    session_.multiply(p, s_.data());
    return watch_.check_matrix(session_.reduce(session_.loops.dot(p, s_.data())), ru)
        .value_or(status::breakdown);
  }

  iteration_control<T>& session_;
  cg_breakdown_checks<T> watch_;
  bool pipelined_;
  buffer<T> r_;
  buffer<T> u_;
  buffer<T> w_;
  buffer<T> p_;
  buffer<T> s_;
  buffer<T> m_;
  buffer<T> n_;
  buffer<T> q_;
  buffer<T> z_;
};

template <bool Pipelined>
struct fused_cg_method {
  static constexpr bool needs_symmetric_preconditioner = true;

  template <Scalar T>
  static solve_result solve(iteration_control<T>& session) {
    return fused_cg<T>(session, Pipelined).run();
  }
};

}  // namespace detail

/// `cg` with one global reduction per iteration instead of three, for two more vectors. A monitor
/// that asks to stop gets one more iteration.
inline constexpr detail::solver<detail::fused_cg_method<false>> single_reduction_cg{};

/// `single_reduction_cg` whose reduction travels while M and A are applied. It takes nine vectors,
/// and rounding costs it more iterations on ill-conditioned systems.
inline constexpr detail::solver<detail::fused_cg_method<true>> pipelined_cg{};

}  // namespace sparloom
