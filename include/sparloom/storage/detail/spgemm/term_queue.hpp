#pragma once

// Adding up short rows of an irregular matrix is bound by mispredicted branches: one where each row
// ends, and one for each column that is new. A queue has neither. It copies the rows in strides of
// a fixed length, each over the excess of the last, and then adds all their terms in one loop.

#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/detail/distinct.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/storage/csr.hpp>
#include <sparloom/storage/detail/spgemm/sparse_accumulator.hpp>

namespace sparloom::detail {

/// Whether the row lengths are periodic, judged from a sample. The branch predictor learns those,
/// and a queue then only costs time.
inline bool has_periodic_row_lengths(std::span<const entry_index> offsets) {
  constexpr entry_index window = 12;
  const entry_index starts = std::ssize(offsets) - window;
  std::vector<std::uint64_t> digests;
  for (entry_index first = 0; first < starts; first += 1 + starts / 1024) {
    std::uint64_t digest = 0;
    for (entry_index i = first; i < first + window; ++i)
      digest = hash(digest + offsets[i + 1] - offsets[i]);
    digests.push_back(digest);
  }
  const std::size_t sampled = digests.size();
  keep_distinct(digests);
  return 2 * digests.size() <= sampled;
}

/// A first-in, first-out buffer of terms in front of a borrowed sparse accumulator.
template <std::floating_point T, int Stride>
class term_queue {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing would cost more than a row
  explicit term_queue(sparse_accumulator<T>& sum) : sum_(sum) {}

  /// `factor` times row `i` of `b`, which has so many `entries`.
  [[gnu::always_inline]] void add(csr_pointers<T> b, entry_index entries, local_index i, T factor) {
    entry_index from = b.offsets[i];
    const entry_index end = b.offsets[i + 1];
    if (end + Stride > entries || size_ + (end - from) + Stride > capacity) {
      flush();
      return b.for_row(i, [&](local_index j, T value) { sum_.add(j, factor * value); });
    }
    entry_index to = std::exchange(size_, size_ + (end - from));
    do {
      std::memcpy(&columns_[to], b.columns + from, Stride * sizeof(local_index));
#pragma GCC unroll 8
      for (int k = 0; k < Stride; k += pack::lanes) {
        typename pack::vector some;
        load(some, b.values + from + k);
        store(&terms_[to + k], some * factor);
      }
      to += Stride;
    } while ((from += Stride) < end);
  }

  [[gnu::always_inline]] void flush() {
    for (entry_index k = 0; k < size_; ++k) sum_.add_without_branch(columns_[k], terms_[k]);
    size_ = 0;
  }

 private:
  using pack = simd<T, 16>;
  static constexpr entry_index capacity = 1024;

  sparse_accumulator<T>& sum_;
  entry_index size_ = 0;
  std::array<local_index, capacity> columns_;
  std::array<T, capacity> terms_;
};

}  // namespace sparloom::detail
