#pragma once

#include <sparloom/solve/factory.hpp>
#include <sparloom/solve/krylov_solver.hpp>

namespace sparloom::pc {

/// A Krylov method as a `Preconditioner`, with one of its own. The outer method must be flexible:
/// `gmres` or `flexible_cg`.
template <Scalar T>
struct inner_solve {
  krylov_method method = krylov_method::gmres;
  solve_options options{.rtol = 1e-2, .max_iterations = 100};
  factory<T> pc{};

  static void list(auto& self, auto& table) { solve_options::list(self.options, table); }

  /// Collective. Throws what `pc` and the constructor of `krylov` throw. Borrows nothing.
  [[nodiscard]] krylov<T> build(const setup_matrix<T>& a,
                                const setup_context<T>& context = {}) const {
    return detail::agree(a.team(), [&] {
      const any_operator<T> matrix = a.matrix();
      return krylov<T>(method, matrix, pc.build(a, context), options);
    });
  }
};

}  // namespace sparloom::pc
