#pragma once

// What the scenes of the contract work with.

#include <cmath>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/io/gallery.hpp>
#include <sparloom/runtime/policies.hpp>

#include "contract/trial.hpp"
#include "support/scratch.hpp"
#include "support/whole_matrix.hpp"

namespace test {

namespace sl = sparloom;
using reals = std::vector<double>;
using any_matrix = sl::runtime_matrix<double>;
using scenes = std::vector<std::pair<std::string, scene>>;

inline any_matrix::policies composition(const char* partitioner, const char* transport) {
  return {.partitioner = sl::any_partitioner(partitioner),
          .transport = sl::any_transport(transport)};
}

/// It depends on the order of the values, and does not allocate.
template <class V>
double checksum(const std::vector<V>& values) {
  double sum = 0;
  for (const V value : values) sum = sum / 2 + static_cast<double>(value);
  return sum;
}

inline double checksum(const sl::csr_rows<double>& a) {
  return checksum(a.offsets) + checksum(a.columns) + checksum(a.values);
}

/// A small Poisson problem of which every rank has a share, on two ranks to a node.
struct stage {
  static constexpr global_index n = 64;

  /// This rank's rows of a dense matrix.
  [[nodiscard]] reals numbers(int width = 1) const {
    return part_of(small_numbers<double>(n * width, 1), owners, team.rank(), width);
  }

  /// The rows, with the offer to spoil them in each way.
  [[nodiscard]] sl::csr_rows<double> offered_rows(trial& t) const {
    sl::csr_rows<double> mine = rows;
    t.spoil(mine.columns.back(), n, "outside");
    t.spoil(mine.values.back(), not_a_number, "nan");
    t.shorten(mine.values, "offsets");
    t.differ(mine.cols, n + 1);
    return mine;
  }

  /// `owners`, with the offer to give other ones.
  [[nodiscard]] sl::ownership offered_owners(trial& t) const {
    sl::ownership mine = owners;
    t.differ(mine, ragged(n, team.size(), 0));
    return mine;
  }

  sl::mpi::team team = sl::mpi::team(world().communicator(), {1, world().rank() / 2});
  sl::ownership owners = sl::ownership::even(n, team.size());
  sl::csr_rows<double> rows = sl::gallery(team, "poisson5:8");
  any_matrix a{team, rows};
  any_matrix on_grid{team, rows, composition("bba", "tap")};
  scratch folder;
};

}  // namespace test
