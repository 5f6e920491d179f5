#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sparloom/comm/traffic.hpp>
#include <sparloom/core/option_table.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {

enum class amg_family { automatic, aggregation, classical };
enum class amg_splitting { hmis, pmis };
enum class amg_smoother {
  automatic,
  chebyshev,
  jacobi,
  l1_jacobi,
  gauss_seidel,  ///< forward on the way down, backward on the way up
  symmetric_gauss_seidel
};
enum class amg_precision { automatic, single, full };
enum class amg_sparsify { none, non_galerkin, sparse, hybrid };

/// What is left automatic or empty is chosen from the matrix. All but the vectors and the progress
/// callback must be the same on every rank.
struct amg_options {
  amg_family family = amg_family::automatic;
  /// An entry is strong from this fraction of the largest in its row.
  std::optional<double> strength{};

  amg_splitting splitting = amg_splitting::pmis;  ///< classical only, like the next two
  int aggressive_levels = 0;
  int truncation = 4;  ///< the most entries in a row of the interpolation; 0 keeps all

  amg_smoother smoother = amg_smoother::automatic;
  std::optional<int> sweeps{};  ///< or Chebyshev's degree

  /// The unknowns of a node, which are numbered consecutively.
  std::optional<int> block_size{};
  /// This rank's rows of vectors that A nearly annihilates.
  dense_rows<double> near_nullspace{};
  /// Two or three coordinates for each node, for the rigid-body modes of elasticity. The ranks give
  /// consecutive runs of nodes, of any lengths.
  dense_rows<double> coordinates{};

  std::optional<int> coarsest_rows{};  ///< a level this small is solved directly
  int max_levels = 25;
  /// `single` runs the cycle in float; `automatic` does where that is harmless.
  amg_precision precision = amg_precision::automatic;

  /// Drops small entries of the coarse matrices, so that a cycle sends fewer messages.
  amg_sparsify sparsify = amg_sparsify::none;
  /// An entry is small below this fraction of the largest off the diagonal of its row. The first
  /// is for level 1, and the last also for all further levels. By default they are 0.01 and 0.1.
  std::vector<double> drop_tolerances{};

  /// Times each level and counts its messages, for `amg::profile`.
  bool profile = false;

  /// Called on every rank as each level is formed, with its number and its rows. For the levels
  /// on fewer ranks, the calls come when all are formed.
  std::function<void(int level, global_index rows)> progress{};

  /// Whether small levels move onto fewer ranks.
  bool agglomerate = true;

  /// For unknowns in any order: each row's component, from 0, and its node, which is a row of
  /// `coordinates`. Without nodes, they are inferred from the components.
  std::vector<int> components{};
  std::vector<global_index> nodes{};

  /// Whether AMG may set up on the matrix with its rows and columns rescaled or renumbered.
  bool rescale = true;

  static void list(auto& self, auto& table) {
    table.choice("family", self.family, {"automatic", "aggregation", "classical"},
                 "how coarse levels are formed");
    table.number("strength", self.strength, {0, 1, true},
                 "an entry is strong from this fraction of the largest in its row");
    table.choice("splitting", self.splitting, {"hmis", "pmis"},
                 "how classical AMG picks coarse points");
    table.number("aggressive_levels", self.aggressive_levels, {0},
                 "the levels that classical AMG coarsens aggressively");
    table.number("truncation", self.truncation, {0},
                 "the most entries in a row of classical interpolation; 0 keeps all");
    table.choice(
        "smoother", self.smoother,
        {"automatic", "chebyshev", "jacobi", "l1_jacobi", "gauss_seidel", "symmetric_gauss_seidel"},
        "the smoother of every level");
    table.number("sweeps", self.sweeps, {1, 1000}, "the smoother's sweeps, or Chebyshev's degree");
    table.number("block_size", self.block_size, {1},
                 "the unknowns of a node, numbered consecutively");
    table.number("coarsest_rows", self.coarsest_rows, {1, 4096},
                 "a level this small is solved directly");
    table.number("max_levels", self.max_levels, {1}, "the most levels to form");
    table.choice("precision", self.precision, {"automatic", "single", "full"},
                 "whether the cycle runs in float");
    table.choice("sparsify", self.sparsify, {"none", "non_galerkin", "sparse", "hybrid"},
                 "how small entries of the coarse matrices are dropped");
    table.number("drop_tolerances", self.drop_tolerances, {0},
                 "what is small beside a row's largest, from level 1 on; the last repeats");
    table.flag("agglomerate", self.agglomerate, "whether small levels move onto fewer ranks");
    table.flag("rescale", self.rescale, "whether AMG may rescale and renumber for its setup");
  }
};

/// When `adaptive_solve` holds that convergence suffers. The same on every rank.
struct adaptive_options {
  /// The residual must shrink by at least this factor in an iteration, on average over `window`.
  double slowest_rate = 0.5;
  int window = 3;

  static void list(auto& self, auto& table) {
    table.number("slowest_rate", self.slowest_rate, {0, 1},
                 "an adaptive solve restores entries if an iteration leaves more of the residual");
    table.number("window", self.window, {1}, "the iterations over which it takes the mean");
  }
};

struct amg_level {
  global_index rows;
  entry_index nnz;
  int active_ranks;           ///< that own rows
  sparloom::traffic traffic;  ///< of one product with its matrix
  double drop_tolerance = 0;
};

/// What a hierarchy is like, and what was chosen for it. It is the same on every rank.
struct amg_report {
  std::vector<amg_level> levels;
  double operator_complexity = 1;  ///< the entries of all levels over those of the first
  std::string coarsening;          ///< with its parameters, for a person
  std::string smoother;
  int block_size = 1;
  int modes = 1;  ///< near-nullspace vectors
  bool single_precision = false;
  bool direct_coarse_solve = true;   ///< or else the last level is only smoothed
  std::vector<std::string> notes{};  ///< what was rescaled, replaced or found amiss, for a person
};

/// What a level has cost. Messages and bytes are summed over the ranks, and leave out the
/// collective operations. Each time is that of the rank where it is longest.
struct amg_cost {
  std::int64_t intranode_messages = 0;
  std::int64_t intranode_bytes = 0;
  std::int64_t internode_messages = 0;
  std::int64_t internode_bytes = 0;
  std::int64_t collectives = 0;
  double computation_seconds = 0;
  double communication_seconds = 0;  ///< waiting included
};

/// The cost of each level so far. The work between two levels counts for the finer one, and a
/// setup's closing reductions for the last. It is the same on every rank.
struct amg_profile {
  std::int64_t cycles = 0;
  std::vector<amg_cost> setup{};  ///< with any `update` and `restore`
  std::vector<amg_cost> solve{};  ///< of all the cycles
};

}  // namespace sparloom
