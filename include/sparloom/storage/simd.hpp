#pragma once

// Kernels are written once, generic in the vector width, and compiled for each instruction set, so
// that a build with plain -O2 still runs the widest one that the processor has.

#include <cstdint>
#include <cstring>
#include <type_traits>

#include <sparloom/core/scalar.hpp>

namespace sparloom {

enum class instruction_set { portable, avx2, avx512 };

/// The widest instruction set that this processor runs; it runs the narrower ones too. Local.
inline instruction_set best_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    return instruction_set::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return instruction_set::avx2;
#endif
  return instruction_set::portable;
}

namespace detail {

/// The one for sparse rows. On Skylake-SP and its two successors, 512-bit instructions lower the
/// clock, and the 256-bit kernels are 15 to 25% faster on irregular matrices.
inline instruction_set fastest_instruction_set() {
#ifdef __x86_64__
  const bool slows_down = __builtin_cpu_is("intel") && !__builtin_cpu_supports("avx512vbmi");
  if (slows_down && best_instruction_set() == instruction_set::avx512) return instruction_set::avx2;
#endif
  return best_instruction_set();
}

/// As many `T` as fit in `Bytes`. Complex numbers go one at a time.
template <Scalar T, int Bytes>
struct simd {
  static constexpr int lanes = 1;
  using vector = T;
};

template <Scalar T, int Bytes>
requires std::floating_point<T>
struct simd<T, Bytes> {
  static constexpr int lanes = Bytes / sizeof(T);
  using vector [[gnu::vector_size(Bytes)]] = T;
};

// Vectors travel by reference: passing them by value would depend on the instruction set.
template <class V, Scalar T>
[[gnu::always_inline]] inline void load(V& v, const T* from) {
  std::memcpy(static_cast<void*>(&v), from, sizeof v);
}

template <class V, Scalar T>
[[gnu::always_inline]] inline void store(T* to, const V& v) {
  std::memcpy(static_cast<void*>(to), &v, sizeof v);
}

/// Asks for the line that a stream at `now` will reach, by default in a few hundred nanoseconds.
/// Many more lines can be on their way to the second level of cache than to the first.
template <int CacheLevel = 1>
[[gnu::always_inline]] inline void prefetch_ahead(const void* now, std::uintptr_t distance = 2048) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(now) + distance;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the array
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 4 - CacheLevel);
}

template <int Bytes>
using width = std::integral_constant<int, Bytes>;

#ifdef __x86_64__
template <class Kernel>
[[gnu::target("avx512f,avx512vl,avx512dq,avx512bw,avx2,fma"), gnu::flatten]] void run_avx512(
    const Kernel& kernel) {
  kernel(width<64>{});
}

template <class Kernel>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Kernel& kernel) {
  kernel(width<32>{});
}
#endif

/// Calls `kernel(width<bytes>{})`, compiled for `set`. Call it inside a thread, not around one:
/// clang compiles an OpenMP region for the default instruction set.
template <Scalar T, class Kernel>
void run_vectorised([[maybe_unused]] instruction_set set, const Kernel& kernel) {
#ifdef __x86_64__
  if constexpr (!is_complex<T>) {
    if (set == instruction_set::avx512) return run_avx512(kernel);
    if (set == instruction_set::avx2) return run_avx2(kernel);
  }
#endif
  kernel(width<16>{});
}

}  // namespace detail
}  // namespace sparloom
