#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace sparloom::detail {

/// Doubles sort like their bits as integers, once those of negative ones are inverted.
inline std::int64_t ordered_bits(std::int64_t bits) {
  return bits < 0 ? bits ^ std::numeric_limits<std::int64_t>::max() : bits;
}

/// How a double goes into a payload's `least` or `greatest`, and how it comes back.
inline std::int64_t to_key(double value) {
  return ordered_bits(std::bit_cast<std::int64_t>(value));
}
inline double from_key(std::int64_t key) { return std::bit_cast<double>(ordered_bits(key)); }

/// What one all-reduce of a setup carries. It has one shape, so that a rank that has failed can
/// meet the others in their next reduction, whatever that is about.
struct reduction_payload {
  static constexpr std::int64_t nobody = std::numeric_limits<std::int64_t>::max();

  std::int64_t failed_rank = nobody;  ///< the lowest
  std::array<std::int64_t, 4> least{};
  std::array<std::int64_t, 4> greatest{};
  std::array<std::int64_t, 12> counts{};
  std::array<double, 8> sums{};

  void merge(const reduction_payload& other) {
    failed_rank = std::min(failed_rank, other.failed_rank);
    for (std::size_t k = 0; k < least.size(); ++k) {
      least[k] = std::min(least[k], other.least[k]);
      greatest[k] = std::max(greatest[k], other.greatest[k]);
    }
    for (std::size_t k = 0; k < counts.size(); ++k) {
      counts[k] =
          static_cast<std::int64_t>(static_cast<std::uint64_t>(counts[k]) + other.counts[k]);
    }
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += other.sums[k];
  }
};

}  // namespace sparloom::detail
