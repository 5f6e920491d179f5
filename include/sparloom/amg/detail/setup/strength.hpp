#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include <sparloom/amg/detail/level.hpp>

namespace sparloom::detail {

/// Which entries are strong connections: those of the sign opposite to the diagonal that reach a
/// fraction of the largest such entry in their row. It borrows the matrix.
///
/// A row whose diagonal dwarfs the rest has none, since smoothing alone resolves it.
template <Scalar T>
class strength {
 public:
  using real = real_t<T>;

  /// Collective. `a` is row-distributed, and `halo` brings its ghosts.
  strength(const any_team& team, const local_matrix<T>& a, const route& halo,
           const diagonal_and_l1_norms<T>& norms, double threshold)
      : strength(team, a, halo, norms, threshold, [&a](local_index i, real sign) {
          real largest = 0;
          a.entries.for_row(i, [&](local_index, T value) {
            largest = std::max(largest, sign * std::real(value));
          });
          return largest;
        }) {}

  /// Collective. `largest_in(i, sign)` is the greatest of 0 and sign · aᵢⱼ.
  template <class LargestIn>
  strength(const any_team& team, const local_matrix<T>& a, const route& halo,
           const diagonal_and_l1_norms<T>& norms, double threshold, const LargestIn& largest_in)
      : a_(a.entries), threshold_(static_cast<real>(threshold)), scale_(a.cols.size()) {
    if (is_nan(threshold) || threshold < 0 || threshold >= 1) {
      fail("the strength threshold is ", threshold, ", not from 0 up to 1");
    }
    // Stencils have entries exactly at the usual thresholds, where rounding must not decide.
    threshold_ = std::max(real{0.9999F} * threshold_, std::numeric_limits<real>::epsilon());
    constexpr real dwarfed = 1.1F;
    parallel_for(a.rows.owned(), team.threads(), [&](local_index i) {
      const real sign = std::real(norms.diagonal[i]) < 0 ? 1 : -1;
      const real largest = largest_in(i, sign);
      const real diagonal = std::abs(norms.diagonal[i]);
      const bool coupled = largest > 0 && diagonal > 0 && norms.l1_norm[i] > dwarfed * diagonal;
      scale_[i] = coupled ? sign / largest : 0;
    });
    fetch_ghosts<real>(team, halo, scale_);
  }

  /// Whether row or ghost `i` has any strong connection.
  [[nodiscard]] bool coupled(local_index i) const { return scale_[i] != 0; }

  /// An entry of row `i` as a fraction of the row's strongest. The diagonal's is negative.
  [[nodiscard]] real weight(local_index i, T value) const { return scale_[i] * std::real(value); }

  [[nodiscard]] bool strong(local_index i, T value) const { return weight(i, value) >= threshold_; }

  /// `strong` for row `i`, as a function that a loop can keep in registers.
  [[nodiscard]] auto test_for(local_index i) const {
    return [scale = scale_[i], threshold = threshold_](T value) {
      return scale * std::real(value) >= threshold;
    };
  }

  /// The same for whether an entry in column j would be strong in row j too.
  [[nodiscard]] auto mutual_test_for(local_index i) const {
    return
        [own = scale_[i], scale = scale_.data(), threshold = threshold_](local_index j, T value) {
          return std::min(own * std::real(value), scale[j] * std::real(value)) >= threshold;
        };
  }

  /// Calls `f(j, value)` for each strong entry of row `i`.
  template <class F>
  void for_strong(local_index i, const F& f) const {
    a_.for_row(i, [&, is_strong = test_for(i)](local_index j, T value) {
      if (is_strong(value)) f(j, value);
    });
  }

 private:
  const local_csr<T>& a_;
  real threshold_;
  buffer<real> scale_;  // of rows, then of ghosts
};

}  // namespace sparloom::detail
