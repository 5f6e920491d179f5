#pragma once

#include <functional>
#include <optional>
#include <type_traits>

#include <sparloom/core/option_table.hpp>
#include <sparloom/pc/detail/direct/factorisation.hpp>
#include <sparloom/solve/factory.hpp>

namespace sparloom {
namespace pc {

/// The fill-reducing ordering of a direct solver.
enum class fill_ordering {
  automatic,  ///< minimum degree, and then nested dissection if that could pay for itself
  minimum_degree,
  minimum_fill,
  nested_dissection
};

/// A⁻¹, through a sparse factorisation by MUMPS where that can run, and otherwise by SuperLU. It
/// works in double precision, whatever the scalar. For a singular A it gives one solution of a
/// consistent system. docs/installing.md says how to get the two.
///
/// With MUMPS it is LDLᵀ if A = Aᵀ, and the factors and the vectors are distributed. Rank 0 gathers
/// the pattern to order it, and the values too if the diagonal is so weak that rows must be matched
/// to columns. Every rank keeps some integers and scale factors for each row of the whole matrix.
///
/// With SuperLU, rank 0 holds the matrix, the factors and each vector whole. The ordering is then
/// minimum degree, and `null_pivot` has no effect.
struct direct {
  fill_ordering ordering = fill_ordering::automatic;
  int refinement = 0;  ///< steps of x ← x + A⁻¹(b − Ax) in each application
  /// A pivot counts as zero if its row is below this, relative to the norm of the scaled matrix.
  /// By default it is min(n, 10⁴) ε, or ε² if a trial solve shows that to have hit true pivots.
  std::optional<double> null_pivot{};
  std::optional<double>
      gigabytes{};  ///< a limit for all ranks together, below the memory they have

  static void list(auto& self, auto& table) {
    table.choice("ordering", self.ordering,
                 {"automatic", "minimum_degree", "minimum_fill", "nested_dissection"},
                 "the fill-reducing ordering");
    table.number("refinement", self.refinement, {0, 100}, "steps of iterative refinement");
    table.number("null_pivot", self.null_pivot, {0, 1, true},
                 "the relative size below which a pivot counts as zero");
    table.number("gigabytes", self.gigabytes, {},
                 "the most memory that the factorisation may take");
  }

  /// Collective. Throws `error` if both are absent, if A is not square and finite, or if its
  /// factors do not fit in memory; it then says what they need. The result borrows nothing, and
  /// may outlive MPI.
  template <Scalar T>
  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& context = {}) const;
};

/// x ← B⁻¹x, or B⁻ᵀx if the second argument says so.
template <Scalar W>
using lu_solve = std::function<void(W*, bool)>;

/// The LU of one process behind `direct`, for `double` and for `std::complex<double>`: SuperLU's if
/// the program has that, and otherwise none. A program may set another before it solves.
///
/// It is lent a matrix B whose order and scaling are settled, with unsorted rows and every diagonal
/// entry stored. It keeps a diagonal pivot of at least `threshold` times the largest candidate, and
/// returns an empty function if a pivot is exactly zero.
template <Scalar W>
inline constinit std::add_pointer_t<lu_solve<W>(const csr_arrays<W, entry_index, local_index>& b,
                                                double threshold)>
    serial_lu = nullptr;

}  // namespace pc

namespace detail {

template <Scalar T>
struct direct_analysis {
  /// With the first, cheap ordering. `factor` may find a better one.
  direct_cost cost;
  /// Collective, and for one call. It throws as `pc::direct::build` does.
  std::function<any_operator<T>()> factor;
};

/// Local, and the same on every rank.
template <Scalar T>
bool has_direct_solver(const any_team& team);

/// Collective. The caller says whether A = Aᴴ; a real A is then read from its lower triangle.
/// Throws as `pc::direct::build` does.
template <Scalar T>
direct_analysis<T> analyse_direct(const setup_matrix<T>& a, bool hermitian,
                                  const pc::direct& options = {});

}  // namespace detail
}  // namespace sparloom
