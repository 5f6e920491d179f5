#pragma once

// Threaded loops over a rank's part of some vectors. Sums are local, in double, and the same bits
// from run to run.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/core/threads.hpp>

namespace sparloom::detail {

class vector_loops {
 public:
  vector_loops(entry_index size, int threads)
      : size_(size), threads_(threads_for(size, threads)), partial_(threads_) {}

  [[nodiscard]] entry_index size() const { return size_; }

  /// A vector of zeros, its pages placed by the threads that will use them.
  template <Scalar T>
  [[nodiscard]] buffer<T> make() const {
    buffer<T> v(size_);
    for_each([data = v.data()](entry_index i) { data[i] = T{}; });
    return v;
  }

  /// Runs `body(i)` for each entry. It should capture by value, which lets it be vectorised.
  template <class Body>
  void for_each(const Body& body) const {
    in_ranges(
        [&](int /*t*/, entry_index begin, entry_index end) { vectorised_for(begin, end, body); });
  }

  /// The sum of `term(i)`, which may also update entry i.
  template <class Term>
  double sum(const Term& term) {
    in_ranges([&](int t, entry_index begin, entry_index end) {
      partial_[t] = vectorised_sum(begin, end, term);
    });
    return std::accumulate(partial_.begin(), partial_.end(), 0.0);
  }

  /// Re⟨u, v⟩.
  template <Scalar T>
  double dot(const T* u, const T* v) {
    return fold([=](entry_index i) { return real_product(u[i], v[i]); }, std::plus<>{});
  }

  /// The largest real or imaginary part. It overlooks NaN.
  template <Scalar T>
  double largest(const T* v) {
    const auto larger = [](double most, double size) { return size > most ? size : most; };
    const auto size = [=](entry_index i) -> double {
      if constexpr (is_complex<T>) return larger(std::abs(v[i].real()), std::abs(v[i].imag()));
      return std::abs(std::real(v[i]));
    };
    return fold(size, larger);
  }

 private:
  /// Combines terms that only read, in eight chains that do not wait for each other.
  template <class Term, class Combine>
  double fold(const Term& term, const Combine& combine) {
    in_ranges([&](int t, entry_index i, entry_index end) {
      const Term f = term;
      std::array<double, 8> chains{};
      for (; end - i >= 8; i += 8) {
#pragma GCC unroll 8
        for (int k = 0; k < 8; ++k) chains[k] = combine(chains[k], f(i + k));
      }
      double all = std::accumulate(chains.begin(), chains.end(), 0.0, combine);
      for (; i < end; ++i) all = combine(all, f(i));
      partial_[t] = all;
    });
    return std::accumulate(partial_.begin(), partial_.end(), 0.0, combine);
  }

  template <class Body>
  void in_ranges(const Body& body) const {
    on_threads(threads_, [&](int t) {
      body(t, split_point(size_, threads_, t), split_point(size_, threads_, t + 1));
    });
  }

  entry_index size_;
  int threads_;
  std::vector<double> partial_;
};

/// The power of two that brings `size` to between 1 and 2, as far as a `Real` can hold it.
/// Multiplying by it is exact.
template <class Real>
Real normaliser(double size) {
  if (size == 0 || !is_finite(size)) return 1;
  constexpr int reach = std::numeric_limits<Real>::max_exponent - 2;
  return std::ldexp(Real{1}, std::clamp(-std::ilogb(size), -reach, reach));
}

/// `factor` times each value, in another precision.
template <Scalar L, Scalar T>
buffer<L> converted(const buffer<T>& values, real_t<T> factor, int threads) {
  buffer<L> out(values.size());
  vector_loops(std::ssize(values), threads)
      .for_each([=, in = values.data(), to = out.data()](entry_index k) {
        to[k] = static_cast<L>(factor * in[k]);
      });
  return out;
}

template <Scalar T>
void conjugate_each(std::span<T> v) {
  for (T& entry : v) entry = conjugate(entry);
}

/// Entry `i` of the vector that `key` names, whose parts lie within ±½.
template <Scalar T>
T hashed(std::uint64_t key, entry_index i) {
  T value = static_cast<real_t<T>>(uniform(key + i) - 0.5);
  if constexpr (is_complex<T>) value.imag(static_cast<real_t<T>>(uniform(~key - i) - 0.5));
  return value;
}

}  // namespace sparloom::detail
