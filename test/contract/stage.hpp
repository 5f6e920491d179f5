#pragma once

// What the tests of the contract work with.

#include <string>
#include <utility>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/runtime/policies.hpp>

#include "amg/systems.hpp"
#include "contract/trial.hpp"
#include "support/scratch.hpp"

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

/// Collective over the team of `a`. Solves for a known x, and returns the iterations.
inline int check_solve(const whole_matrix<double>& whole, const sl::basic_matrix<double>& a,
                       const sl::amg<double>& m, int seed = 0,
                       const sl::solve_options& options = {}) {
  const reals b = whole.times(noise(whole.rows, seed));
  reals x = a.make_vector();
  const sl::solve_result result = sl::cg(a, part_for(a, b), x, m, options);
  REQUIRE(to_string(result.status) == "converged");
  REQUIRE(relative_distance(whole.times(joined(a.team(), x)), b) < 1.01e-8);
  return result.iterations;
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
