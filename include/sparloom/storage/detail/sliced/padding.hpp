#pragma once

// The sliced forms fill their gaps with −0 and store every true zero as +0. Products cannot tell
// the two apart, and the pattern, explicit zeros included, can be read back without a mask.
// The sign of a zero is handled as an integer, because -fno-signed-zeros may drop it in arithmetic.

#include <bit>
#include <complex>
#include <concepts>
#include <cstdint>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

template <Scalar T>
T padding() {
  return std::bit_cast<real_t<T>>(opaque(sign_bit<real_t<T>>));
}

/// `value`, with +0 for −0.
template <Scalar T>
T unlike_padding(T value) {
  if constexpr (is_complex<T>) {
    return {unlike_padding(value.real()), unlike_padding(value.imag())};
  } else {
    const auto bits = std::bit_cast<bits_t<T>>(value);
    return std::bit_cast<T>(bits == sign_bit<T> ? bits_t<T>{} : bits);
  }
}

template <Scalar T>
bool is_padding(T value) {
  const std::uint64_t difference =
      std::bit_cast<bits_t<real_t<T>>>(std::real(value)) ^ sign_bit<real_t<T>>;
  // SSE2 compares only 32 bits at a time.
  return static_cast<std::uint32_t>(difference | (difference >> 32U)) == 0;
}

/// A positive `factor` times the values of a sliced form, in lower precision. Gaps stay gaps, and
/// an entry that underflows does not become one.
template <std::floating_point Low, std::floating_point T>
buffer<Low> narrowed_values(const buffer<T>& values, T factor) {
  buffer<Low> low(values.size());
  vectorised_for(0, std::ssize(values), [=, in = values.data(), out = low.data()](std::int64_t k) {
    const auto entry = std::bit_cast<bits_t<Low>>(unlike_padding(static_cast<Low>(factor * in[k])));
    out[k] = std::bit_cast<Low>(entry | (is_padding(in[k]) ? sign_bit<Low> : 0));
  });
  return low;
}

}  // namespace sparloom::detail
