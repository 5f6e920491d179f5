#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <locale>

#include <sparloom/core/error.hpp>

namespace sparloom::detail {

/// One of the kernel's files of numbers, which follow no locale.
inline std::ifstream kernel_file(const char* path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

/// How many cores' worth of time the container grants, or infinity.
inline double cpu_quota() {
  double quota = 0;
  double period = 0;
  return kernel_file("/sys/fs/cgroup/cpu.max") >> quota >> period
             ? quota / period
             : std::numeric_limits<double>::infinity();
}

/// The threads that a rank runs: `requested` if not 0, else OMP_NUM_THREADS if set, else its
/// `share` of the cores it may run on and of a quota that `ranks_on_node` ranks divide.
inline int choose_threads(int requested, double share = 1, int ranks_on_node = 1) {
  if (requested < 0)
    fail("threads is ", requested, "; give a positive count, or 0 to fit the cores");
  constexpr int most = 4096;  // OpenMP ends the process when it cannot start a thread
  if (requested > most) fail("threads is ", requested, ", above the limit of ", most);
  if (requested > 0) return requested;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return omp_get_max_threads();
  const double cores = std::min(share * omp_get_num_procs(), cpu_quota() / ranks_on_node);
  constexpr double rounding = 1e-6;
  return std::clamp(static_cast<int>(cores + rounding), 1, omp_get_max_threads());
}

}  // namespace sparloom::detail
