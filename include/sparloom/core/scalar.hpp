#pragma once

#include <cmath>
#include <complex>
#include <concepts>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#pragma GCC warning "sparloom cannot detect NaN under -ffast-math; add -fno-finite-math-only"
#endif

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

template <Scalar T>
bool is_finite(T a) {
  return std::isfinite(std::real(a)) && std::isfinite(std::imag(a));
}

}  // namespace detail
}  // namespace sparloom
