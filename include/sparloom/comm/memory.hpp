#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/cores.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom::detail {

/// The bytes of memory that this node has, or that its container grants.
inline double node_memory() {
  double bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  for (const char* limit :
       {"/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"}) {
    if (double granted = 0; kernel_file(limit) >> granted) bytes = std::min(bytes, granted);
  }
  return bytes;
}

/// Collective. The most bytes that the ranks could hold together, going by their machines, their
/// containers and their limits on address space.
inline double team_memory(const any_team& team) {
  const auto neighbours = std::ranges::count(team.nodes(), team.nodes()[team.rank()]);
  rlimit process{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &process);
  return sum_all(team, std::min(node_memory() / static_cast<double>(neighbours),
                                static_cast<double>(process.rlim_cur)));
}

}  // namespace sparloom::detail
