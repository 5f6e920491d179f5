// Solves a system in files with any "options" of PETSc's, until the true residual is within the
// "tolerance". The request names the files: the "problem", the "rhs" or null, and any of "fields",
// "modes", and "gradient" with "coords". They are all read before the clock starts.

#include <petscksp.h>

#include <stdexcept>
#include <string>
#include <vector>

#include <sparloom/api.hpp>
#include <sparloom/mpi/team.hpp>

#include "libraries/petsc_check.hpp"
#include "worker/job.hpp"
#include "worker/measure.hpp"
#include "worker/problem.hpp"

namespace bench {
namespace {

namespace sl = sparloom;
using table = sl::dense_rows<double>;

/// The `rows` of the file that the request names by `key`; an empty table if there is none.
table read_table(const json& request, const char* key, const share& rows) {
  if (request.value(key, json()).is_null()) return {};
  const sl::mpi::team team(MPI_COMM_WORLD);
  return sl::read_dense(team, request.at(key).get<std::string>(),
                        sl::ownership::from_counts(team, rows.count));
}

/// As the sparloom program's default: A x, with xᵢ = 1 + (i mod 7) / 8.
table default_rhs(const problem& a) {
  std::vector<double> x(a.cols.total);
  for (int i = 0; i < a.cols.total; ++i) x[i] = 1 + (i % 7) / 8.0;
  table b{1, std::vector<double>(a.rows.count)};
  plain_product(a, x, b.values);
  return b;
}

/// Frees the arrays of `a`, which would count towards the peak.
Mat take_matrix(problem& a) {
  Mat made = nullptr;
  check(MatCreateMPIAIJWithArrays(PETSC_COMM_WORLD, a.rows.count, a.cols.count, a.rows.total,
                                  a.cols.total, a.offsets.data(), a.columns.data(), a.values.data(),
                                  &made));
  a = {a.rows, a.cols, {}, {}, {}, {}, a.nnz};
  return made;
}

Vec column_of(Mat a, const table& source, int column = 0) {
  Vec made = nullptr;
  double* values = nullptr;
  check(MatCreateVecs(a, nullptr, &made));
  check(VecGetArray(made, &values));
  const auto width = static_cast<std::size_t>(source.cols);
  for (std::size_t i = 0; i < source.values.size() / width; ++i) {
    values[i] = source.values[i * width + column];
  }
  check(VecRestoreArray(made, &values));
  return made;
}

/// PETSc wants them orthonormal.
void give_modes(Mat a, const table& modes) {
  std::vector<Vec> basis;
  for (int k = 0; k < modes.cols; ++k) {
    Vec mode = column_of(a, modes, k);
    for (Vec earlier : basis) {
      double overlap = 0;
      check(VecDot(mode, earlier, &overlap));
      check(VecAXPY(mode, -overlap, earlier));
    }
    check(VecNormalize(mode, nullptr));
    basis.push_back(mode);
  }
  MatNullSpace space = nullptr;
  check(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, static_cast<int>(basis.size()),
                           basis.data(), &space));
  check(MatSetNearNullSpace(a, space));
  check(MatNullSpaceDestroy(&space));
  for (Vec& mode : basis) check(VecDestroy(&mode));
}

void give_two_fields(PC pc, const table& fields, const share& rows) {
  for (const int field : {0, 1}) {
    std::vector<int> members;
    for (int i = 0; i < rows.count; ++i) {
      if (fields.values[i] == field) members.push_back(rows.first + i);
    }
    IS set = nullptr;
    check(ISCreateGeneral(PETSC_COMM_WORLD, static_cast<int>(members.size()), members.data(),
                          PETSC_COPY_VALUES, &set));
    check(PCFieldSplitSetIS(pc, std::to_string(field).c_str(), set));
    check(ISDestroy(&set));
  }
}

class petsc_system {
 public:
  explicit petsc_system(const json& request)
      : tolerance_(request.at("tolerance")),
        rows_(load(request.at("problem"))),
        rhs_(request.at("rhs").is_null() ? default_rhs(rows_)
                                         : read_table(request, "rhs", rows_.rows)),
        fields_(read_table(request, "fields", rows_.rows)),
        modes_(read_table(request, "modes", rows_.rows)) {
    if (!request.contains("gradient")) return;
    gradient_ = load(request.at("gradient"));
    coordinates_ = read_table(request, "coords", gradient_.cols);
  }
  petsc_system(const petsc_system&) = delete;
  petsc_system& operator=(const petsc_system&) = delete;

  ~petsc_system() {
    KSPDestroy(&ksp_);
    for (Mat* matrix : {&A_, &G_}) MatDestroy(matrix);
    for (Vec* vector : {&b_, &x_, &r_}) VecDestroy(vector);
  }

  /// From CSR arrays, as sparloom's `setup_seconds` is.
  void set_up() {
    A_ = take_matrix(rows_);
    b_ = column_of(A_, rhs_);
    check(MatCreateVecs(A_, &x_, &r_));
    check(KSPCreate(PETSC_COMM_WORLD, &ksp_));
    check(KSPSetOperators(ksp_, A_, A_));
    check(KSPSetNormType(ksp_, KSP_NORM_UNPRECONDITIONED));
    check(KSPSetTolerances(ksp_, tolerance_, 0, 1e30, 2000));
    check(KSPSetFromOptions(ksp_));
    check(KSPGetPC(ksp_, &pc_));
    check(KSPGetType(ksp_, &method_));
    if (std::string(method_) == KSPCG) check(MatSetOption(A_, MAT_SPD, PETSC_TRUE));
    if (!modes_.values.empty()) give_modes(A_, modes_);
    if (!fields_.values.empty()) give_two_fields(pc_, fields_, rows_.rows);
    if (gradient_.nnz > 0) {
      G_ = take_matrix(gradient_);
      check(PCHYPRESetDiscreteGradient(pc_, G_));
      check(PCSetCoordinates(pc_, coordinates_.cols, gradient_.cols.count,
                             coordinates_.values.data()));
    }
    check(KSPSetUp(ksp_));
    check(KSPSetUpOnBlocks(ksp_));
  }

  /// Goes on from its x, up to twice, where only the recursive residual has met the tolerance.
  json solve() {
    double b_norm = 0;
    double r_norm = 0;
    int iterations = 0;
    KSPConvergedReason reason{};
    check(VecNorm(b_, NORM_2, &b_norm));
    for (int round = 0; round < 3; ++round) {
      int steps = 0;
      check(KSPSolve(ksp_, b_, x_));
      check(KSPGetIterationNumber(ksp_, &steps));
      check(KSPGetConvergedReason(ksp_, &reason));
      iterations += steps;
      check(MatResidual(A_, b_, x_, r_));
      check(VecNorm(r_, NORM_2, &r_norm));
      if (reason < 0 || r_norm <= tolerance_ * b_norm) break;
      check(KSPSetInitialGuessNonzero(ksp_, PETSC_TRUE));
    }
    PCType preconditioner = nullptr;
    check(PCGetType(pc_, &preconditioner));
    return {{"status", KSPConvergedReasons[reason]},
            {"solver", method_},
            {"preconditioner", preconditioner},
            {"iterations", iterations},
            {"relative_residual", r_norm / b_norm}};
  }

 private:
  double tolerance_;
  problem rows_;
  problem gradient_;
  table rhs_;
  table fields_;
  table modes_;
  table coordinates_{};
  Mat A_ = nullptr;
  Mat G_ = nullptr;
  Vec b_ = nullptr;
  Vec x_ = nullptr;
  Vec r_ = nullptr;
  KSP ksp_ = nullptr;
  PC pc_ = nullptr;
  KSPType method_ = nullptr;
};

json solve_system(const json& request) {
  check(PetscInitializeNoArguments());
  check(PetscOptionsInsertString(nullptr, request.at("options").get<std::string>().c_str()));
  petsc_system system(request);
  json figures;
  const double setup = seconds([&] { system.set_up(); });
  const double solve = seconds([&] { figures = system.solve(); });
  figures.update({{"setup_seconds", setup}, {"solve_seconds", solve}});
  return json::array({figures});
}

const registration system_job("system", solve_system);

}  // namespace
}  // namespace bench
