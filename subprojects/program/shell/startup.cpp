#include "startup.hpp"

#include <omp.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <vector>

#include <sparloom/core/cores.hpp>

extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace program {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

int number_in(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  const int number = value != nullptr ? std::atoi(value) : 0;
  return number > 0 ? number : otherwise;
}

/// Whether it changed anything.
bool set_default(const char* name, const char* value) {
  return !is_set(name) && ::setenv(name, value, 0) == 0;
}

cpu_set_t affinity_of(pid_t process) {
  cpu_set_t cores{};
  sched_getaffinity(process, sizeof cores, &cores);
  return cores;
}

/// The cores of all this rank's threads. Under OMP_PROC_BIND or OMP_PLACES, OpenMP has pinned the
/// main thread to its first place before `main`, so that thread's own mask does not tell.
cpu_set_t cores_of_rank() {
  cpu_set_t cores = affinity_of(0);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  return cores;
}

/// Runs `start` with the main thread free to use all the rank's cores, because a new thread or
/// program inherits its mask.
void unpinned(const std::function<void()>& start) {
  const cpu_set_t all = cores_of_rank();
  const cpu_set_t pinned = affinity_of(0);
  sched_setaffinity(0, sizeof all, &all);
  start();
  sched_setaffinity(0, sizeof pinned, &pinned);
}

/// The cores that this host's ranks share. A rank may be bound to fewer than its launcher has.
double cores_of_job() {
  const cpu_set_t cores = launched() ? affinity_of(::getppid()) : cores_of_rank();
  return std::min<double>(CPU_COUNT(&cores), sparloom::cpu_quota());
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

  // When the cores are oversubscribed, a thread that busy-waits delays the one that it waits for.
  const double busy = 1.0 * ranks_here * threads.value_or(number_in("OMP_NUM_THREADS", 1));
  const bool crowded = busy > cores_of_job();
  if (crowded) set_default("OMPI_MCA_mpi_yield_when_idle", "1");

  // OpenBLAS and libgomp read these before main, and libgomp has no call that sets its spin count.
  bool changed = set_default("OPENBLAS_NUM_THREADS", "1");
  if (!is_set("OMP_WAIT_POLICY")) changed |= set_default("GOMP_SPINCOUNT", crowded ? "0" : "3000");
  if (!changed) return;
  std::error_code unknown;
  const auto self = std::filesystem::read_symlink("/proc/self/exe", unknown);
  unpinned([&] { ::execv(self.c_str(), argv); });
}

session_folder::session_folder() {
  constexpr const char* setting = "OMPI_MCA_orte_tmpdir_base";
  if (launched() || is_set(setting)) return;
  std::error_code unknown;
  std::string path = std::filesystem::temp_directory_path(unknown) / "sparloom-XXXXXX";
  if (unknown || ::mkdtemp(path.data()) == nullptr) return;
  path_ = path;
  set_default(setting, path_.c_str());
}

session_folder::~session_folder() {
  if (std::error_code unknown; !path_.empty()) std::filesystem::remove_all(path_, unknown);
}

void set_blas_threads(int threads) {
  if (openblas_set_num_threads == nullptr) return;
  // Each thread maps a buffer of 128 MB, and waits for ever if it cannot. Twice that leaves room
  // for the panels.
  const std::size_t bytes = (std::size_t{256} << 20U) * threads;
  void* room = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED) return;
  ::munmap(room, bytes);
  unpinned([&] { openblas_set_num_threads(threads); });
}

}  // namespace program
