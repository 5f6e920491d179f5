#include "startup.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <sparloom/core/cores.hpp>

extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace program {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

int number_in(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : otherwise;
}

/// Whether it changed anything.
bool set_default(const char* name, const char* value) {
  return !is_set(name) && ::setenv(name, value, 0) == 0;
}

/// The cores that this host's ranks share. A rank may be bound to fewer than its launcher has.
double cores_of_job() {
  cpu_set_t allowed{};
  sched_getaffinity(launched() ? ::getppid() : 0, sizeof allowed, &allowed);
  return std::min<double>(CPU_COUNT(&allowed), sparloom::detail::cpu_quota());
}

}  // namespace

bool launched() {
  return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK") || is_set("PMI_RANK");
}

void tune_environment(char** argv, std::optional<int> threads) {
  // Open MPI takes 0.3 s to start a daemon and to probe for networks that one host does not need.
  const int ranks_here = number_in("OMPI_COMM_WORLD_LOCAL_SIZE", 1);
  if (!launched()) set_default("OMPI_MCA_ess_singleton_isolated", "1");
  if (!launched()) set_default("OMPI_MCA_btl", "self");
  if (!launched() || ranks_here == number_in("OMPI_COMM_WORLD_SIZE", 0)) {
    if (!is_set("OMPI_MCA_mtl")) set_default("OMPI_MCA_pml", "ob1");
  }

  // Whoever spins on a shared core keeps the one that it waits for from running.
  const double busy = 1.0 * ranks_here * threads.value_or(number_in("OMP_NUM_THREADS", 1));
  const bool crowded = busy > cores_of_job();
  if (crowded) set_default("OMPI_MCA_mpi_yield_when_idle", "1");

  // OpenMP and OpenBLAS have read their settings before main.
  bool changed = set_default("OPENBLAS_NUM_THREADS", "1");
  if (!is_set("OMP_WAIT_POLICY")) changed |= set_default("GOMP_SPINCOUNT", crowded ? "0" : "3000");
  std::error_code unknown;
  if (changed) ::execv(std::filesystem::read_symlink("/proc/self/exe", unknown).c_str(), argv);
}

void set_blas_threads(int threads) {
  if (openblas_set_num_threads != nullptr) openblas_set_num_threads(threads);
}

}  // namespace program
