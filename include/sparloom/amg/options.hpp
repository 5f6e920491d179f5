#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sparloom/comm/traffic.hpp>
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

  /// Called as each level is formed, with its number and its rows.
  std::function<void(int level, global_index rows)> progress{};
};

struct amg_level {
  global_index rows;
  entry_index nnz;
  int active_ranks;  ///< that own rows
  sparloom::traffic traffic;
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
  bool direct_coarse_solve = true;  ///< or else the last level is only smoothed
};

}  // namespace sparloom
