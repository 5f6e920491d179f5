#pragma once

// What a sparse factorisation must do, and the hook in which the header of a distributed one
// installs it. `W` is double or std::complex<double>.

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/scalar.hpp>
#include <sparloom/core/team.hpp>

namespace sparloom {
namespace pc {

enum class fill_ordering;

}  // namespace pc

namespace detail {

/// Estimates for all ranks together; the same on each. Delayed pivots add to them.
struct direct_cost {
  double flops = 0;  ///< in the matrix's scalar, so a complex one counts once
  double factor_entries = 0;
  double bytes = 0;
  /// The time of factoring and of one solve, in entries of a sparse product on all the cores.
  double factor_work = 0;
  double solve_work = 0;
};

/// One rank's consecutive rows of a square matrix, as coordinates that count from 1.
template <Scalar W>
struct coordinate_rows {
  int size = 0;            ///< of the whole matrix
  bool symmetric = false;  ///< A = Aᵀ, and only the lower triangle is here
  std::vector<int> owned{};
  std::vector<int> rows{};
  std::vector<int> columns{};
  std::vector<W> values{};
  bool gathered = false;  ///< rank 0 has all the entries, so that it can match rows to columns
};

struct pivoting {
  double threshold;  ///< a pivot is at least this part of the largest entry in its column
  double null;       ///< as `pc::direct::null_pivot`
  double tolerable;  ///< the backward error above which that threshold was too low
};

/// Its functions are collective, and throw the same `error` on all ranks. Its destructor is local.
template <Scalar W>
class factorisation {
 public:
  explicit factorisation(coordinate_rows<W> rows) : a(std::move(rows)) {}
  factorisation(const factorisation&) = delete;
  factorisation& operator=(const factorisation&) = delete;
  virtual ~factorisation() = default;

  /// Replaces any earlier analysis. `ordering` is not `automatic`.
  virtual direct_cost analyse(pc::fill_ordering ordering) = 0;

  /// Factors within `bytes` over all ranks, or returns false. Each call replaces the one before.
  virtual bool factor(double bytes, pivoting pivots) = 0;

  /// Local. How many pivots `factor` has taken for zero, on all ranks.
  [[nodiscard]] virtual int null_pivots() const = 0;

  /// A⁻¹b or A⁻ᵀb. Only reads `b`, the owned entries. The result is borrowed until the next call.
  virtual std::span<const W> solve(std::span<W> b, bool transposed) = 0;

  /// The rows, from 1, whose entries `solve` has returned on this rank. Local. They depend only on
  /// the factors and on `transposed`.
  [[nodiscard]] virtual std::span<const int> solution_rows() const = 0;

  coordinate_rows<W> a;  ///< `factor` reads its values anew
};

template <Scalar W>
struct direct_library {
  bool (*serves)(const any_team&) = nullptr;  // local
  std::unique_ptr<factorisation<W>> (*open)(const any_team&, coordinate_rows<W>) = nullptr;
};

template <Scalar W>
inline constinit direct_library<W> installed_direct_library{};

}  // namespace detail
}  // namespace sparloom
