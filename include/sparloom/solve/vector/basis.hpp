#pragma once

#include <span>
#include <vector>

#include <sparloom/solve/vector/batched_sums.hpp>

namespace sparloom::detail {

/// Classical Gram–Schmidt for one vector: h = Vᴴ w and w −= V h, each one pass over V. A
/// coefficient is two doubles in a row, its real and imaginary parts, so that all go into one
/// reduction.
template <Scalar T>
struct basis_view {
  std::span<const buffer<T>> vectors;
  batched_sums& sums;

  [[nodiscard]] std::size_t parts() const { return 2 * vectors.size(); }

  /// Local. This rank's share of ⟨v, w⟩ for each vector v.
  void overlaps(const T* w, std::span<double> coefficients) const {
    sums.in_pieces(coefficients.first(parts()), [&](entry_index from, entry_index to, double* out) {
      for (const buffer<T>& v : vectors) {
        out[0] += vectorised_sum(from, to, real_terms(v.data(), w));
        if constexpr (is_complex<T>)
          out[1] += vectorised_sum(from, to, imaginary_terms(v.data(), w));
        out += 2;
      }
    });
  }

  /// Local. w −= Σ coefficient · v. Returns this rank's share of the new ‖w‖².
  double subtract(std::span<const double> coefficients, T* w) const {
    double square = 0;
    sums.in_pieces({&square, 1}, [&](entry_index from, entry_index to, double* out) {
      for (std::size_t k = 0; k < vectors.size(); ++k) {
        const T c = from_parts<T>(coefficients[2 * k], coefficients[2 * k + 1]);
        const T* const v = vectors[k].data();
        vectorised_for(from, to, [=](entry_index i) { w[i] -= times(c, v[i]); });
      }
      *out += vectorised_sum(from, to, real_terms<T>(w, w));
    });
    return square;
  }
};

}  // namespace sparloom::detail
