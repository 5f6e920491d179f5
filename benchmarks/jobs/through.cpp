// The same work through each layer and in C++, from a matrix that the caller has assembled. The
// contenders take turns for so many "passes", and each names its "way".

#include <petscksp.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <sparloom/sparloom.h>
#include <sparloom/api_mpi.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"
#include "worker/problem.hpp"

extern "C" void solve_in_fortran(int comm, int rows, const int* offsets, const int* columns,
                                 const double* values, const double* b, double* x);

namespace {

namespace sl = sparloom;
using bench::json;

constexpr int cycles = 20;

void require(int code) {
  if (code != 0) throw std::runtime_error("a call failed with code " + std::to_string(code));
}

class ways {
 public:
  explicit ways(const json& request)
      : a_(bench::load(request.at("matrix"))),
        b_(sl::read_vector(team_, request.at("rhs").get<std::string>(),
                           sl::ownership::from_counts(team_, a_.rows.count))),
        x_(b_.size()) {
    const int n = a_.rows.count;
    require(MatCreateMPIAIJWithArrays(MPI_COMM_WORLD, n, n, a_.rows.total, a_.rows.total,
                                      a_.offsets.data(), a_.columns.data(), a_.values.data(), &A_));
    require(VecCreateMPIWithArray(MPI_COMM_WORLD, 1, n, a_.rows.total, b_.data(), &petsc_b_));
    require(VecCreateMPIWithArray(MPI_COMM_WORLD, 1, n, a_.rows.total, x_.data(), &petsc_x_));
  }

  /// The seconds of one way, and whether its x is right.
  json measure(const std::string& name) {
    const std::map<std::string, bench::work> all{
        {"c++", [&] { static_cast<void>(sl::solve(on_ranks(), b_, x_)); }},
        {"c++ threads",
         [&] { static_cast<void>(sl::solve(sl::ibee<double>(sl::self{}, arrays()), b_, x_)); }},
        {"c++ cycles", [&] { cycle(x_); }},
        {"c++ cg",
         [&] {
           const auto A = on_ranks();
           static_cast<void>(sl::cg(A, b_, x_, sl::amg(A)));
         }},
        {"c", [&] { in_c(); }},
        {"fortran",
         [&] {
           solve_in_fortran(MPI_Comm_c2f(MPI_COMM_WORLD), a_.rows.count, a_.offsets.data(),
                            a_.columns.data(), a_.values.data(), b_.data(), x_.data());
         }},
        {"petsc cycles", [&] { in_petsc(false); }},
        {"petsc cg", [&] { in_petsc(true); }}};
    std::ranges::fill(x_, 0);
    const double time = bench::seconds(all.at(name));
    std::vector<double> check(b_.size());
    if (name.ends_with("cycles")) {
      cycle(check, 1);
      return {{"seconds", time}, {"correct", bench::relative_error(x_, check) < 1e-4}};
    }
    bench::plain_product(a_, bench::gathered(x_), check);
    return {{"seconds", time}, {"correct", bench::relative_error(check, b_) < 2e-8}};
  }

 private:
  [[nodiscard]] sl::csr_arrays<double, int, int> arrays() const {
    return {a_.cols.total, a_.offsets, a_.columns, a_.values};
  }

  [[nodiscard]] sl::bra<double> on_ranks() const {
    return {sl::mpi::team(MPI_COMM_WORLD), arrays()};
  }

  void cycle(std::span<double> x, int times = cycles) const {
    const sl::amg M(on_ranks());
    for (int k = 0; k < times; ++k) M.apply(b_, x, sl::unchecked);
  }

  void in_c() {
    sparloom_team* team = nullptr;
    sparloom_matrix* A = nullptr;
    sparloom_solver* solver = nullptr;
    require(sparloom_team_create_mpi(MPI_COMM_WORLD, 0, &team));
    require(sparloom_matrix_create_d32(team, a_.rows.count, a_.offsets.back(), a_.offsets.data(),
                                       a_.columns.data(), a_.values.data(), 0, &A));
    require(sparloom_solver_create(team, A, nullptr, &solver));
    require(
        sparloom_solve_d(team, solver, nullptr, a_.rows.count, 1, b_.data(), x_.data(), nullptr));
    sparloom_solver_destroy(&solver);
    sparloom_matrix_destroy(&A);
    sparloom_team_destroy(&team);
  }

  /// A solve has PETSc's own products and vector operations, and the cycles are the plug-in alone.
  void in_petsc(bool solves) {
    KSP ksp = nullptr;
    PC pc = nullptr;
    require(KSPCreate(MPI_COMM_WORLD, &ksp));
    require(KSPSetOperators(ksp, A_, A_));
    require(KSPSetFromOptions(ksp));
    require(KSPGetPC(ksp, &pc));
    if (solves) require(KSPSolve(ksp, petsc_b_, petsc_x_));
    for (int k = 0; k < cycles && !solves; ++k) require(PCApply(pc, petsc_b_, petsc_x_));
    require(KSPDestroy(&ksp));
  }

  sl::mpi::team team_{MPI_COMM_WORLD};
  bench::problem a_;
  std::vector<double> b_;
  std::vector<double> x_;
  Mat A_ = nullptr;
  Vec petsc_b_ = nullptr;
  Vec petsc_x_ = nullptr;
};

json through(const json& request) {
  const std::string options = "-dll_append " + request.at("plugin").get<std::string>() +
                              " -ksp_type cg -ksp_norm_type unpreconditioned -ksp_rtol 1e-8"
                              " -pc_type sparloom";
  require(setenv("PETSC_OPTIONS", options.c_str(), 1));
  require(PetscInitializeNoArguments());
  ways all(request);
  json best = json::array();
  for (int pass = 0; pass < request.at("passes"); ++pass) {
    for (std::size_t k = 0; const json& contender : request.at("contenders")) {
      const json figures = all.measure(contender.at("way"));
      if (pass == 0 || figures["seconds"] < best[k]["seconds"]) best[k] = figures;
      ++k;
    }
  }
  return best;
}

const bench::registration through_job("through", through);

}  // namespace
