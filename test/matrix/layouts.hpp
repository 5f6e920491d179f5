#pragma once

// The teams, grids and compositions that the suites of dense products share. All are collective.

#include <vector>

#include <sparloom/runtime/policies.hpp>

#include "support/products.hpp"

namespace test {

inline const sparloom::mpi::team& on_nodes_of_two() {
  static const sparloom::mpi::team team = on_node(world().rank() / 2);
  return team;
}

inline std::vector<sparloom::process_grid> all_grids() {
  std::vector<sparloom::process_grid> grids;
  for (int rows = 1; rows <= world().size(); ++rows) {
    if (world().size() % rows == 0) grids.push_back({rows, world().size() / rows});
  }
  return grids;
}

/// On ragged shares, some of them empty.
inline sparloom::runtime_matrix<double> composed(const whole_matrix<double>& whole,
                                                 const char* partitioner,
                                                 const char* transport = "p2p", int seed = 0) {
  const sparloom::mpi::team& team = on_nodes_of_two();
  auto rows = whole.share(ragged(whole.rows, team.size(), seed), team.rank());
  rows.owned_cols = ragged(whole.cols, team.size(), seed + 1).count(team.rank());
  return {team,
          rows,
          {.partitioner = sparloom::any_partitioner(partitioner),
           .transport = sparloom::any_transport(transport)}};
}

}  // namespace test
