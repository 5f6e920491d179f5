#pragma once

// The definitions of `krylov`, and Richardson's iteration.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/solve/detail/bicgstab.hpp>
#include <sparloom/solve/detail/cg.hpp>
#include <sparloom/solve/detail/gmres.hpp>
#include <sparloom/solve/detail/minres.hpp>
#include <sparloom/solve/detail/pipelined_cg.hpp>
#include <sparloom/solve/detail/solver.hpp>
#include <sparloom/solve/krylov_solver.hpp>

namespace sparloom {
namespace detail {

template <Scalar T>
solve_result krylov_loop<krylov_method::richardson>::run(iteration_control<T>& control) {
  constexpr int stall_limit = 200;
  T* const r = control.make_vector();
  T* const z = control.make_vector();
  T* const q = control.make_vector();
  return control.run(r, [&](double first) -> std::optional<status> {
    for (;;) {
      control.precondition_residual(r, z);
      control.multiply(z, q);
      const double rr = control.reduce(control.step(control.unscale(), z, control.x(), -1, q, r));
      control.count_iteration(rr);
      if (control.looks_converged(rr)) return std::nullopt;
      if (const auto reason = control.interruption()) return reason;
      control.keep_if_promising();
      if (control.has_stalled(stall_limit))
        return rr > 4 * first ? status::divergence : status::stagnation;
    }
  });
}

template <Scalar T>
class krylov_state final : public operator_state<T> {
 public:
  /// Collective.
  krylov_state(krylov_method method, const any_operator<T>& a, const any_operator<T>& m,
               solve_options usual)
      : operator_state<T>(a.team(), a.local_rows()),
        options(std::move(usual)),
        system_{method, loop_of(method), a, m} {
    check_square(a, a.local_rows(), "the matrix", a.team().rank());
    check_preconditioner(m, a.local_rows(), a.team());
    check_krylov(a.team(), system_, options);
    this->traits = {.hermitian = false, .fixed = false};
  }

  solve_result solve(std::span<const T> b, std::span<T> x, const solve_options& with,
                     system_facts<T>& facts) {
    return agree(this->team, [&] {
      check_length(b.size(), this->rows, "b", this->team.rank());
      check_vectors<T>(b, x, this->team.rank());
      check_krylov(this->team, system_, with);
      const krylov_system<T> used = with.trans == transposition::none ? system_ : adjoint_system();
      const conjugation<T> flipped(with, b, x);
      return refinement<T>(this->team, used, flipped.b, x, flipped.options, facts, workspace_)
          .run();
    });
  }

  void apply(const T* b, T* x, double /*norm*/) override {
    agree(this->team, [&] {
      if (options.trans != transposition::none) fail("an inner solve takes no option trans");
      projector<T>* singular = projector_of<T>(options.nullspace, this->rows, this->team.rank());
      iteration_control<T> control(
          {this->team, this->rows, system_.a, system_.m, singular, workspace_}, b, x, options,
          nullptr);
      return system_.loop(control).status;
    });
  }

  any_operator<T> adjoint() override {
    const krylov_system<T> other = adjoint_system();
    return krylov<T>(other.method, other.a, other.m, options);
  }

  solve_options options;

 private:
  /// The preconditioner's is kept while that does not change. A matrix keeps its own.
  krylov_system<T> adjoint_system() {
    if (system_.m && (!m_adjoint_ || m_revision_ != state_of(system_.m)->revision)) {
      m_adjoint_ = system_.m.adjoint();
      m_revision_ = state_of(system_.m)->revision;
    }
    return adjoint_of(system_, m_adjoint_);
  }

  static auto loop_of(krylov_method method) {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define SPARLOOM_LOOP_OF(NAME, SCALAR) &krylov_loop<krylov_method::NAME>::template run<SCALAR>,
    constexpr std::array loops{SPARLOOM_EACH_KRYLOV_METHOD(SPARLOOM_LOOP_OF, T)};
#undef SPARLOOM_LOOP_OF
    return loops.at(static_cast<std::size_t>(method));
  }

  krylov_system<T> system_;
  any_operator<T> m_adjoint_;
  int m_revision_ = 0;
  workspace<T> workspace_;
};

}  // namespace detail

template <Scalar T>
krylov<T>::krylov(krylov_method method, const any_operator<T>& a, const any_operator<T>& m,
                  const solve_options& options)
    : any_operator<T>(detail::agree(a.team(), [&] {
        return std::make_shared<detail::krylov_state<T>>(method, a, m, options);
      })) {}

template <Scalar T>
solve_result krylov<T>::solve(std::span<const T> b, std::span<T> x) const {
  return solve(b, x, static_cast<detail::krylov_state<T>&>(*state_of(*this)).options);
}

template <Scalar T>
solve_result krylov<T>::solve(std::span<const T> b, std::span<T> x,
                              const solve_options& options) const {
  detail::system_facts<T> facts;
  return solve(b, x, options, facts);
}

template <Scalar T>
solve_result krylov<T>::solve(std::span<const T> b, std::span<T> x, const solve_options& options,
                              detail::system_facts<T>& facts) const {
  return static_cast<detail::krylov_state<T>&>(*state_of(*this)).solve(b, x, options, facts);
}

}  // namespace sparloom
