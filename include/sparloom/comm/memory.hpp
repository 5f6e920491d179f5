#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <string>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/cores.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom {
namespace detail {

/// The bytes of memory that this node has, or that this process's control groups grant.
inline double node_memory(const std::string& root = "") {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  for (const std::string& folder : cgroup_folders("memory", root)) {
    for (const char* limit : {"/memory.max", "/memory.limit_in_bytes"}) {
      if (double granted = 0; kernel_file(folder + limit) >> granted)
        bytes = std::min(bytes, granted);
    }
  }
  return bytes;
}

/// That of this machine, read once.
inline double machine_memory() {
  static const double bytes = node_memory();
  return bytes;
}

}  // namespace detail

/// The most bytes that the ranks could hold together, going by their machines, their control groups
/// and their limits on address space.
///
/// Collective. Throws `error` if memory runs out. Borrows nothing.
inline double team_memory(const any_team& team) {
  return detail::agree(team, [&] {
    const auto neighbours = std::ranges::count(team.nodes(), team.nodes()[team.rank()]);
    rlimit process{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &process);
    return detail::sum_all(team,
                           std::min(detail::machine_memory() / static_cast<double>(neighbours),
                                    static_cast<double>(process.rlim_cur)));
  });
}

}  // namespace sparloom
