#pragma once

// Threaded loops over a rank's part of some vectors. Sums are local, in double, and the same bits
// from run to run.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include <sparloom/core/buffer.hpp>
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
    in_ranges([&](int /*t*/, entry_index begin, entry_index end) {
      const Body f = body;
#pragma omp simd
      for (entry_index i = begin; i < end; ++i) f(i);
    });
  }

  /// The sum of `term(i)`, which may also update entry i.
  template <class Term>
  double sum(const Term& term) {
    in_ranges([&](int t, entry_index begin, entry_index end) {
      const Term f = term;
      double total = 0;
#pragma omp simd simdlen(8) reduction(+ : total)
      for (entry_index i = begin; i < end; ++i) total += f(i);
      partial_[t] = total;
    });
    return std::accumulate(partial_.begin(), partial_.end(), 0.0);
  }

  /// Re⟨u, v⟩.
  template <Scalar T>
  double dot(const T* u, const T* v) {
    return sum([=](entry_index i) { return real_product(u[i], v[i]); });
  }

  /// The largest real or imaginary part. It overlooks NaN.
  template <Scalar T>
  double largest(const T* v) {
    in_ranges([&](int t, entry_index begin, entry_index end) {
      real_t<T> most = 0;
#pragma omp simd simdlen(8) reduction(max : most)
      for (entry_index i = begin; i < end; ++i) {
        real_t<T> size = std::abs(std::real(v[i]));
        if constexpr (is_complex<T>) size = std::max(size, std::abs(v[i].imag()));
        most = size > most ? size : most;
      }
      partial_[t] = most;
    });
    return std::ranges::max(partial_);
  }

 private:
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
  if (size == 0 || !std::isfinite(size)) return 1;
  constexpr int reach = std::numeric_limits<Real>::max_exponent - 2;
  return std::ldexp(Real{1}, std::clamp(-std::ilogb(size), -reach, reach));
}

}  // namespace sparloom::detail
