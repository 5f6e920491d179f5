#pragma once

#include <sparloom/core/option_table.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom::pc {

/// D⁻¹, where D holds the diagonal blocks of cells with `block_size` consecutive unknowns; or, with
/// `inner`, its preconditioner of D⁻¹A after D⁻¹. A cell may lie on several ranks. It models
/// `Preconditioner` and `TextOptions`.
template <Scalar T>
struct block_jacobi {
  int block_size = 1;
  factory<T> inner{};

  static void list(auto& self, auto& table) {
    table.number("block_size", self.block_size, {1, 64}, "consecutive unknowns of a cell");
  }

  /// Collective. Throws `error` if `a` is not square or not whole cells, or if a diagonal block is
  /// singular. Borrows nothing.
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const;
};

/// Wallis's constrained pressure residual, with quasi-IMPES weights: on D⁻¹A it solves for the
/// pressures, and then smooths what is left of the residual. It models `Preconditioner` and
/// `TextOptions`. See docs/preconditioners.md.
template <Scalar T>
struct cpr {
  int block_size = 1;
  int pressure = 0;              ///< its place in a cell, from 0
  factory<T> pressure_solver{};  ///< by default one cycle of AMG
  factory<T> second_stage{};     ///< by default block ILU(0)

  static void list(auto& self, auto& table) {
    table.number("block_size", self.block_size, {1, 64}, "consecutive unknowns of a cell");
    table.number("pressure", self.pressure, {0, 63}, "the pressure's place in a cell, from 0");
  }

  /// Collective. Throws `error` as `block_jacobi` does, or if `pressure` is not below `block_size`.
  /// Borrows nothing.
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const;
};

}  // namespace sparloom::pc
