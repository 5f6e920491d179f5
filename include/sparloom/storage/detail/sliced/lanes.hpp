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
  [[gnu::always_inline]] void set(int lane, E e) { v[lane] = e; }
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

}  // namespace sparloom::detail
