#pragma once

// Eight rows side by side, one to a vector lane, so that code for a slice reads like code for a
// row.

#include <cstdint>

#include <sparloom/core/index.hpp>
#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

inline constexpr int lane_count = 8;

/// A comparison gives −1 in the lanes where it holds, and 0 in the others. Everything is inlined,
/// since how a vector is passed depends on the instruction set.
template <class E, int Count = lane_count>
struct lanes {
  using vector [[gnu::vector_size(Count * sizeof(E))]] = E;
  using in_memory [[gnu::vector_size(Count * sizeof(E)), gnu::aligned(1), gnu::may_alias]] = E;
  using mask = lanes<local_index, Count>;
  vector v;

  /// By way of a half, or else GCC inserts the lanes one by one.
  [[gnu::always_inline]] static lanes all(E e) {
    if constexpr (Count == lane_count) {
      const typename lanes<E, 4>::vector half{e, e, e, e};
      return {__builtin_shufflevector(half, half, 0, 0, 0, 0, 0, 0, 0, 0)};
    } else {
      return {e - vector{}};
    }
  }

  /// Unlike `memcpy`, these two move the vector in one piece, which the next load can then take.
  [[gnu::always_inline]] static lanes at(const void* from) {
    return {*static_cast<const in_memory*>(from)};
  }
  [[gnu::always_inline]] void store(void* to) const { *static_cast<in_memory*>(to) = v; }

  /// Scalar loads beat the gather instructions.
  template <class Index>
  [[gnu::always_inline]] static lanes gathered(const E* x, const Index* j) {
    return {vector{x[j[0]], x[j[1]], x[j[2]], x[j[3]], x[j[4]], x[j[5]], x[j[6]], x[j[7]]}};
  }

  [[gnu::always_inline]] E operator[](int lane) const { return v[lane]; }
  [[gnu::always_inline]] lanes operator-() const { return {-v}; }
  [[gnu::always_inline]] lanes operator+(const lanes& b) const { return {v + b.v}; }
  [[gnu::always_inline]] lanes operator-(const lanes& b) const { return {v - b.v}; }
  [[gnu::always_inline]] lanes operator*(const lanes& b) const { return {v * b.v}; }
  [[gnu::always_inline]] lanes operator/(const lanes& b) const { return {v / b.v}; }
  [[gnu::always_inline]] lanes operator*(E b) const { return *this * all(b); }
  [[gnu::always_inline]] lanes operator&(const lanes& b) const { return {v & b.v}; }
  [[gnu::always_inline]] lanes operator|(const lanes& b) const { return {v | b.v}; }
  [[gnu::always_inline]] lanes operator~() const { return {~v}; }
  [[gnu::always_inline]] void operator+=(const lanes& b) { v += b.v; }
  [[gnu::always_inline]] mask operator>(const lanes& b) const { return {v > b.v}; }
  [[gnu::always_inline]] mask operator<(const lanes& b) const { return {v < b.v}; }
  [[gnu::always_inline]] mask equals(const lanes& b) const { return {v == b.v}; }
};

using floats = lanes<float>;
using integers = lanes<local_index>;

/// `a` where the `mask` is negative, and `b` elsewhere.
template <class E>
[[gnu::always_inline]] inline lanes<E> select(const integers& mask, const lanes<E>& a,
                                              const lanes<E>& b) {
  return {mask.v < 0 ? a.v : b.v};
}

/// `a` where a comparison holds, and 0 elsewhere.
[[gnu::always_inline]] inline floats where(const integers& holds, const floats& a) {
  return {(floats::vector)(holds.v & (integers::vector)a.v)};  // NOLINT: the same bits
}

[[gnu::always_inline]] inline floats abs(const floats& a) {
  return where(integers::all(INT32_MAX), a);
}

[[gnu::always_inline]] inline floats larger(const floats& a, const floats& b) {
  return {a.v > b.v ? a.v : b.v};
}

[[gnu::always_inline]] inline floats smaller(const floats& a, const floats& b) {
  return {a.v < b.v ? a.v : b.v};
}

[[gnu::always_inline]] inline bool any(const integers& holds) {
  using pairs [[gnu::vector_size(32)]] = std::uint64_t;
  const auto all = (pairs)holds.v;  // NOLINT: the same bits
  const auto half =
      __builtin_shufflevector(all, all, 0, 1) | __builtin_shufflevector(all, all, 2, 3);
  return (half[0] | half[1]) != 0;
}

[[gnu::always_inline]] inline float sum_of(const floats& a) {
  const auto half =
      __builtin_shufflevector(a.v, a.v, 0, 1, 2, 3) + __builtin_shufflevector(a.v, a.v, 4, 5, 6, 7);
  return (half[0] + half[2]) + (half[1] + half[3]);
}

[[gnu::always_inline]] inline local_index largest_of(const integers& a) {
  const auto greater = [](auto u, auto v) __attribute__((always_inline)) { return u > v ? u : v; };
  auto half = greater(__builtin_shufflevector(a.v, a.v, 0, 1, 2, 3),
                      __builtin_shufflevector(a.v, a.v, 4, 5, 6, 7));
  half = greater(half, __builtin_shufflevector(half, half, 2, 3, 0, 1));
  return greater(half, __builtin_shufflevector(half, half, 1, 0, 3, 2))[0];
}

[[gnu::always_inline]] inline integers lane_numbers() {
  return {integers::vector{0, 1, 2, 3, 4, 5, 6, 7}};
}

/// `factor` times x at the indices `j`.
template <std::floating_point E, class Index>
[[gnu::always_inline]] inline floats gathered_floats(const E* x, const Index* j, E factor) {
  if constexpr (std::is_same_v<E, float>) {
    return floats::gathered(x, j) * factor;
  } else {
    const auto half = [=](const Index* k) __attribute__((always_inline)) {
      const typename lanes<E, 4>::vector wide{x[k[0]], x[k[1]], x[k[2]], x[k[3]]};
      return __builtin_convertvector(wide * factor, lanes<float, 4>::vector);
    };
    return {__builtin_shufflevector(half(j), half(j + 4), 0, 1, 2, 3, 4, 5, 6, 7)};
  }
}

/// Lanes that have been stored in these `arrays` are then loaded, which takes half the instructions
/// of extracting them.
template <class... Arrays>
[[gnu::always_inline]] inline void keep_in_memory(Arrays&... arrays) {
  const auto keep = [](auto& array) __attribute__((always_inline)) { asm("" : "+m"(array)); };
  (keep(arrays), ...);
}

/// Calls `kernel()`, compiled for AVX2 if the processor has it. Wider vectors gain nothing.
template <class Kernel>
void run_in_lanes(const Kernel& kernel) {
  const auto body = [&](auto /*bytes*/) __attribute__((always_inline)) { kernel(); };
#ifdef __x86_64__
  if (best_instruction_set() != instruction_set::portable) return run_avx2(body);
#endif
  kernel();
}

/// One term in each lane. Without one, the column is −1 and the value 0.
struct term_lanes {
  integers column;
  floats value;

  /// Assignment would move it in halves, which stalls the next load.
  [[gnu::always_inline]] void set(const integers& columns, const floats& values) {
    column.v = columns.v;
    value.v = values.v;
  }
};

/// Writes each lane's column and value side by side.
[[gnu::always_inline]] inline void store_pairs(const integers& columns, const floats& values,
                                               void* to) {
  const auto bits = (integers::vector)values.v;  // NOLINT: the same bits
  integers{__builtin_shufflevector(columns.v, bits, 0, 8, 1, 9, 2, 10, 3, 11)}.store(to);
  integers{__builtin_shufflevector(columns.v, bits, 4, 12, 5, 13, 6, 14, 7, 15)}.store(
      static_cast<local_index*>(to) + lane_count);
}

/// Reads them again.
[[gnu::always_inline]] inline term_lanes pairs_at(const void* from) {
  const floats first = floats::at(from);
  const floats second = floats::at(static_cast<const float*>(from) + lane_count);
  const auto bits = __builtin_shufflevector(first.v, second.v, 0, 2, 4, 6, 8, 10, 12, 14);
  return {{(integers::vector)bits},  // NOLINT: the same bits
          {__builtin_shufflevector(first.v, second.v, 1, 3, 5, 7, 9, 11, 13, 15)}};
}

}  // namespace sparloom::detail
