#pragma once

// CG with one reduction per iteration (Chronopoulos and Gear, 1989), and the form of it that hides
// this reduction behind the operators (Ghysels and Vanroose, 2014).

#include <array>
#include <optional>

#include <sparloom/solve/detail/control/cg_breakdown.hpp>
#include <sparloom/solve/detail/solver.hpp>

namespace sparloom::detail {

/// Beside r and p it keeps u = M⁻¹r, w = A u and s = A p. Pipelined, it also keeps q = M⁻¹s and
/// z = A q, and updates u and w from m = M⁻¹w and n = A m, which need no sum to start.
template <Scalar T>
class fused_cg {
 public:
  fused_cg(iteration_control<T>& control, bool pipelined)
      : s_(control), checks_(control, false), pipelined_(pipelined) {
    v_.x = control.x();
    for (T** v : {&v_.r, &v_.u, &v_.w, &v_.p, &v_.s}) *v = control.make_vector();
    if (!pipelined) return;
    for (T** v : {&v_.m, &v_.n, &v_.q, &v_.z}) *v = control.make_vector();
  }

  solve_result run() {
    return checks_.run(v_.r, [&](double /*rr*/) { return iterate(); });
  }

 private:
  using real = real_t<T>;

  std::optional<status> iterate() {
    const auto make_m_and_n = [this] {
      s_.precondition_residual(v_.w, v_.m);
      s_.multiply(v_.m, v_.n);
    };
    double previous_ru = 0;
    double ps = 0;
    std::array<double, 3> mine = apply_operators();
    for (int step = 0;; ++step) {
      const auto [ru, wu, rr] = pipelined_ ? s_.reduce(mine, make_m_and_n) : s_.reduce(mine);
      if (step > 0) s_.count_iteration(rr);
      if (step > 0 && s_.looks_converged(rr)) return std::nullopt;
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
    s_.precondition_residual(v_.r, v_.u);
    s_.multiply(v_.u, v_.w);
    return s_.cg_products(v_.r, v_.u, v_.w);
  }

  /// Takes a step, and returns what `apply_operators` does.
  std::array<double, 3> advance(real alpha, real beta) {
    const real step = alpha * s_.unscale();
    if (pipelined_) return s_.pipelined_cg_step(step, alpha, beta, v_);
    s_.fused_cg_step(step, alpha, beta, v_);
    return apply_operators();
  }

  /// The pipelined recurrences gather rounding errors, so now and then the truth is measured.
  bool has_drifted(int step, double rr) {
    constexpr int interval = 50;
    if (!pipelined_ || step == 0 || step % interval != 0 || s_.fixed_steps()) return false;
    const bool drifted = s_.true_residual(v_.n) > 4 * rr;
    s_.multiply(v_.m, v_.n);
    return drifted;
  }

  /// A recurrence may show a fault that is only rounding. This measures the same two products
  /// directly. If they are sound it reports a breakdown, after which a restart may follow.
  status confirm_fault(real beta) {
    const double ru = s_.reduce(apply_operators())[0];
    if (const auto fault = checks_.check_preconditioner(ru)) return *fault;
    s_.axpby(real{1}, v_.u, beta, v_.p);
    s_.multiply(v_.p, v_.s);
    return checks_.check_matrix(s_.reduce(s_.dot(v_.p, v_.s)), ru).value_or(status::breakdown);
  }

  iteration_control<T>& s_;
  cg_breakdown_checks<T> checks_;
  bool pipelined_;
  typename vector_kernels<T>::fused_vectors v_{};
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
