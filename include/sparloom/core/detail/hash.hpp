#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <typeinfo>

namespace sparloom::detail {

/// A bijection of 64-bit words that scatters neighbours (the SplitMix64 step). Hashing a global
/// index gives "random" choices that are the same at any rank and thread count.
constexpr std::uint64_t hash(std::uint64_t z) {
  z += 0x9e3779b97f4a7c15U;
  z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31U);
}

/// A number in [0, 1) that depends on `key` alone.
constexpr double uniform(std::uint64_t key) {
  return static_cast<double>(hash(key) >> 11U) * 0x1p-53;
}

/// A number for a type that is the same in every process of one program.
template <class V>
std::uint64_t type_hash() {
  return std::hash<std::string_view>{}(typeid(V).name());
}

}  // namespace sparloom::detail
