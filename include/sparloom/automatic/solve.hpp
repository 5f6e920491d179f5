#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/matrix/matrix_api.hpp>
#include <sparloom/solve/factory.hpp>
#include <sparloom/solve/krylov.hpp>

namespace sparloom {

/// How a `solver` is to go about it. All is optional, and must be the same on every rank but for
/// the context's own rows and the callback.
template <Scalar T>
struct solver_options {
  /// A method or a preconditioner that is named is never replaced.
  std::optional<krylov_method> method{};
  factory<T> preconditioner{};
  std::string preconditioner_name = "as given";  ///< for the report alone

  setup_context<T> context{};
  /// For the AMG that it builds. If any is changed, AMG counts as named wherever it applies.
  amg_options amg{};
  std::optional<adaptive_options>
      adaptive{};  ///< restore sparsified levels, as `adaptive_solve` does

  bool direct = true;          ///< whether it may factor the whole matrix exactly
  bool find_nullspace = true;  ///< whether it looks for floating components

  /// Told what is being set up.
  std::function<void(std::string_view)> progress{};

  /// So many of the latest solutions, up to 32, are kept. Each `solve` starts from the combination
  /// of them and its x that leaves the least residual.
  int history = 0;
};

/// What a solve did to have a preconditioner.
enum class reuse {
  built,   ///< from nothing
  kept,    ///< as it was
  updated  ///< by AMG's `update`, or factored again by the old analysis
};

/// The enumerator's name. Local.
constexpr std::string_view to_string(reuse r) {
  return r == reuse::built ? "built" : r == reuse::kept ? "kept" : "updated";
}

/// One method that was tried.
struct solve_attempt {
  std::string solver;
  std::string preconditioner;
  std::string reason;  ///< why it was chosen
  std::string end{};   ///< a status's name, "too_slow", or "setup_failed: " and the cause
  int iterations = 0;
  double seconds = 0;  ///< on this rank, with its setup
  double relative_residual = 1;
};

/// The one thing to try next.
enum class remedy {
  none,
  more_iterations,
  no_fixed_steps,
  larger_tolerance,
  consistent_right_side,
  finite_input,
  automatic_method,
  automatic_preconditioner,
  coordinates,
  gradient,
  allow_direct,
  install_direct,
  more_memory,
  nullspace,
  repartition
};

/// That thing in the library's terms, for a person. Local.
constexpr std::string_view explain(remedy r) {
  switch (r) {
    case remedy::none: return "";
    case remedy::more_iterations: return "Raise max_iterations.";
    case remedy::no_fixed_steps: return "Leave out fixed_steps to iterate until rtol is met.";
    case remedy::larger_tolerance:
      return "Ask for no less than the residual reached, or scale the model.";
    case remedy::consistent_right_side: return "Check the sources and the boundary conditions.";
    case remedy::finite_input: return "Check b and the first x, or scale the system.";
    case remedy::automatic_method: return "Leave the method open, or use GMRES.";
    case remedy::automatic_preconditioner: return "Leave the preconditioner and its options open.";
    case remedy::coordinates: return "Give the nodes' coordinates, or the near-nullspace.";
    case remedy::gradient: return "Give the discrete gradient and the vertices' coordinates.";
    case remedy::allow_direct: return "Allow the direct solver.";
    case remedy::install_direct: return "Build with SuperLU, or with MUMPS on an MPI team.";
    case remedy::more_memory: return "Run on more nodes, so that the factors fit.";
    case remedy::nullspace:
      return "Check for missing boundary conditions or equations, or give the nullspace.";
    case remedy::repartition: return "Renumber it with ptscotch_partition or metis_partition.";
  }
  return "";
}

/// What `solve` did, and why. But for its seconds, it is the same on every rank. `iterations`
/// counts those of every attempt.
struct solve_report : solve_result {
  /// The method that gave x; before a solve, the first that would be tried.
  std::string solver;
  std::string preconditioner;
  std::string reason;
  std::vector<solve_attempt> attempts;
  std::vector<std::string> notes;
  sparloom::reuse reuse = reuse::built;

  std::string explanation;  ///< of the status: which test was met, or failed

  /// After a failure or a slow success, the likely cause. Before a solve, what could slow it. A
  /// scattered numbering is named here if nothing else is, and otherwise among the notes.
  std::string cause;
  sparloom::remedy remedy = remedy::none;

  double asymmetry = 0;  ///< ‖A − Aᴴ‖ / ‖A‖, estimated, without the prescribed rows
  global_index prescribed_rows = 0;  ///< that were eliminated
  global_index nullspace_dimension = 0;
  int restorations = 0;      ///< restarts of an adaptive solve
  double setup_seconds = 0;  ///< on this rank, in the constructor and in building preconditioners
  std::optional<amg_report> amg;  ///< if the preconditioner is AMG
  std::optional<amg_profile> profile;

  /// The cause and the remedy, or nothing. Local.
  [[nodiscard]] std::string advice() const {
    return cause.empty() ? cause : cause + " " + std::string(explain(remedy));
  }
};

namespace detail {

template <Scalar T>
class solver_state;

}  // namespace detail

/// Solves systems with one matrix, by whatever method suits it. It examines the matrix, builds a
/// preconditioner in its first solve, moves to a stronger method when counted work says that one is
/// not working, and keeps the one that works. docs/choosing.md has the rules.
///
/// It is a handle that serves one call at a time, and keeps the matrix alive. As a late resort for
/// a matrix without structure, one rank may gather it whole; see `pc::ilu::ranks`.
template <Scalar T>
class solver {
 public:
  /// Collective. Throws `error` if A is not square, and for options that are bad, differ between
  /// ranks or do not fit A. Borrows nothing.
  explicit solver(const basic_matrix<T>& a, const solver_options<T>& options = {});

  /// Solves A x = b, starting from `x`. `max_iterations` is for all attempts together.
  ///
  /// Collective. Failing to converge is a status. Throws `error` as `cg` does, and if a
  /// preconditioner that is named cannot be built. Borrows its arguments until it returns.
  solve_report solve(std::span<const T> b, std::span<T> x, const solve_options& options = {});

  /// `solve` for so many `columns` of b and x, each of which is one run of this rank's entries.
  /// They share the setup, and are solved one after another.
  ///
  /// Collective. Throws as `solve` does. Borrows its arguments until it returns.
  std::vector<solve_report> solve_columns(std::span<const T> b, std::span<T> x, int columns,
                                          const solve_options& options = {});

  /// `solve` with another operator `a`, for which the solver's matrix only makes the
  /// `preconditioner`. The method is GMRES, unless one is named.
  solve_report solve(const any_operator<T>& a, std::span<const T> b, std::span<T> x,
                     const solve_options& options = {});

  /// What `solve` would precondition with, for a Krylov method of the caller's, which cannot fall
  /// back. So where the first choice is in doubt, a trial solve picks among the steps; it uses the
  /// `nullspace`. After new values it is updated or built again. It is Hermitian if the `method` is
  /// named and needs that, and one linear map unless a named preconditioner is not.
  ///
  /// Collective. Throws `error` if none can be built. It shares its data with the solver, and is
  /// out of date after the solver's next call.
  [[nodiscard]] any_operator<T> preconditioner(const any_nullspace& nullspace = {});

  /// The matrix is now `a`: the old one after its `refill`, or another with the same owners. The
  /// next solve keeps, updates or rebuilds the preconditioner, by the iterations that it and
  /// earlier ones take. A solve also notices by itself that its matrix has been refilled.
  ///
  /// Collective. Throws `error`, and changes nothing, if the owners differ. Borrows nothing.
  void update(const basic_matrix<T>& a);

  /// That of the latest solve, or what the examination has found. Local; borrowed until the next.
  [[nodiscard]] const solve_report& report() const;

 private:
  std::shared_ptr<detail::solver_state<T>> state_;
};

namespace detail {

struct solve_function {
  template <Scalar T>
  [[nodiscard]] solve_report operator()(const basic_matrix<T>& a, const Vector auto& b,
                                        Vector auto&& x, const solve_options& options = {},
                                        const solver_options<T>& how = {}) const {
    return solver<T>(a, how).solve(b, x, options);
  }

  template <std::derived_from<any_team> Team, Scalar T, std::integral Offset, std::integral Index>
  [[nodiscard]] solve_report operator()(const Team& team, const csr_arrays<T, Offset, Index>& rows,
                                        const Vector auto& b, Vector auto&& x,
                                        const solve_options& options = {},
                                        const solver_options<T>& how = {}) const {
    using in_place = matrix<T, automatic, partition::block_rows,
                            typename usual_transport<Team>::type, schedule::contiguous>;
    return (*this)(in_place(team, rows, {.borrows = true}), b, x, options, how);
  }
};

}  // namespace detail

/// `solve(A, b, x, options, how)` is one solve by a `solver(A, how)`. The last two are optional.
/// `solve(team, arrays, b, x, options, how)` is the same on `csr_arrays`, which it reads in place.
/// Both are collective, throw as the matrix and the `solver` do, and borrow until they return.
inline constexpr detail::solve_function solve{};

}  // namespace sparloom
