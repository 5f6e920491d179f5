#pragma once

// What the choice of a method rests on, and the work that each part of a solve is expected to take.
// Work is counted in products with A, and never timed. `./run bench hard` checks the choices.

#include <algorithm>
#include <limits>

#include <sparloom/solve/krylov.hpp>

namespace sparloom::detail {

inline constexpr double infinite_work = std::numeric_limits<double>::max();

/// The answers of a matrix's analysis. The same on every rank.
struct matrix_profile {
  double rows = 0;
  double nnz = 0;
  double radius = 1;       ///< of the graph, in edges, estimated for a nonsymmetric matrix
  double schur_terms = 0;  ///< of B Bᵀ in a saddle point
  double cores = 1;        ///< of all ranks
  double asymmetry = 0;    ///< ‖A − Aᴴ‖ / ‖A‖, scaled
  double wave = 0;         ///< as `matrix_analysis::wave`
  bool hermitian = false;
  bool convective = false;  ///< the asymmetry is over 2%
  bool triangular = false;
  bool zero_diagonal = false;  ///< in some row that has other entries
  bool weak_diagonal = false;  ///< that, or Σⱼ|aᵢⱼ| > 50 |aᵢᵢ| in 2% of the rows
  bool mixed_signs = false;    ///< on the diagonal
  bool saddle_point = false;   ///< the rows of a zero or opposite diagonal look like constraints
  bool symmetrisable = false;  ///< by a row scaling, it seems
  bool expander = false;       ///< a random graph, whose condition number stays small
  bool curl_like = false;      ///< nonzero row sums, and off-diagonals of either sign alike
  bool complex = false;
  bool noisy = false;          ///< a Laplacian whose asymmetry has no direction, as of particles
  bool penalties = false;      ///< a few links of a structure are far stiffer than the rest
  bool has_fields = false;     ///< the caller gives several
  bool unlike_fields = false;  ///< too unlike in number to be the components of nodes
  int block_size = 1;

  /// Whether AMG can hope for a spectrum on one side of 0 and near the real axis.
  [[nodiscard]] bool nearly_definite() const {
    if (zero_diagonal || (saddle_point && hermitian)) return false;
    return hermitian ? !mixed_signs
                     : symmetrisable || ((!convective || noisy) && !mixed_signs && !weak_diagonal);
  }

  /// The products that take as long as so many `entries` of one, at about a nanosecond each.
  [[nodiscard]] double products(double entries) const {
    return entries / std::max(nnz + rows, 1.0);
  }
};

/// Ordering and symbolic factorisation take as long as so many entries, on one rank.
inline double ordering_entries(const matrix_profile& a) { return 50 * a.nnz + 1000 * a.rows; }

/// Whether ordering it takes at most some 3 ms, and factoring hardly more.
inline bool is_small(const matrix_profile& a) { return ordering_entries(a) <= 3e6 && !a.expander; }

/// A multiply-add of threshold ILU takes as long as this many entries.
inline constexpr double elimination_entries = 4;

/// Threshold ILU that keeps `fill` times A's entries, and its solve. Beside a direct solver it is
/// left with the matrices that fill heavily, where its work grows with the length of the rows.
inline double threshold_ilu_work(const matrix_profile& a, double fill, bool fills_heavily) {
  return 250 * fill * (fills_heavily ? std::max(a.nnz / std::max(a.rows, 1.0) / 20, 1.0) : 1);
}

/// One iteration of `method`, whose preconditioner takes as long as so many `entries`.
inline double iteration_work(const matrix_profile& a, krylov_method method, int restart,
                             double entries) {
  constexpr double latency = 5000;
  const double once = a.nnz + entries + 6 * a.rows + latency;
  if (method == krylov_method::bicgstab) return a.products(2 * once);
  return a.products(method == krylov_method::gmres ? once + 0.5 * std::min(restart, 60) * a.rows
                                                   : once);
}

}  // namespace sparloom::detail
