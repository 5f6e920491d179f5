#pragma once

// The sliced forms fill their gaps with −0 and store every true zero as +0. Products cannot tell
// the two apart, and the pattern, explicit zeros included, can be read back without a mask.

#include <cmath>
#include <complex>

#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

template <Scalar T>
inline constexpr T padding = T(-real_t<T>{});

template <Scalar T>
T unlike_padding(T value) {
  return value + T{};  // changes nothing but the sign of a zero
}

template <Scalar T>
bool is_padding(T value) {
  return value == T{} && std::signbit(std::real(value));
}

}  // namespace sparloom::detail
