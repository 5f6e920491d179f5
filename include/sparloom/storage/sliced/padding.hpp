#pragma once

// The sliced forms fill their gaps with −0 and store every true zero as +0. Products cannot tell
// the two apart, and the pattern, explicit zeros included, can be read back without a mask.

#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>

#include <sparloom/core/buffer.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/core/vectorised.hpp>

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

/// A positive `factor` times the values of a sliced form, in lower precision. Gaps stay gaps, and
/// an entry that underflows does not become one.
template <std::floating_point Low, std::floating_point T>
buffer<Low> narrowed_values(const buffer<T>& values, T factor) {
  buffer<Low> low(values.size());
  vectorised_for(0, std::ssize(values), [=, in = values.data(), out = low.data()](std::int64_t k) {
    const T sign_of_zero = in[k] == 0 ? in[k] : 0;
    out[k] = static_cast<Low>(factor * in[k]) + static_cast<Low>(sign_of_zero);
  });
  return low;
}

}  // namespace sparloom::detail
