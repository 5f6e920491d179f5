#pragma once

// Eight lanes of double, as two vectors of four. GCC would compare one long vector lane by lane.

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <sparloom/storage/detail/sliced/lanes.hpp>

namespace sparloom::detail {

template <>
struct lanes<double> {
  using half = lanes<double, 4>;
  using bits = lanes<std::int64_t, 4>;
  struct vector {
    half low, high;
  } v;

  [[gnu::always_inline]] static lanes all(double e) { return {{half::all(e), half::all(e)}}; }
  [[gnu::always_inline]] static lanes at(const void* from) {
    return {{half::at(from), half::at(static_cast<const double*>(from) + 4)}};
  }
  [[gnu::always_inline]] void store(void* to) const {
    v.low.store(to);
    v.high.store(static_cast<double*>(to) + 4);
  }
  template <class Index>
  [[gnu::always_inline]] static lanes gathered(const double* x, const Index* j) {
    return {{{half::vector{x[j[0]], x[j[1]], x[j[2]], x[j[3]]}},
             {half::vector{x[j[4]], x[j[5]], x[j[6]], x[j[7]]}}}};
  }

  [[gnu::always_inline]] double operator[](int lane) const {
    return lane < 4 ? v.low[lane] : v.high[lane - 4];
  }
  [[gnu::always_inline]] void set(int lane, double e) {
    (lane < 4 ? v.low : v.high).set(lane % 4, e);
  }
  [[gnu::always_inline]] lanes operator-() const { return {{-v.low, -v.high}}; }
  [[gnu::always_inline]] lanes operator+(const lanes& b) const {
    return {{v.low + b.v.low, v.high + b.v.high}};
  }
  [[gnu::always_inline]] lanes operator-(const lanes& b) const {
    return {{v.low - b.v.low, v.high - b.v.high}};
  }
  [[gnu::always_inline]] lanes operator*(const lanes& b) const {
    return {{v.low * b.v.low, v.high * b.v.high}};
  }
  [[gnu::always_inline]] lanes operator/(const lanes& b) const {
    return {{v.low / b.v.low, v.high / b.v.high}};
  }
  [[gnu::always_inline]] lanes operator*(double b) const { return *this * all(b); }
  [[gnu::always_inline]] void operator+=(const lanes& b) {
    v.low += b.v.low;
    v.high += b.v.high;
  }
  [[gnu::always_inline]] integers operator>(const lanes& b) const {
    return packed(v.low.v > b.v.low.v, v.high.v > b.v.high.v);
  }
  [[gnu::always_inline]] integers operator<(const lanes& b) const { return b > *this; }
  [[gnu::always_inline]] integers equals(const lanes& b) const {
    return packed(v.low.v == b.v.low.v, v.high.v == b.v.high.v);
  }

 private:
  template <class Mask>
  [[gnu::always_inline]] static integers packed(const Mask& low, const Mask& high) {
    using words = integers::vector;
    // NOLINTNEXTLINE: the same bits
    return {__builtin_shufflevector((words)low, (words)high, 0, 2, 4, 6, 8, 10, 12, 14)};
  }
};

using doubles = lanes<double>;

[[gnu::always_inline]] inline doubles select(const integers& mask, const doubles& a,
                                             const doubles& b) {
  using bits = doubles::bits::vector;
  // NOLINTBEGIN: the same bits
  const auto low = (bits)__builtin_shufflevector(mask.v, mask.v, 0, 0, 1, 1, 2, 2, 3, 3);
  const auto high = (bits)__builtin_shufflevector(mask.v, mask.v, 4, 4, 5, 5, 6, 6, 7, 7);
  // NOLINTEND
  return {{{low < 0 ? a.v.low.v : b.v.low.v}, {high < 0 ? a.v.high.v : b.v.high.v}}};
}

[[gnu::always_inline]] inline doubles where(const integers& holds, const doubles& a) {
  return select(holds, a, doubles{});
}

[[gnu::always_inline]] inline doubles larger(const doubles& a, const doubles& b) {
  return {{{a.v.low.v > b.v.low.v ? a.v.low.v : b.v.low.v},
           {a.v.high.v > b.v.high.v ? a.v.high.v : b.v.high.v}}};
}

[[gnu::always_inline]] inline doubles smaller(const doubles& a, const doubles& b) {
  return -larger(-a, -b);
}
[[gnu::always_inline]] inline doubles abs(const doubles& a) { return larger(a, -a); }

[[gnu::always_inline]] inline double sum_of(const doubles& a) {
  const doubles::half half = a.v.low + a.v.high;
  return (half[0] + half[2]) + (half[1] + half[3]);
}

/// `a` in a precision that is no higher.
template <std::floating_point F, std::floating_point E>
[[gnu::always_inline]] inline lanes<F> rounded_to(const lanes<E>& a) {
  if constexpr (std::is_same_v<E, F>) {
    return {a.v};
  } else {
    using half = lanes<float, 4>::vector;
    return {__builtin_shufflevector(__builtin_convertvector(a.v.low.v, half),
                                    __builtin_convertvector(a.v.high.v, half), 0, 1, 2, 3, 4, 5, 6,
                                    7)};
  }
}

template <std::floating_point F>
[[gnu::always_inline]] inline lanes<F> as_reals(const integers& a) {
  if constexpr (std::is_same_v<F, float>) {
    return {__builtin_convertvector(a.v, floats::vector)};
  } else {
    using half = doubles::half::vector;
    return {{{__builtin_convertvector(__builtin_shufflevector(a.v, a.v, 0, 1, 2, 3), half)},
             {__builtin_convertvector(__builtin_shufflevector(a.v, a.v, 4, 5, 6, 7), half)}}};
  }
}

/// `factor` times x at the indices `j`.
template <std::floating_point F, std::floating_point E, class Index>
[[gnu::always_inline]] inline lanes<F> gathered_as(const E* x, const Index* j, E factor) {
  return rounded_to<F>(lanes<E>::gathered(x, j) * factor);
}

}  // namespace sparloom::detail
