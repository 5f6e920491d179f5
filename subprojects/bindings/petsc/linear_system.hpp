#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/runtime/solver_settings.hpp>

#include "hints.hpp"

namespace plugin {

/// The default storage without its form for float. Every matrix of a setup inherits its storage,
/// so AMG keeps full precision however deeply it is nested.
struct unrounded : sl::automatic {
  static constexpr bool in_single_precision_too = false;
};

/// What a PC of the type "sparloom" holds, for itself or for the KSP of that type. Its functions
/// are collective, and throw.
class linear_system {
 public:
  std::vector<std::string> options;      ///< of the preconditioner, as "key=value"
  std::vector<std::string> ksp_options;  ///< of `solver_settings`
  int threads = 1;
  bool may_round = false;  ///< whether the next setup may run cycles in float
  bool solves = false;     ///< whether the KSP is ours, so that a solve builds what it needs
  std::optional<sl::krylov_method> like;  ///< PETSc's, if that needs a definite preconditioner
  index_sets fields;                      ///< from PCFieldSplitSetIS

  /// It throws for bad options and hints. A matrix that does not suit leaves a `failure`.
  void set_up(PC pc, Mat A, DM dm, bool same_pattern) {
    M_ = adjoint_ = {};
    if (!team_) team_.emplace(PetscObjectComm(as_object(A)), sl::mpi::team_options{threads});
    const bool rounds = std::exchange(rounds_, may_round || solves);
    bool reuses = ready() && same_pattern && rounds == rounds_;
    failure_.clear();
    if (!succeeds([&] { reuses = take_values(A, reuses); })) return;
    check(PetscObjectStateGet(as_object(A), &state_));
    nullspace_ = nullspace_of(*team_, A);
    const std::string type = sl::collectively(*team_, [&] { return type_for(pc, A); });
    reuses &= std::exchange(type_, type) == type;
    reuses &= std::exchange(built_like_, like) == like;
    if (!reuses) {
      solver_.reset();
      const auto how = sl::collectively(*team_, [&] { return options_for(pc, A, dm); });
      if (!succeeds([&] { solver_.emplace(*A_, how); })) return;
    }
    if (!solves) build();
  }

  /// Local. Whether the latest setup has succeeded, and else why the matrix did not suit.
  [[nodiscard]] bool ready() const { return solver_ && failure_.empty(); }
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// Local. What the preconditioner is, if it is built.
  [[nodiscard]] bool rounds() const { return M_ && rounds_; }
  [[nodiscard]] bool varies() const { return M_ && !M_.traits().fixed; }
  [[nodiscard]] bool unsymmetric() const { return M_ && !M_.symmetric(); }

  /// Unless it is `ready`, z is infinite, which is how a KSP learns of a failure.
  void apply(std::span<const PetscScalar> r, std::span<PetscScalar> z, bool transposed) {
    if (ready() && !M_) build();
    if (!ready()) return void(std::ranges::fill(z, std::numeric_limits<PetscReal>::infinity()));
    if (!transposed) return M_.apply(r, z, sl::unchecked);
    if (!adjoint_) adjoint_ = M_.adjoint();
    const auto conjugate = [](PetscScalar value) { return PetscConj(value); };
    std::vector<PetscScalar> flipped(r.size());
    std::ranges::transform(r, flipped.begin(), conjugate);
    adjoint_.apply(flipped, z, sl::unchecked);
    std::ranges::transform(z, z.begin(), conjugate);
  }

  /// If it is `ready`. `A` may be another matrix than `P`, for which it was set up, or have other
  /// values since.
  const sl::solve_report& solve(Mat A, Mat P, std::span<const PetscScalar> b,
                                std::span<PetscScalar> x, sl::solve_options limits) {
    M_ = adjoint_ = {};
    PetscObjectState now = 0;
    check(PetscObjectStateGet(as_object(P), &now));
    const bool is_own = A == P && now == state_;
    const sl::nullspace<PetscScalar> singular = is_own ? nullspace_ : nullspace_of(*team_, A);
    limits.nullspace = singular;
    limits.restart = restart_;
    // PETSc's methods leave b's part in a nullspace alone.
    std::vector<PetscScalar> rest;
    if (singular.dimension() > 0) {
      rest.assign(b.begin(), b.end());
      singular.remove_from(*team_, rest);
      b = rest;
    }
    count(is_own ? solver_->solve(b, x, limits)
                 : solver_->solve({*team_, A_->local_rows(), product(A)}, b, x, limits));
    return solver_->report();
  }

  /// Frees all that depends on the matrix.
  void reset() {
    M_ = adjoint_ = {};
    solver_.reset();
    A_.reset();
    nullspace_ = {};
    failure_.clear();
    fields.clear();
  }

  /// Local. The lines of -ksp_view.
  [[nodiscard]] std::vector<std::string> describe() const {
    using std::to_string;
    if (!ready()) return {failure_.empty() ? "not yet set up" : "the setup failed: " + failure_};
    const sl::solve_report& choice = solver_->report();
    std::vector<std::string> lines{"type " + choice.preconditioner + ", threads " +
                                       to_string(team_->threads()) + ", setups " +
                                       to_string(setups_) + ", updates " + to_string(updates_),
                                   "because " + choice.reason, "from PETSc: " + taken_};
    for (const std::string& option : options) lines.push_back("option " + option);
    if (varies()) lines.emplace_back("it varies, and needs a flexible KSP");
    for (const sl::solve_attempt& made : choice.attempts) {
      if (made.end.empty()) continue;
      lines.push_back((solves ? "last solve: " : "trial: ") + made.solver + " with " +
                      made.preconditioner + ", " + made.end + " after " +
                      to_string(made.iterations) + " iterations");
    }
    lines.insert(lines.end(), choice.notes.begin(), choice.notes.end());
    if (solves && !choice.cause.empty()) lines.push_back(choice.advice());
    if (!choice.amg) return lines;
    const sl::amg_report& report = *choice.amg;
    lines.push_back("coarsening: " + report.coarsening + ", block size " +
                    to_string(report.block_size) + ", modes " + to_string(report.modes));
    lines.push_back("smoother: " + report.smoother + ", in " +
                    (report.single_precision ? "single" : "full") + " precision");
    for (int k = 0; const sl::amg_level& level : report.levels) {
      lines.push_back("level " + to_string(k++) + ": " + to_string(level.rows) + " rows, " +
                      to_string(level.nnz) + " nonzeros");
    }
    return lines;
  }

 private:
  template <std::invocable Step>
  bool succeeds(const Step& step) {
    try {
      step();
      return true;
    } catch (const sl::error& fault) {
      failure_ = fault.what();
      return false;
    }
  }

  void count(const sl::solve_report& report) {
    setups_ += report.reuse == sl::reuse::built ? 1 : 0;
    updates_ += report.reuse == sl::reuse::updated ? 1 : 0;
  }

  void build() {
    if (succeeds([&] { M_ = solver_->preconditioner(nullspace_); })) count(solver_->report());
  }

  /// Whether the pattern is really the same; the solver then has the values too.
  bool take_values(Mat A, bool same_pattern) {
    const local_rows rows(A);
    const auto everywhere = [&](bool fact) {
      return sl::min_over_ranks(*team_, fact ? 1 : 0) == 1;
    };
    const std::size_t pattern = std::exchange(pattern_, rows.pattern());
    const std::size_t content = std::exchange(content_, rows.content());
    const bool same = everywhere(same_pattern && pattern == pattern_);
    if (same && everywhere(content == content_)) return true;
    if (rounds_) {
      A_ = sl::bra<PetscScalar>(*team_, rows.arrays(), {.defers = true});
    } else {
      A_ = sl::bra<PetscScalar, unrounded>(*team_, rows.arrays(), {.defers = true});
    }
    if (same) solver_->update(*A_);
    return same;
  }

  /// Keys without a type are those of the one that the matrix suggests.
  [[nodiscard]] std::string type_for(PC pc, Mat A) const {
    if (options.empty()) return "automatic";
    const char* usual = has_zero_diagonal(A) ? "field_split" : "amg";
    sl::option_tree given;
    for (const std::string& option : options) given.set(option);
    return given.take("type").value_or(hint<Mat>(pc, gradient_key) != nullptr ? "ams" : usual);
  }

  sl::solver_options<PetscScalar> options_for(PC pc, Mat A, DM dm) {
    PetscInt block_size = 1;
    check(MatGetBlockSize(A, &block_size));
    sl::solver_settings settings{.preconditioner = type_};
    if (block_size > 1) {
      settings.amg.block_size = static_cast<int>(block_size);
      if (type_ == "ilu" || type_ == "cpr" || type_.ends_with("block_jacobi"))
        settings.set("pc.block_size=" + std::to_string(block_size));
    }
    for (const std::string& option : options) {
      if (option != "type=automatic") settings.set("pc." + option);
    }
    for (const std::string& option : ksp_options) settings.set(option);
    restart_ = settings.solve.restart;
    sl::solver_options<PetscScalar> how = settings.for_scalar<PetscScalar>();
    if (like && !how.preconditioner) how.method = like;
    how.context = context_of(pc, A, dm, block_size);
    return how;
  }

  sl::setup_context<PetscScalar> context_of(PC pc, Mat A, DM dm, PetscInt block_size) {
    sl::setup_context<PetscScalar> context;
    taken_ = "block size " + std::to_string(block_size);
    const auto note = [&](const std::string& what, auto count) {
      if (count > 0) taken_ += ", " + what + " " + std::to_string(count);
    };
    const sl::dense_rows<double> coordinates = given_coordinates(pc);
    if (Mat G = hint<Mat>(pc, gradient_key)) {
      context.gradient = local_rows(G).copy();
      context.coordinates = coordinates;
      taken_ += ", gradient";
      return context;
    }
    const bool splits = type_ != "amg";
    int field_count = 0;
    if (splits || block_size == 1) {  // or else AMG takes a block's rows for its components
      const index_sets known = fields.empty() ? fields_of(dm, A) : index_sets();
      if (!fields.empty() || known.size() > 1) {
        context.fields = labels_of(fields.empty() ? known : fields, A);
      } else if (block_size > 1) {
        for (int i = 0; i < A_->local_rows(); ++i)
          context.fields.push_back(i % static_cast<int>(block_size));
      }
      const int last = context.fields.empty() ? -1 : std::ranges::max(context.fields);
      field_count = sl::max_over_ranks(*team_, last) + 1;
      note("fields", field_count);
    }

    MatNullSpace space = nullptr;
    check(MatGetNearNullSpace(A, &space));
    context.near_nullspace = vectors_of(space, A_->local_rows());
    note("near-nullspace", context.near_nullspace.cols);
    if (space != nullptr) return context;

    // Those of a scalar problem's nodes say nothing of its smooth error.
    const auto values = sl::sum_over_ranks(*team_, std::ssize(coordinates.values));
    const bool useful = coordinates.cols > 1 && values <= A_->rows();
    context.coordinates = useful ? coordinates : coordinates_of(dm, A, block_size);
    note("coordinates", context.coordinates.cols);
    if (context.coordinates.cols > 0) return context;

    // The nullspace of a mixed problem, such as a constant pressure, says nothing of the other
    // fields.
    const bool is_mixed =
        type_ == "automatic" ? field_count > block_size || has_zero_diagonal(A) : splits;
    if (is_mixed) return context;

    // A nullspace too small to have a vector for each component would be a poor near-nullspace.
    check(MatGetNullSpace(A, &space));
    sl::dense_rows<double> exact = vectors_of(space, A_->local_rows());
    if (exact.cols >= block_size) context.near_nullspace = std::move(exact);
    note("nullspace", context.near_nullspace.cols);
    return context;
  }

  std::optional<sl::mpi::team> team_;
  std::optional<sl::basic_matrix<PetscScalar>> A_;
  std::optional<sl::solver<PetscScalar>> solver_;
  sl::nullspace<PetscScalar> nullspace_;
  sl::any_operator<PetscScalar> M_;
  sl::any_operator<PetscScalar> adjoint_;
  std::optional<sl::krylov_method> built_like_;
  std::optional<int> restart_;
  PetscObjectState state_ = 0;  // of the matrix that was taken
  std::size_t pattern_ = 0;
  std::size_t content_ = 0;
  bool rounds_ = false;
  std::string failure_;
  std::string type_;
  std::string taken_;
  int setups_ = 0;
  int updates_ = 0;
};

}  // namespace plugin
