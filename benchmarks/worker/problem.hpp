#pragma once

#include <span>
#include <string>
#include <vector>

namespace bench {

/// The indices from `first` up to `first + count`, out of `total`.
struct share {
  int first = 0;
  int count = 0;
  int total = 0;

  [[nodiscard]] bool has(int i) const { return i >= first && i < first + count; }
};

/// What every library starts from: this rank's rows as CSR arrays with global columns. The indices
/// have 32 bits, as the peers need.
struct problem {
  share rows;
  share cols;  ///< this rank's entries of x
  std::vector<int> offsets;
  std::vector<int> columns;
  std::vector<double> values;
  std::vector<double> coordinates;  ///< three for each node of an elasticity problem
  double nnz = 0;                   ///< on all ranks

  [[nodiscard]] int block_size() const { return coordinates.empty() ? 1 : 3; }
};

/// Collective. A gallery name, a Matrix Market file, or `exchange:W`: a permutation whose product
/// makes every rank send W words, all different, to every other.
problem load(const std::string& name);

/// How often a process should repeat a setup. On a small matrix, the first one mostly measures the
/// loading of code.
inline int passes_for(const problem& a) { return a.nnz < 1e6 ? 3 : 1; }

/// These entries of a fixed vector that is uniform between -1 and 1.
std::vector<double> random_vector(const share& part);

/// Collective. The whole vector of which each rank has a `part`.
std::vector<double> gathered(std::span<const double> part);

/// The plain CSR loop that checks every answer: this rank's rows of A times the whole of x.
void plain_product(const problem& a, std::span<const double> x, std::span<double> y);

/// Collective. ‖y − exact‖ / ‖exact‖.
double relative_error(std::span<const double> y, std::span<const double> exact);

/// Collective. ‖b − A x‖ / ‖b‖, by the plain loop.
double true_residual(const problem& a, std::span<const double> b, std::span<const double> x);

}  // namespace bench
