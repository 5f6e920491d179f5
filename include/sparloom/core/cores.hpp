#pragma once

#include <omp.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <locale>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/core/error.hpp>

namespace sparloom {
namespace detail {

/// One of the kernel's files of numbers, which follow no locale.
inline std::ifstream kernel_file(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

/// The folders of this process's control group and of all its ancestors, each of which may set a
/// limit: those of cgroup v2, and those of v1 for the `controller`. Tests give another `root`.
inline std::vector<std::string> cgroup_folders(const std::string& controller,
                                               const std::string& root) {
  const std::string unified = root + "/sys/fs/cgroup";
  const std::string own = unified + "/" + controller;
  std::vector<std::string> folders{unified, own};
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool v2 = controllers.empty();
    if (!v2 && text(',', controllers, ',').find(text(',', controller, ',')) == std::string::npos)
      continue;
    for (; path.size() > 1 && path[0] == '/'; path.erase(path.rfind('/'))) {
      folders.push_back((v2 ? unified : own) + path);
    }
  }
  return folders;
}

inline double cgroup_cores(const std::string& root = "") {
  double cores = std::numeric_limits<double>::max();
  for (const std::string& folder : cgroup_folders("cpu", root)) {
    double quota = 0;  // "max" in v2 and -1 in v1 mean no limit
    double period = 0;
    if (!(kernel_file(folder + "/cpu.max") >> quota >> period)) {
      kernel_file(folder + "/cpu.cfs_quota_us") >> quota;
      kernel_file(folder + "/cpu.cfs_period_us") >> period;
    }
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  }
  return cores;
}

/// The first count in a value of OMP_NUM_THREADS such as "4,2", or 0 if OpenMP ignores the value.
inline std::int64_t threads_named_by(std::string_view value) {
  value = value.substr(0, value.find(','));
  value.remove_prefix(std::min(value.find_first_not_of(" \t+"), value.size()));
  value = value.substr(0, value.find_last_not_of(" \t") + 1);
  std::int64_t count = 0;
  const char* end = value.data() + value.size();
  return std::from_chars(value.data(), end, count).ptr == end ? std::max<std::int64_t>(count, 0)
                                                              : 0;
}

/// The threads that a rank runs: `requested` if not 0, else OMP_NUM_THREADS if it is a count, else
/// its `share` of the cores it may run on and of a quota that `ranks_on_node` ranks divide.
inline int choose_threads(int requested, double share = 1, int ranks_on_node = 1) {
  if (requested < 0)
    fail("threads is ", requested, "; give a positive count, or 0 to fit the cores");
  constexpr int most = 4096;  // OpenMP ends the process when it cannot start a thread
  if (requested > most) fail("threads is ", requested, ", above the limit of ", most);
  if (requested > 0) return requested;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the library never changes the environment
  const char* setting = std::getenv("OMP_NUM_THREADS");
  if (const std::int64_t named = threads_named_by(setting != nullptr ? setting : ""); named > 0) {
    if (named > most) fail("OMP_NUM_THREADS is ", named, ", above the limit of ", most);
    return std::min(omp_get_max_threads(), most);
  }
  const double cores = std::min(share * omp_get_num_procs(), cgroup_cores() / ranks_on_node);
  constexpr double rounding = 1e-6;
  return std::clamp(static_cast<int>(cores + rounding), 1, omp_get_max_threads());
}

}  // namespace detail

/// How many cores' worth of time this process's control groups grant, as set by a container, Slurm
/// or systemd; without a limit, the largest `double`. Not collective; throws nothing of its own.
inline double cpu_quota() { return detail::cgroup_cores(); }

}  // namespace sparloom
