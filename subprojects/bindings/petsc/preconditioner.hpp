#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/runtime/solver_settings.hpp>

#include "problem.hpp"

namespace plugin {

/// The default storage without its form for float. Every matrix of a setup inherits its storage,
/// so AMG keeps full precision however deeply it is nested.
struct unrounded : sl::automatic {
  static constexpr bool in_single_precision_too = false;
};

/// What a PC of the type "sparloom" holds. Its functions are collective, and throw.
class preconditioner {
 public:
  std::vector<std::string> options;  ///< as "key=value"
  int threads = 1;
  bool may_round = false;              ///< whether the next setup may run cycles in float
  sl::dense_rows<double> coordinates;  ///< from PCSetCoordinates
  index_sets fields;                   ///< from PCFieldSplitSetIS

  /// `dm` may be null. It throws for bad options and hints. A matrix that does not suit leaves a
  /// `failure`.
  void set_up(Mat A, DM dm, bool same_pattern) {
    const sl::any_operator<PetscScalar> before = std::exchange(M_, {});
    failure_.clear();
    if (!team_) team_.emplace(PetscObjectComm(as_object(A)), sl::mpi::team_options{threads});
    bool reuses = before && same_pattern && rounds_ == may_round;
    if (!succeeds([&] { reuses = take_values(A, reuses); })) return;
    const std::string type = sl::collectively(*team_, [&] { return type_for(A); });
    reuses = std::exchange(type_, type) == type && reuses;
    if (auto multigrid = reuses ? sl::amg<PetscScalar>::held_by(before) : std::nullopt) {
      if (!succeeds([&] { multigrid->update(*A_); })) return;
      M_ = before;
      ++updates_;
      return;
    }
    PetscInt block_size = 1;
    check(MatGetBlockSize(A, &block_size));
    const auto how = sl::collectively(*team_, [&] { return factory_for(block_size); });
    const auto context = sl::collectively(*team_, [&] { return context_of(A, dm, block_size); });
    if (succeeds([&] { M_ = how.build(*A_, context); })) ++setups_;
  }

  /// Local. Whether the latest setup has succeeded, and else why the matrix did not suit.
  [[nodiscard]] bool ready() const { return static_cast<bool>(M_); }
  [[nodiscard]] const std::string& failure() const { return failure_; }

  /// Local. Whether it may run cycles in float, and whether it is not one linear map.
  [[nodiscard]] bool rounds() const { return ready() && rounds_; }
  [[nodiscard]] bool varies() const { return ready() && !M_.traits().fixed; }

  /// Unless it is `ready`, z is infinite, which is how a KSP learns of a failure.
  void apply(std::span<const PetscScalar> r, std::span<PetscScalar> z) const {
    if (ready()) return M_.apply(r, z, sl::unchecked);
    std::ranges::fill(z, std::numeric_limits<PetscReal>::infinity());
  }

  /// Frees all that depends on the matrix.
  void reset() {
    M_ = {};
    A_.reset();
    failure_.clear();
    fields.clear();
    coordinates = {};
  }

  /// Local. The lines of -ksp_view.
  [[nodiscard]] std::vector<std::string> describe() const {
    using std::to_string;
    if (!ready()) return {failure_.empty() ? "not yet set up" : "the setup failed: " + failure_};
    std::vector<std::string> lines{"type " + type_ + ", threads " + to_string(team_->threads()) +
                                       ", setups " + to_string(setups_) + ", updates " +
                                       to_string(updates_),
                                   "from PETSc: " + taken_};
    for (const std::string& option : options) lines.push_back("option " + option);
    if (varies()) lines.emplace_back("it varies, and needs a flexible KSP");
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

  /// Whether the pattern is really the same. A matrix pays for being refillable only once its
  /// values have changed.
  bool take_values(Mat A, bool same_pattern) {
    const local_rows rows(A);
    const std::size_t before = std::exchange(pattern_, rows.pattern());
    const bool same = sl::min_over_ranks(*team_, same_pattern && before == pattern_ ? 1 : 0) == 1;
    rounds_ = may_round;
    if (same && A_->refillable()) {
      A_->refill(rows.arrays().values);
    } else if (rounds_) {
      A_ = sl::bra<PetscScalar>(*team_, rows.arrays(), {.refillable = same});
    } else {
      A_ = sl::bra<PetscScalar, unrounded>(*team_, rows.arrays(), {.refillable = same});
    }
    return same;
  }

  [[nodiscard]] std::string type_for(Mat A) const {
    const char* usual = has_zero_diagonal(A) ? "field_split" : "amg";
    sl::option_tree given;
    for (const std::string& option : options) given.set(option);
    return given.take("type").value_or(usual);
  }

  [[nodiscard]] sl::factory<PetscScalar> factory_for(PetscInt block_size) const {
    sl::solver_settings settings{.preconditioner = type_};
    if (block_size > 1) {
      settings.amg.block_size = static_cast<int>(block_size);
      if (type_ == "ilu" || type_ == "cpr" || type_.ends_with("block_jacobi"))
        settings.set("pc.block_size=" + std::to_string(block_size));
    }
    for (const std::string& option : options) settings.set("pc." + option);
    return settings.for_scalar<PetscScalar>().preconditioner;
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
  std::size_t pattern_ = 0;
  bool rounds_ = false;
  std::string failure_;
  std::string type_;
  std::string taken_;
  int setups_ = 0;
  int updates_ = 0;
};

}  // namespace plugin
