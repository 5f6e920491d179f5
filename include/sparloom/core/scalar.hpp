#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace sparloom {

/// The types that a matrix or vector can hold.
template <class T>
concept Scalar = std::same_as<T, float> || std::same_as<T, double> ||
    std::same_as<T, std::complex<float>> || std::same_as<T, std::complex<double>>;

/// `float` or `double`: the type of a scalar's parts.
template <Scalar T>
using real_t = decltype(std::real(T{}));

namespace detail {

template <Scalar T>
inline constexpr bool is_complex = !std::floating_point<T>;

template <Scalar T>
using single_t = std::conditional_t<is_complex<T>, std::complex<float>, float>;

template <Scalar T>
T conjugate(T a) {
  if constexpr (is_complex<T>) {
    return std::conj(a);
  } else {
    return a;
  }
}

/// a·b. For complex numbers `operator*` adds a library call that recovers infinities.
template <Scalar T>
T times(T a, T b) {
  if constexpr (is_complex<T>) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
  } else {
    return a * b;
  }
}

/// Re(conj(a)·b), in double.
template <Scalar T>
double real_product(T a, T b) {
  if constexpr (is_complex<T>) {
    return real_product(a.real(), b.real()) + real_product(a.imag(), b.imag());
  } else {
    return static_cast<double>(a) * static_cast<double>(b);
  }
}

/// The unsigned integer that holds the IEEE 754 bits of a `float` or a `double`.
template <std::floating_point Real>
using bits_t = std::conditional_t<std::same_as<Real, float>, std::uint32_t, std::uint64_t>;

template <std::floating_point Real>
inline constexpr bits_t<Real> sign_bit = bits_t<Real>{1} << (8 * sizeof(Real) - 1);

/// All bits of the exponent, which are also those of +infinity.
template <std::floating_point Real>
inline constexpr bits_t<Real> exponent_bits = sign_bit<Real> -
                                              (bits_t<Real>{1}
                                               << (std::numeric_limits<Real>::digits - 1));

/// `bits`, about which the optimiser can then assume nothing.
template <std::unsigned_integral Bits>
Bits opaque(Bits bits) {
  asm("" : "+r"(bits));
  return bits;
}

// -ffast-math folds std::isfinite to true and std::isnan to false, so these read the bits.

template <std::floating_point Real>
bits_t<Real> magnitude_bits(Real a) {
  return opaque(std::bit_cast<bits_t<Real>>(a)) & ~sign_bit<Real>;
}

template <Scalar T>
bool is_finite(T a) {
  if constexpr (is_complex<T>) {
    return is_finite(a.real()) && is_finite(a.imag());
  } else {
    return magnitude_bits(a) < exponent_bits<T>;
  }
}

/// How many parts of `a` are infinite or NaN, in a form that vectorises: adding 1 to an exponent of
/// all ones carries into the sign bit.
template <Scalar T>
std::uint64_t non_finite_parts(T a) {
  if constexpr (is_complex<T>) {
    return non_finite_parts(a.real()) + non_finite_parts(a.imag());
  } else {
    constexpr bits_t<T> one = sign_bit<T> - exponent_bits<T>;
    return ((std::bit_cast<bits_t<T>>(a) & exponent_bits<T>)+one) / sign_bit<T>;
  }
}

template <Scalar T>
bool is_nan(T a) {
  if constexpr (is_complex<T>) {
    return is_nan(a.real()) || is_nan(a.imag());
  } else {
    return magnitude_bits(a) > exponent_bits<T>;
  }
}

/// `a == 0`, which under -ffast-math may hold for a NaN too.
template <Scalar T>
bool is_zero(T a) {
  if constexpr (is_complex<T>) {
    return is_zero(a.real()) && is_zero(a.imag());
  } else {
    return magnitude_bits(a) == 0;
  }
}

}  // namespace detail
}  // namespace sparloom
