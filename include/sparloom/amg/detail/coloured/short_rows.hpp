#pragma once

// P with at most three entries a row, in 16 bytes. A fourth would save about 4% of the iterations.

#include <array>
#include <cstdint>

#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/storage/detail/sliced/terms.hpp>

namespace sparloom::detail {

/// Weights are multiples of a `step`, so that their sum is exact. A gap has the column −1.
struct alignas(16) short_row {
  static constexpr int length = 3;
  static constexpr int whole = 128;  ///< steps
  static constexpr float step = 1.0F / whole;

  std::array<local_index, length> column;
  std::uint32_t bytes;  ///< the steps of each weight, and then those that their sum lacks of 1

  [[nodiscard]] std::uint32_t steps(int k) const { return bytes >> (8 * k) & 255U; }
  [[nodiscard]] float weight(int k) const { return step * static_cast<float>(steps(k)); }
  [[nodiscard]] float shortfall() const { return weight(length); }
};

struct short_prolongator {
  index_map cols;
  buffer<short_row> rows;  ///< by position, with those of the ghosts
};

/// The four words of eight rows: either each word across the rows, or rows k and k + 4 in vector k.
using short_row_lanes = std::array<integers::vector, 4>;

/// From one of those forms to the other.
[[gnu::always_inline]] inline void transpose(short_row_lanes& m) {
  const auto low01 = __builtin_shufflevector(m[0], m[1], 0, 8, 1, 9, 4, 12, 5, 13);
  const auto high01 = __builtin_shufflevector(m[0], m[1], 2, 10, 3, 11, 6, 14, 7, 15);
  const auto low23 = __builtin_shufflevector(m[2], m[3], 0, 8, 1, 9, 4, 12, 5, 13);
  const auto high23 = __builtin_shufflevector(m[2], m[3], 2, 10, 3, 11, 6, 14, 7, 15);
  m[0] = __builtin_shufflevector(low01, low23, 0, 1, 8, 9, 4, 5, 12, 13);
  m[1] = __builtin_shufflevector(low01, low23, 2, 3, 10, 11, 6, 7, 14, 15);
  m[2] = __builtin_shufflevector(high01, high23, 0, 1, 8, 9, 4, 5, 12, 13);
  m[3] = __builtin_shufflevector(high01, high23, 2, 3, 10, 11, 6, 7, 14, 15);
}

/// Writes eight rows, given their `words`.
[[gnu::always_inline]] inline void store_rows(short_row_lanes& words, short_row* out) {
  using half = lanes<local_index, 4>;
  transpose(words);
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    half{__builtin_shufflevector(words[k], words[k], 0, 1, 2, 3)}.store(out + k);
    half{__builtin_shufflevector(words[k], words[k], 4, 5, 6, 7)}.store(out + k + 4);
  }
}

/// In each lane, `factor` times the row of `p` at that lane's `position`. It adds `factor` times
/// that row's shortfall to the `shortfall`.
template <std::floating_point F, class Index>
[[gnu::always_inline]] inline std::array<term_lanes<F>, short_row::length> scaled_rows(
    const short_row* p, const Index* position, const lanes<F>& factor, lanes<F>& shortfall) {
  using half = lanes<local_index, 4>;
  short_row_lanes words;
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    words[k] = __builtin_shufflevector(half::at(p + position[k]).v, half::at(p + position[k + 4]).v,
                                       0, 1, 2, 3, 4, 5, 6, 7);
  }
  transpose(words);
  const lanes<F> per_step = factor * short_row::step;
  const auto scaled = [&](int k) __attribute__((always_inline)) {
    return per_step * as_reals<F>({words[3] >> (8 * k) & 255});
  };
  shortfall += scaled(short_row::length);
  const integers absent = factor.equals(lanes<F>{});
  std::array<term_lanes<F>, short_row::length> terms;
#pragma GCC unroll 4
  for (int k = 0; k < short_row::length; ++k) terms[k] = {integers{words[k]} | absent, scaled(k)};
  return terms;
}

}  // namespace sparloom::detail
