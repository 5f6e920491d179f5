#pragma once

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom::detail {

/// Collective. The most bytes that the ranks could hold together, going by their machines, their
/// containers and their limits on address space.
inline double team_memory(const any_team& team) {
  double node = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  if (double granted = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> granted) {
    node = std::min(node, granted);
  }
  const auto neighbours = std::ranges::count(team.nodes(), team.nodes()[team.rank()]);
  rlimit process{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &process);
  return sum_all(team, std::min(node / static_cast<double>(neighbours),
                                static_cast<double>(process.rlim_cur)));
}

}  // namespace sparloom::detail
