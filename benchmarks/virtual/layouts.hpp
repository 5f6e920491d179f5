#pragma once

// A problem's rows, dealt to virtual ranks before they start.

#include <string>
#include <vector>

#include <sparloom/matrix/rows.hpp>

namespace bench {

struct rank_share {
  sparloom::csr_rows<double> rows;
  std::vector<double> coordinates;  ///< three for each node of an elasticity problem
};

/// Each rank's share of a gallery matrix or a file, renumbered so that the ranks' rows follow one
/// another. `coordinates` is a file, or empty. The `layout` is
///
///     strips     runs of rows, as they are numbered
///     boxes      squares of a 2D grid, or cubes of `elasticity`, with x running fastest
///     shuffled   the same boxes, dealt at random
///     copies     all of it on each rank, so that only the number of ranks varies
///     metis      METIS's parts of the graph of the nodes
std::vector<rank_share> shares_of(const std::string& problem, const std::string& coordinates,
                                  const std::string& layout, int ranks);

}  // namespace bench
