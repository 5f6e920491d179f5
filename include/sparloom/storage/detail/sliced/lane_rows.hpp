#pragma once

// Sliced ELLPACK for rows that are already sorted by length. A slice whose columns lie
// close together has them as 16-bit offsets, which in float saves a quarter of the memory traffic.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/storage/detail/sliced/terms.hpp>

namespace sparloom::detail {

/// x + base. GCC would otherwise add the base to each offset.
template <class E>
[[gnu::always_inline]] inline E* shifted(E* x, local_index base) {
  x += base;
  asm("" : "+r"(x));
  return x;
}

template <std::floating_point F>
class lane_rows {
 public:
  /// One entry of each of a slice's rows. A gap is a zero in a column that another row has.
  template <class Index>
  struct [[gnu::may_alias]] entry {
    std::array<F, lane_count> value;
    std::array<Index, lane_count> offset;  ///< from the slice's base

    [[nodiscard, gnu::always_inline]] lanes<F> values() const { return lanes<F>::at(value.data()); }

    template <class E>
    [[nodiscard, gnu::always_inline]] lanes<E> of(const E* from_base) const {
      return lanes<E>::gathered(from_base, offset.data());
    }
  };

  /// Pages that stay unwritten take no memory.
  void reserve(std::size_t slices, std::size_t entries) {
    slices_.reserve(slices + 1);
    stream_.reserve(entries * wide_units);
  }

  /// After the last `append`.
  void trim() { release_spare_capacity(stream_); }

  [[nodiscard]] std::size_t most_entries() const { return stream_.size() / narrow_units; }

  [[nodiscard, gnu::always_inline]] local_index width(local_index slice) const {
    const local_index units = slices_[slice + 1].start - slices_[slice].start;
    return slices_[slice].base == wide ? units / wide_units : units / narrow_units;
  }

  [[nodiscard, gnu::always_inline]] bool is_empty(local_index slice) const {
    return slices_[slice + 1].start == slices_[slice].start;
  }

  /// Adds a slice.
  [[gnu::always_inline]] void append(std::span<const term_lanes<F>> terms) {
    if (terms.empty()) return slices_.push_back({slices_.back().start});
    integers least = integers::all(INT32_MAX);
    integers most{};
    for (const auto& [column, value] : terms) {
      const integers given = column & integers::all(INT32_MAX);
      least.v = given.v < least.v ? given.v : least.v;
      most.v = column.v > most.v ? column.v : most.v;
    }
    const local_index last = largest_of(most);
    const local_index first = std::min(last, -largest_of(-least));
    const bool is_narrow = last - first <= UINT16_MAX;
    slices_.back().base = is_narrow ? first : wide;
    is_narrow ? write<std::uint16_t>(terms, first, first) : write<local_index>(terms, first, 0);
  }

  /// Calls `f(entry, base)` along the slice, and asks for the entries that lie `Ahead` bytes on. If
  /// that is negative it goes backwards, so that slices in falling order are one stream too.
  template <int Ahead = 2048, class Visit>
  [[gnu::always_inline]] void for_entries(local_index slice, const Visit& f) const {
    const local_index base = slices_[slice].base;
    if (base == wide) return for_entries_of<local_index, Ahead>(slice, 0, f);
    for_entries_of<std::uint16_t, Ahead>(slice, base, f);
  }

  /// The slice times x.
  template <int Ahead = 2048>
  [[nodiscard, gnu::always_inline]] lanes<F> times(local_index slice, const F* x) const {
    lanes<F> sum{};
    for_entries<Ahead>(
        slice, [&](const auto& e, local_index base)
                   __attribute__((always_inline)) { sum += e.values() * e.of(shifted(x, base)); });
    return sum;
  }

  /// y += the transposed slice times r.
  [[gnu::always_inline]] void add_transposed(local_index slice, const lanes<F>& r, F* y) const {
    for_entries(
        slice, [&](const auto& e, local_index base) __attribute__((always_inline)) {
          const lanes<F> terms = e.values() * r;
          F* const to = shifted(y, base);
          const F* const same = shifted(to, 0);  // or else GCC forms each address first
#pragma GCC unroll 8
          for (int lane = 0; lane < lane_count; ++lane)
            to[e.offset[lane]] = same[e.offset[lane]] + terms[lane];
        });
  }

 private:
  using unit = std::array<std::byte, 16>;
  static constexpr int narrow_units = sizeof(entry<std::uint16_t>) / sizeof(unit);
  static constexpr int wide_units = sizeof(entry<local_index>) / sizeof(unit);
  static constexpr local_index wide = -1;

  struct header {
    std::uint32_t start = 0;  // in the stream
    local_index base = 0;     // or `wide`
  };

  template <class Index, int Ahead, class Visit>
  [[gnu::always_inline]] void for_entries_of(local_index slice, local_index base,
                                             const Visit& f) const {
    const auto* first =
        reinterpret_cast<const entry<Index>*>(stream_.data() + slices_[slice].start);
    const auto* end =
        reinterpret_cast<const entry<Index>*>(stream_.data() + slices_[slice + 1].start);
    while (first < end) {
      const entry<Index>& next = Ahead < 0 ? *--end : *first++;
      prefetch_ahead(&next, Ahead);
      f(next, base);
    }
  }

  template <class Index>
  [[gnu::always_inline]] void write(std::span<const term_lanes<F>> terms, local_index gap,
                                    local_index base) {
    const std::size_t start = stream_.size();
    const auto end =
        narrow<std::uint32_t>(start + terms.size() * (sizeof(entry<Index>) / sizeof(unit)),
                              "a thread's share of a level, in 16 bytes,");
    stream_.resize(end);
    slices_.push_back({end});
    auto* out = reinterpret_cast<entry<Index>*>(stream_.data() + start);
    for (const auto& [column, value] : terms) {
      const integers offset = select(column, integers::all(gap), column) - integers::all(base);
      value.store(out->value.data());
      lanes<Index>{__builtin_convertvector(offset.v, typename lanes<Index>::vector)}.store(
          out++->offset.data());
    }
  }

  buffer<header> slices_{header{}};
  buffer<unit> stream_;
};

}  // namespace sparloom::detail
