#pragma once

// The methods among which the automatic solver chooses.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include <sparloom/automatic/api/solve.hpp>
#include <sparloom/automatic/work.hpp>
#include <sparloom/comm/memory.hpp>
#include <sparloom/pc/api/amg.hpp>
#include <sparloom/pc/api/ams.hpp>
#include <sparloom/pc/api/cpr.hpp>
#include <sparloom/pc/api/ilu.hpp>
#include <sparloom/pc/api/none.hpp>
#include <sparloom/pc/api/relaxation.hpp>

namespace sparloom::detail {

template <Scalar T>
struct candidate {
  krylov_method method;
  std::string name;
  factory<T> preconditioner;  ///< empty to go on with the one before, after CG has been ruled out
  std::string reason;
  double work;             ///< expected for its setup and solve, in products with A
  double application = 1;  ///< of one application, likewise, unless the operator tells
  int restart = 30;
  bool wants_stored_product = false;  ///< whether it takes the reduced matrix `for_amg`
  bool uses_hints = false;  ///< whether an error in its setup is about what the caller gave
  std::optional<pc::amg<T>> multigrid{};  ///< the same as `preconditioner`, if that is AMG

  /// Collective. AMG frees the rows as soon as it has read them, if it holds their only handle.
  [[nodiscard]] any_operator<T> build(setup_matrix<T> a, const setup_context<T>& context) const {
    if (multigrid) return multigrid->build(std::move(a), context);
    return preconditioner.build(a, context);
  }
};

/// Makes each candidate, given why.
template <Scalar T>
struct methods {
  using enum krylov_method;

  const matrix_profile& a;
  const solver_options<T>& given;

  [[nodiscard]] candidate<T> jacobi(std::string why) const {
    return {cg, "jacobi", pc::relaxation{l1_jacobi{}}, std::move(why), 100, 0.2};
  }

  [[nodiscard]] candidate<T> amg(std::string why) const {
    pc::amg<T> how{given.amg};
    // The pipelined recurrences cannot use a float cycle.
    if (given.method == pipelined_cg && how.options.precision == amg_precision::automatic)
      how.options.precision = amg_precision::full;
    return {a.hermitian ? cg : gmres, "amg", how, std::move(why), 300, 5, 30, true, true, how};
  }

  [[nodiscard]] candidate<T> gmres_instead_of_cg() const {
    return {gmres, "",
            {},    "CG has found the matrix or the preconditioner not to be definite or symmetric",
            200,   5,
            100};
  }

  /// Its iterations grow with the radius of the graph.
  [[nodiscard]] candidate<T> ilu(std::string why) const {
    return {a.hermitian ? gmres : bicgstab, "ilu", pc::ilu{.block_size = a.block_size},
            std::move(why), 100 + 4 * a.radius};
  }

  /// Classical AMG whose coarse points follow only the main direction of the flow.
  [[nodiscard]] candidate<T> amg_for_flow(std::string why) const {
    pc::amg<T> how{given.amg};
    how.options.strength = 0.5;
    return {bicgstab, "amg", how, std::move(why), 500, 5, 30, true, false, how};
  }

  /// The caller's. CG goes first on a matrix that may be definite.
  [[nodiscard]] candidate<T> named() const {
    const bool definite = a.hermitian && !a.mixed_signs && !a.zero_diagonal;
    return {definite ? cg : gmres,
            given.preconditioner_name,
            given.preconditioner,
            "it is named",
            300,
            1,
            given.preconditioner_name == "amg" ? 30 : 100};
  }

  /// For a named method that needs a symmetric preconditioner, where the choice has none.
  [[nodiscard]] candidate<T> symmetric_resort() const {
    return {cg, "none", pc::none{}, "no definite preconditioner is known for this matrix", 100, 0};
  }

  [[nodiscard]] candidate<T> field_split(const std::string& why) const {
    return {.method = gmres,
            .name = "field_split",
            .preconditioner = pc::field_split<T>{},
            .reason = why,
            .work = 600 + std::min(100 * a.schur_terms / a.nnz, 2e4),
            .application = 6,
            .restart = 100,
            .uses_hints = a.has_fields || given.context.schur};
  }

  [[nodiscard]] candidate<T> auxiliary_space(const std::string& why) const {
    return {.method = a.hermitian ? cg : gmres,
            .name = "ams",
            .preconditioner = pc::ams<T>{},
            .reason = why,
            .work = 600,
            .application = 10,
            .uses_hints = true};
  }

  [[nodiscard]] candidate<T> cpr(std::string why) const {
    return {gmres, "cpr", pc::cpr<T>{.block_size = a.block_size}, std::move(why), 400, 5};
  }

  /// Threshold ILU with matching and pivoting, on each rank's overlapping subdomain.
  [[nodiscard]] candidate<T> threshold_ilu(std::string why) const {
    return {gmres, "ilu", pc::ilu{.drop_tolerance = 1e-4, .overlap = 1}, std::move(why), 2500,
            1,     100};
  }

  /// The same with no coupling left out, on one rank.
  [[nodiscard]] candidate<T> gathered_ilu(double drop_tolerance, double fill) const {
    return {
        gmres,
        "ilu",
        pc::ilu{.drop_tolerance = drop_tolerance, .fill = fill, .ranks = 1},
        text("threshold ILU of the whole matrix, down to ", drop_tolerance, ", leaves out least"),
        400 * fill * std::max(a.cores / 2, 1.0),
        1,
        100};
  }
};

}  // namespace sparloom::detail
