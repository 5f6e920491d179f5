#pragma once

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include <sparloom/solve/detail/vector/batched_sums.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

/// The sum of terms that only read, in 16 chains that do not wait for each other.
template <class Term>
double chained_sum(entry_index i, entry_index end, const Term term) {
  std::array<double, 16> chains{};
  for (; end - i >= 16; i += 16) {
#pragma GCC unroll 16
    for (int k = 0; k < 16; ++k) chains[k] += term(i + k);
  }
  double all = std::accumulate(chains.begin(), chains.end(), 0.0);
  for (; i < end; ++i) all += term(i);
  return all;
}

/// Classical Gram–Schmidt for one vector: h = Vᴴ w and w −= V h, each one pass over V. A
/// coefficient is two doubles in a row, its real and imaginary parts, so that all go into one
/// reduction.
template <Scalar T>
struct basis_view {
  std::span<const buffer<T>> vectors;
  batched_sums& sums;
  instruction_set set = std::min(best_instruction_set(), instruction_set::avx2);

  [[nodiscard]] std::size_t parts() const { return 2 * vectors.size(); }

  /// Local. This rank's share of ⟨v, w⟩ for each vector v.
  void overlaps(const T* w, std::span<double> coefficients) const {
    sums.in_pieces(coefficients.first(parts()), [&](entry_index from, entry_index to, double* out) {
      run_vectorised<T>(set, [&](auto /*bytes*/) {
        for (const buffer<T>& v : vectors) {
          out[0] += chained_sum(from, to, real_terms(v.data(), w));
          if constexpr (is_complex<T>)
            out[1] += chained_sum(from, to, imaginary_terms(v.data(), w));
          out += 2;
        }
      });
    });
  }

  /// Local. w −= Σ coefficient · v. Returns this rank's share of the new ‖w‖².
  double subtract(std::span<const double> coefficients, T* w) const {
    double square = 0;
    sums.in_pieces({&square, 1}, [&](entry_index from, entry_index to, double* out) {
      run_vectorised<T>(set, [&](auto /*bytes*/) {
        for (std::size_t first = 0; first < vectors.size(); first += 4) {
          std::array<T, 4> c{};
          std::array<const T*, 4> v{};
          for (std::size_t n = 0, k = first; n < 4; ++n, ++k) {
            v[n] = vectors[k < vectors.size() ? k : first].data();
            if (k < vectors.size())
              c[n] = from_parts<T>(coefficients[2 * k], coefficients[2 * k + 1]);
          }
          vectorised_for(from, to, [=](entry_index i) {
            w[i] -= times(c[0], v[0][i]) + times(c[1], v[1][i]) + times(c[2], v[2][i]) +
                    times(c[3], v[3][i]);
          });
        }
        *out += chained_sum(from, to, real_terms<T>(w, w));
      });
    });
    return square;
  }
};

}  // namespace sparloom::detail
