#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/runtime/solver_settings.hpp>

#include "problem.hpp"

namespace plugin {

/// What a PC of the type "sparloom" holds. Its functions are collective, and throw.
class preconditioner {
 public:
  std::vector<std::string> options;  ///< as "key=value"
  int threads = 1;
  /// Whether the KSP is known to bear a cycle in float. Plain GMRES would stop on a false residual.
  bool may_round = false;
  sl::dense_rows<double> coordinates;  ///< from PCSetCoordinates
  index_sets fields;                   ///< from PCFieldSplitSetIS

  /// `dm` may be null.
  void set_up(Mat A, DM dm, bool same_pattern) {
    if (!team_) team_.emplace(PetscObjectComm(as_object(A)), sl::mpi::team_options{threads});
    const sl::any_operator<PetscScalar> before = std::exchange(M_, {});
    const bool reuses = before && same_pattern;
    take_values(A, reuses);
    if (auto multigrid = reuses ? sl::amg<PetscScalar>::held_by(before) : std::nullopt) {
      multigrid->update(*A_);
      M_ = before;
      ++updates_;
      return;
    }
    sl::collectively(*team_, [&] { build(A, dm); });
    ++setups_;
  }

  void apply(std::span<const PetscScalar> r, std::span<PetscScalar> z) const {
    M_.apply(r, z, sl::unchecked);
  }

  /// Frees all that depends on the matrix.
  void reset() {
    M_ = {};
    A_.reset();
    fields.clear();
    coordinates = {};
  }

  /// Local. The lines of -ksp_view.
  [[nodiscard]] std::vector<std::string> describe() const {
    using std::to_string;
    if (!M_) return {"not yet set up"};
    std::vector<std::string> lines{"type " + type_ + ", threads " + to_string(team_->threads()) +
                                       ", setups " + to_string(setups_) + ", updates " +
                                       to_string(updates_),
                                   "from PETSc: " + taken_};
    for (const std::string& option : options) lines.push_back("option " + option);
    if (!M_.traits().fixed) lines.emplace_back("it varies, and needs a flexible KSP");
    const auto multigrid = sl::amg<PetscScalar>::held_by(M_);
    if (!multigrid) return lines;
    const sl::amg_report& report = multigrid->report();
    lines.push_back("coarsening: " + report.coarsening + ", block size " +
                    to_string(report.block_size) + ", modes " + to_string(report.modes));
    lines.push_back("smoother: " + report.smoother + ", in " +
                    (report.single_precision ? "single" : "full") + " precision");
    for (int k = 0; const sl::amg_level& level : report.levels) {
      lines.push_back("level " + to_string(k++) + ": " + to_string(level.rows) + " rows, " +
                      to_string(level.nnz) + " nonzeros");
    }
    lines.insert(lines.end(), report.notes.begin(), report.notes.end());
    return lines;
  }

 private:
  /// A matrix pays for being refillable only once its values have changed.
  void take_values(Mat A, bool same_pattern) {
    const local_rows rows(A);
    if (same_pattern && A_->refillable()) return A_->refill(rows.arrays().values);
    A_ = sl::bra<PetscScalar>(*team_, rows.arrays(), {.refillable = same_pattern});
  }

  void build(Mat A, DM dm) {
    PetscInt block_size = 1;
    check(MatGetBlockSize(A, &block_size));
    sl::option_tree given;
    for (const std::string& option : options) given.set(option);
    const std::optional<std::string> named = given.take("type");
    type_ = named ? *named : has_zero_diagonal(A) ? "field_split" : "amg";

    sl::solver_settings settings{.preconditioner = type_};
    if (!may_round) settings.amg.precision = sl::amg_precision::full;
    if (block_size > 1) {
      settings.amg.block_size = static_cast<int>(block_size);
      if (type_ == "ilu" || type_ == "cpr" || type_.ends_with("block_jacobi"))
        settings.set("pc.block_size=" + std::to_string(block_size));
    }
    for (const std::string& option : options) settings.set("pc." + option);
    const sl::factory<PetscScalar> how = settings.for_scalar<PetscScalar>().preconditioner;
    M_ = how.build(*A_, context_of(A, dm, block_size));
  }

  sl::setup_context<PetscScalar> context_of(Mat A, DM dm, PetscInt block_size) {
    sl::setup_context<PetscScalar> context;
    taken_ = "block size " + std::to_string(block_size);
    const auto note = [&](const std::string& what, auto count) {
      if (count > 0) taken_ += ", " + what + " " + std::to_string(count);
    };
    const bool splits = type_ != "amg";
    if (splits || block_size == 1) {  // or else AMG takes a block's rows for its components
      const index_sets known = fields.empty() ? fields_of(dm, A) : index_sets();
      if (!fields.empty() || known.size() > 1) {
        context.fields = labels_of(fields.empty() ? known : fields, A);
      } else if (block_size > 1) {
        for (int i = 0; i < A_->local_rows(); ++i)
          context.fields.push_back(i % static_cast<int>(block_size));
      }
      const int last = context.fields.empty() ? -1 : std::ranges::max(context.fields);
      note("fields", sl::max_over_ranks(*team_, last) + 1);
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
    if (context.coordinates.cols > 0 || splits) return context;

    // A nullspace too small to have a vector for each component would be a poor near-nullspace.
    check(MatGetNullSpace(A, &space));
    sl::dense_rows<double> exact = vectors_of(space, A_->local_rows());
    if (exact.cols >= block_size) context.near_nullspace = std::move(exact);
    note("nullspace", context.near_nullspace.cols);
    return context;
  }

  std::optional<sl::mpi::team> team_;
  std::optional<sl::basic_matrix<PetscScalar>> A_;
  sl::any_operator<PetscScalar> M_;
  std::string type_;
  std::string taken_;
  int setups_ = 0;
  int updates_ = 0;
};

}  // namespace plugin
