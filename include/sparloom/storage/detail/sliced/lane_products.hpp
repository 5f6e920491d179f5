#pragma once

#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include <sparloom/storage/simd.hpp>

namespace sparloom::detail {

/// A sum of products a x in each of the lanes that fit in `Bytes`. A complex lane is a pair of real
/// ones: a ∘ x gives the two terms of the real part, and a ∘ swapped x those of the imaginary part.
template <Scalar T, int Bytes>
class lane_products {
 public:
  /// `a` has a value for each lane, and `x_of(lane)` points to the other factor.
  template <class Place>
  [[gnu::always_inline]] void add(const T* a, const Place& x_of) {
    add_parts(a, x_of, std::make_index_sequence<Bytes / sizeof(real)>{});
  }

  [[nodiscard, gnu::always_inline]] T at(int lane) const {
    if constexpr (is_complex<T>) {
      return {straight_[2 * lane] - straight_[2 * lane + 1],
              crossed_[2 * lane] + crossed_[2 * lane + 1]};
    } else {
      return straight_[lane];
    }
  }

  /// Adds the lanes to as many consecutive `sums`.
  [[gnu::always_inline]] void add_to(T* sums) const {
    if constexpr (is_complex<T>) {
      for (int lane = 0; lane < static_cast<int>(Bytes / sizeof(T)); ++lane) sums[lane] += at(lane);
    } else {
      vector before;
      load(before, sums);
      store(sums, before + straight_);
    }
  }

 private:
  using real = real_t<T>;
  using vector = typename simd<real, Bytes>::vector;

  // Scalar loads beat the gather instructions.
  template <class Place, std::size_t... K>
  [[gnu::always_inline]] void add_parts(const T* a, const Place& x_of,
                                        std::index_sequence<K...> /*parts*/) {
    vector factors;
    load(factors, a);
    if constexpr (is_complex<T>) {
      vector xs;
      gather_pairs(xs, x_of);
      straight_ += factors * xs;
      crossed_ += factors * __builtin_shufflevector(xs, xs, (K ^ 1U)...);
    } else {
      straight_ += factors * vector{*x_of(K)...};
    }
  }

  /// Each pair comes in one load: as a vector of 16 bytes, or as the bits of a double.
  template <class Place>
  [[gnu::always_inline]] static void gather_pairs(vector& xs, const Place& x_of) {
    using doubles = typename simd<double, Bytes>::vector;
    const auto pair = [&](std::size_t lane) __attribute__((always_inline)) {
      std::conditional_t<sizeof(T) == 8, double, typename simd<double, 16>::vector> bits;
      load(bits, x_of(lane));
      return bits;
    };
    doubles all;
    if constexpr (sizeof(T) == Bytes) {
      all = pair(0);
    } else if constexpr (sizeof(T) == 16) {
      all = __builtin_shufflevector(pair(0), pair(1), 0, 1, 2, 3);
    } else if constexpr (Bytes == 16) {
      all = doubles{pair(0), pair(1)};
    } else {
      all = doubles{pair(0), pair(1), pair(2), pair(3)};
    }
    std::memcpy(&xs, &all, sizeof xs);
  }

  vector straight_{};
  vector crossed_{};
};

}  // namespace sparloom::detail
