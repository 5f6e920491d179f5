// hypre: ParCSR, and PCG with BoomerAMG. The options are named after BoomerAMG's setters.

#include <HYPRE.h>
#include <HYPRE_IJ_mv.h>
#include <HYPRE_parcsr_ls.h>
#include <_hypre_parcsr_mv.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "worker/library.hpp"

namespace bench {
namespace {

void check(HYPRE_Int code) {
  if (code != 0) throw std::runtime_error("hypre failed with code " + std::to_string(code));
}

/// A hypre vector that stands on the caller's memory.
class borrowed_vector {
 public:
  borrowed_vector() = default;
  borrowed_vector(const borrowed_vector&) = delete;
  borrowed_vector& operator=(const borrowed_vector&) = delete;
  ~borrowed_vector() { hypre_ParVectorDestroy(vector_); }

  void create(const share& part) {
    std::vector<HYPRE_BigInt> range{part.first, part.first + part.count};
    vector_ = hypre_ParVectorCreate(MPI_COMM_WORLD, part.total, range.data());
    hypre_SeqVectorSetDataOwner(hypre_ParVectorLocalVector(vector_), 0);
    hypre_ParVectorActualLocalSize(vector_) = part.count;
    hypre_VectorVectorStride(hypre_ParVectorLocalVector(vector_)) = part.count;
    hypre_VectorIndexStride(hypre_ParVectorLocalVector(vector_)) = 1;
  }

  HYPRE_ParVector on(library::input values) {
    // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): hypre has no constant vectors
    hypre_VectorData(hypre_ParVectorLocalVector(vector_)) = const_cast<double*>(values.data());
    return vector_;
  }

 private:
  HYPRE_ParVector vector_ = nullptr;
};

class hypre_library final : public library {
 public:
  explicit hypre_library(json options) : options_(std::move(options)) {}

  ~hypre_library() override {
    if (cg_ != nullptr) HYPRE_ParCSRPCGDestroy(cg_);
    if (amg_ != nullptr) HYPRE_BoomerAMGDestroy(amg_);
    if (entries_ != nullptr) HYPRE_IJMatrixDestroy(entries_);
  }

  /// With the exact sizes of both blocks, hypre writes the entries straight into place.
  void assemble(const problem& a) override {
    const int n = a.rows.count;
    std::vector<int> rows(n);
    std::vector<int> lengths(n);
    std::vector<int> owned(n);
    std::vector<int> others(n);
    for (int i = 0; i < n; ++i) {
      rows[i] = a.rows.first + i;
      lengths[i] = a.offsets[i + 1] - a.offsets[i];
      const auto row = std::span(a.columns).subspan(a.offsets[i], lengths[i]);
      owned[i] = static_cast<int>(std::ranges::count_if(row, [&](int j) { return a.cols.has(j); }));
      others[i] = lengths[i] - owned[i];
    }
    check(HYPRE_IJMatrixCreate(MPI_COMM_WORLD, a.rows.first, a.rows.first + n - 1, a.cols.first,
                               a.cols.first + a.cols.count - 1, &entries_));
    check(HYPRE_IJMatrixSetObjectType(entries_, HYPRE_PARCSR));
    check(HYPRE_IJMatrixSetDiagOffdSizes(entries_, owned.data(), others.data()));
    check(HYPRE_IJMatrixInitialize(entries_));
    check(HYPRE_IJMatrixSetValues(entries_, n, lengths.data(), rows.data(), a.columns.data(),
                                  a.values.data()));
    check(HYPRE_IJMatrixAssemble(entries_));
    check(HYPRE_IJMatrixGetObject(entries_, reinterpret_cast<void**>(&A_)));
    x_.create(a.cols);
    y_.create(a.rows);
  }

  void multiply(input x, output y) override {
    check(HYPRE_ParCSRMatrixMatvec(1, A_, x_.on(x), 0, y_.on(y)));
  }

  void set_up() override {
    const std::map<std::string, HYPRE_Int (*)(HYPRE_Solver, HYPRE_Int)> setters{
        {"AggNumLevels", HYPRE_BoomerAMGSetAggNumLevels},
        {"AggInterpType", HYPRE_BoomerAMGSetAggInterpType},
        {"AggPMaxElmts", HYPRE_BoomerAMGSetAggPMaxElmts},
        {"CoarsenType", HYPRE_BoomerAMGSetCoarsenType},
        {"RelaxType", HYPRE_BoomerAMGSetRelaxType},
        {"NumPaths", HYPRE_BoomerAMGSetNumPaths},
        {"NumFunctions", HYPRE_BoomerAMGSetNumFunctions}};
    check(HYPRE_BoomerAMGCreate(&amg_));
    check(HYPRE_BoomerAMGSetMaxIter(amg_, 1));
    check(HYPRE_BoomerAMGSetTol(amg_, 0));
    for (const auto& [name, set] : setters) {
      if (options_.contains(name)) check(set(amg_, options_[name]));
    }
    if (options_.contains("StrongThreshold")) {
      check(HYPRE_BoomerAMGSetStrongThreshold(amg_, options_["StrongThreshold"]));
    }
    check(HYPRE_ParCSRPCGCreate(MPI_COMM_WORLD, &cg_));
    check(HYPRE_ParCSRPCGSetTol(cg_, tolerance));
    check(HYPRE_ParCSRPCGSetTwoNorm(cg_, 1));
    check(HYPRE_ParCSRPCGSetMaxIter(cg_, max_iterations));
    check(HYPRE_ParCSRPCGSetPrecond(cg_, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, amg_));
    check(HYPRE_ParCSRPCGSetup(cg_, A_, y_.on({}), x_.on({})));
  }

  int solve(input b, output x) override {
    HYPRE_ParCSRPCGSolve(cg_, A_, y_.on(b), x_.on(x));
    HYPRE_ClearAllErrors();  // a failure to converge shows in the true residual
    int iterations = 0;
    check(HYPRE_ParCSRPCGGetNumIterations(cg_, &iterations));
    return iterations;
  }

  json facts() override { return {{"version", HYPRE_RELEASE_VERSION}}; }

 private:
  json options_;
  HYPRE_IJMatrix entries_ = nullptr;
  HYPRE_ParCSRMatrix A_ = nullptr;
  HYPRE_Solver amg_ = nullptr;
  HYPRE_Solver cg_ = nullptr;
  borrowed_vector x_;
  borrowed_vector y_;
};

}  // namespace

std::unique_ptr<library> make_library(const json& options) {
  static const HYPRE_Int started = HYPRE_Init();
  check(started);
  return std::make_unique<hypre_library>(options);
}

}  // namespace bench
