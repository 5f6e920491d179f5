#pragma once

#include <optional>
#include <vector>

#include <sparloom/core/option_table.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom {
namespace pc {

/// What is inverted in place of [A Bᵀ; B C], where S is like C − B A⁻¹ Bᵀ.
enum class split_kind {
  automatic,
  diagonal,    ///< [A 0; 0 ±S], which is definite if A is, for MINRES
  triangular,  ///< [A Bᵀ; 0 S]
  schur        ///< the whole block LU factorisation, which solves twice with A
};

/// What stands for S. D is the diagonal of A.
enum class schur_approximation {
  automatic,
  none,        ///< C, which makes the split block Jacobi or block Gauss-Seidel
  diagonal,    ///< C − diag(B D⁻¹ Bᵀ), for viscous flow
  product,     ///< C − B D⁻¹ Bᵀ, for Darcy flow and short time steps
  blend,       ///< a fitted sum of the inverses of those two, after Cahouet and Chabard
  commutator,  ///< Elman's least-squares commutator, for convection
  given,       ///< `setup_context::schur`, with a fitted factor and sign
  exact        ///< formed column by column, for a field of at most 64 rows
};

/// A block preconditioner over the fields of `setup_context::fields`, or else over those that the
/// diagonal of a saddle point shows. It models `Preconditioner` and `TextOptions`. See
/// docs/preconditioners.md.
template <Scalar T>
struct field_split {
  static constexpr int most_fields = 64;

  split_kind kind = split_kind::automatic;
  schur_approximation schur = schur_approximation::automatic;
  /// For each field, what solves with its block or with the matrices that stand for S. Those that
  /// are empty or missing are chosen from the block.
  std::vector<factory<T>> blocks{};

  static void list(auto& self, auto& table) {
    table.choice("kind", self.kind, {"automatic", "diagonal", "triangular", "schur"},
                 "the blocks that are kept");
    table.choice(
        "schur", self.schur,
        {"automatic", "none", "diagonal", "product", "blend", "commutator", "given", "exact"},
        "what stands for the Schur complement");
  }

  /// Collective. Throws `error` if `a` is not square, if the context does not fit it, if it has
  /// fewer than two fields, or if a block's preconditioner throws. Borrows nothing.
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const;
};

}  // namespace pc

namespace detail {

/// Collective. Each row's field if the square `a` is a saddle point: 0 for the primal unknowns, 1
/// for the constraints, and the next number for a few dense constraints.
template <Scalar T>
std::optional<std::vector<int>> saddle_point_fields(const setup_matrix<T>& a);

}  // namespace detail
}  // namespace sparloom
