// PETSc: the matrix "format" aij, sell or baij, and CG with GAMG.

#include <petscksp.h>

#include <string>
#include <vector>

#include "libraries/petsc_check.hpp"
#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

/// Stands a PETSc vector on the caller's memory for as long as this lives.
class placed {
 public:
  placed(Vec vector, library::input values) : vector_(vector) {
    check(VecPlaceArray(vector, values.data()));
  }
  placed(const placed&) = delete;
  placed& operator=(const placed&) = delete;
  ~placed() { VecResetArray(vector_); }

 private:
  Vec vector_;
};

class petsc_library final : public library {
 public:
  explicit petsc_library(const json& options)
      : format_(options.value("format", MATAIJ)), refillable_(options.value("refillable", false)) {}

  ~petsc_library() override {
    KSPDestroy(&cg_);
    MatDestroy(&A_);
    for (Vec* vector : {&x_, &y_, &r_, &p_, &q_}) VecDestroy(vector);
  }

  void assemble(const problem& a) override {
    const int block = a.block_size();
    check(MatCreate(PETSC_COMM_WORLD, &A_));
    check(MatSetSizes(A_, a.rows.count, a.cols.count, a.rows.total, a.cols.total));
    check(MatSetBlockSize(A_, block));
    if (format_ == MATBAIJ) {
      copy_blocks(a);
    } else {
      copy_rows(a);
    }
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, block, a.cols.count, a.cols.total, nullptr, &x_));
    check(VecCreateMPIWithArray(PETSC_COMM_WORLD, block, a.rows.count, a.rows.total, nullptr, &y_));
    coordinates_ = a.coordinates;
  }

  void multiply(input x, output y) override {
    const placed from(x_, x);
    const placed to(y_, y);
    product(x_, y_);
  }

  void set_up() override {
    check(MatSetOption(A_, MAT_SPD, PETSC_TRUE));
    if (!coordinates_.empty()) give_rigid_body_modes();
    check(KSPCreate(PETSC_COMM_WORLD, &cg_));
    check(KSPSetOperators(cg_, A_, A_));
    check(KSPSetType(cg_, KSPCG));
    check(KSPSetNormType(cg_, KSP_NORM_UNPRECONDITIONED));
    check(KSPSetTolerances(cg_, tolerance, 0, 1e30, max_iterations));
    PC amg = nullptr;
    check(KSPGetPC(cg_, &amg));
    check(PCSetType(amg, PCGAMG));
    // Chebyshev would otherwise keep the first matrix's eigenvalues, and diverge on a later one.
    if (refillable_) check(PCGAMGSetUseSAEstEig(amg, PETSC_FALSE));
    check(KSPSetFromOptions(cg_));
    check(KSPSetUp(cg_));
  }

  /// GAMG keeps its interpolation, and recomputes the rest in the next solve.
  void update(const problem& a) override {
    for (int i = 0, row = a.rows.first; i < a.rows.count; ++i, ++row) {
      const int k = a.offsets[i];
      check(MatSetValues(A_, 1, &row, a.offsets[i + 1] - k, &a.columns[k], &a.values[k],
                         INSERT_VALUES));
    }
    check(MatAssemblyBegin(A_, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(A_, MAT_FINAL_ASSEMBLY));
    PC amg = nullptr;
    check(KSPGetPC(cg_, &amg));
    check(PCGAMGSetReuseInterpolation(amg, PETSC_TRUE));
    check(KSPSetInitialGuessNonzero(cg_, PETSC_TRUE));
  }

  int solve(input b, output x) override {
    const placed from(y_, b);
    const placed to(x_, x);
    check(KSPSolve(cg_, y_, x_));
    PetscInt iterations = 0;
    check(KSPGetIterationNumber(cg_, &iterations));
    return iterations;
  }

  /// The steps as the NAS benchmark spells them, and then its true residual.
  void iterate(input b, output x, int steps) override {
    const placed from(y_, b);
    const placed to(x_, x);
    for (Vec* vector : {&r_, &p_, &q_}) {
      if (*vector == nullptr) check(VecDuplicate(y_, vector));
    }
    check(VecCopy(y_, r_));
    check(VecCopy(y_, p_));
    double rho = inner(r_, r_);
    for (int step = 0; step < steps; ++step) {
      product(p_, q_);
      const double alpha = rho / inner(p_, q_);
      check(VecAXPY(x_, alpha, p_));
      check(VecAXPY(r_, -alpha, q_));
      const double next_rho = inner(r_, r_);
      check(VecAYPX(p_, next_rho / rho, r_));
      rho = next_rho;
    }
    product(x_, r_);
    check(VecAYPX(r_, -1, y_));
    inner(r_, r_);
  }

  void time_phases() override { timing_ = true; }

  json facts() override {
    json all{{"version",
              std::to_string(PETSC_VERSION_MAJOR) + "." + std::to_string(PETSC_VERSION_MINOR)}};
    if (timing_) all["phases"] = {{"product", sum_over_ranks(product_seconds_) / ranks()}};
    return all;
  }

 private:
  static double inner(Vec x, Vec y) {
    double sum = 0;
    check(VecDot(x, y, &sum));
    return sum;
  }

  void copy_rows(const problem& a) {
    check(MatSetType(A_, MATAIJ));
    check(MatSeqAIJSetPreallocationCSR(A_, a.offsets.data(), a.columns.data(), a.values.data()));
    check(MatMPIAIJSetPreallocationCSR(A_, a.offsets.data(), a.columns.data(), a.values.data()));
    if (format_ != MATAIJ) check(MatConvert(A_, format_.c_str(), MAT_INPLACE_MATRIX, &A_));
  }

  /// The gallery stores every block in full, so a node's rows are one dense row-major array.
  void copy_blocks(const problem& a) {
    const int block = a.block_size();
    std::vector<int> offsets{0};
    std::vector<int> nodes;
    for (int i = 0; i < a.rows.count; i += block) {
      for (int k = a.offsets[i]; k < a.offsets[i + 1]; k += block)
        nodes.push_back(a.columns[k] / block);
      offsets.push_back(static_cast<int>(nodes.size()));
    }
    check(MatSetType(A_, MATBAIJ));
    check(MatSeqBAIJSetPreallocationCSR(A_, block, offsets.data(), nodes.data(), nullptr));
    check(MatMPIBAIJSetPreallocationCSR(A_, block, offsets.data(), nodes.data(), nullptr));
    for (int i = 0, n = 0; i < a.rows.count; i += block, ++n) {
      const int node = (a.rows.first + i) / block;
      check(MatSetValuesBlocked(A_, 1, &node, offsets[n + 1] - offsets[n], &nodes[offsets[n]],
                                &a.values[a.offsets[i]], INSERT_VALUES));
    }
    check(MatAssemblyBegin(A_, MAT_FINAL_ASSEMBLY));
    check(MatAssemblyEnd(A_, MAT_FINAL_ASSEMBLY));
  }

  void product(Vec x, Vec y) {
    if (timing_) product_seconds_ -= MPI_Wtime();
    check(MatMult(A_, x, y));
    if (timing_) product_seconds_ += MPI_Wtime();
  }

  void give_rigid_body_modes() {
    const placed coordinates(x_, coordinates_);
    MatNullSpace modes = nullptr;
    check(MatNullSpaceCreateRigidBody(x_, &modes));
    check(MatSetNearNullSpace(A_, modes));
    check(MatNullSpaceDestroy(&modes));
  }

  std::string format_;
  bool refillable_;
  std::vector<double> coordinates_;
  Mat A_ = nullptr;
  KSP cg_ = nullptr;
  Vec x_ = nullptr;
  Vec y_ = nullptr;
  Vec r_ = nullptr;
  Vec p_ = nullptr;
  Vec q_ = nullptr;
  bool timing_ = false;
  double product_seconds_ = 0;
};

}  // namespace

std::unique_ptr<library> make_library(const json& options) {
  static const PetscErrorCode started = PetscInitializeNoArguments();
  check(started);
  return std::make_unique<petsc_library>(options);
}

}  // namespace bench
