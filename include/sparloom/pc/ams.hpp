#pragma once

#include <sparloom/core/option_table.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom::pc {

/// Hiptmair and Xu's auxiliary-space preconditioner for curl α curl + β, β ≥ 0, on lowest-order
/// edge elements in 2D or 3D. It needs `setup_context::gradient` and the vertices' `coordinates`,
/// and suits CG. It models `Preconditioner` and `TextOptions`. See docs/preconditioners.md.
template <Scalar T>
struct ams {
  factory<T> gradient_space{};  ///< for GᴴAG; by default one cycle of AMG
  factory<T> vector_space{};    ///< for each component's ΠᴴAΠ; by default the same
  int degree = 2;               ///< of the Chebyshev smoother on the edges

  static void list(auto& self, auto& table) {
    table.number("degree", self.degree, {1, 16}, "of the Chebyshev smoother on the edges");
  }

  /// Collective. Throws `error` if `a` is not square or has a zero on its diagonal, or if the
  /// gradient or the coordinates are missing or do not fit. Borrows nothing.
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const;
};

}  // namespace sparloom::pc
