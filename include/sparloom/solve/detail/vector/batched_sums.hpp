#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include <sparloom/solve/detail/vector/vectors.hpp>

namespace sparloom::detail {

/// Im(conj(a)·b), in double.
template <Scalar T>
double imaginary_product([[maybe_unused]] T a, [[maybe_unused]] T b) {
  if constexpr (is_complex<T>) {
    return real_product(a.real(), b.imag()) - real_product(a.imag(), b.real());
  } else {
    return 0;
  }
}

/// The `T` with these parts. A real type has no use for the second.
template <Scalar T>
T from_parts(double real, [[maybe_unused]] double imaginary) {
  if constexpr (is_complex<T>) {
    return {static_cast<real_t<T>>(real), static_cast<real_t<T>>(imaginary)};
  } else {
    return static_cast<T>(real);
  }
}

/// The terms of Re⟨u, v⟩ and of Im⟨u, v⟩.
template <Scalar T>
auto real_terms(const T* u, const T* v) {
  return [=](entry_index i) { return real_product(u[i], v[i]); };
}

template <Scalar T>
auto imaginary_terms(const T* u, const T* v) {
  return [=](entry_index i) { return imaginary_product(u[i], v[i]); };
}

/// Several local sums for one pass over memory: the vectors go by in pieces that stay in the cache
/// while each sum visits them. The results are the same bits from run to run.
class batched_sums {
 public:
  batched_sums(entry_index size, int threads) : size_(size), partial_(threads_for(size, threads)) {
    constexpr std::size_t usual = 8;
    reserve(usual);
  }

  /// Makes room, so that batches of `count` sums never allocate.
  void reserve(std::size_t count) {
    constexpr std::size_t cache_line = 8;
    for (std::vector<double>& mine : partial_) mine.reserve(count + cache_line);
  }

  /// Runs `body(begin, end, sums)` on every piece, which adds its share to each of the `totals`.
  template <class Body>
  void in_pieces(std::span<double> totals, const Body& body) {
    constexpr entry_index piece = 1024;
    const auto threads = static_cast<int>(partial_.size());
    on_threads(threads, [&](int t) {
      partial_[t].assign(totals.size(), 0);
      const entry_index end = split_point(size_, threads, t + 1);
      for (entry_index at = split_point(size_, threads, t); at < end; at += piece) {
        body(at, std::min(at + piece, end), partial_[t].data());
      }
    });
    std::ranges::fill(totals, 0);
    for (const std::vector<double>& mine : partial_) {
      for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += mine[k];
    }
  }

  /// The sum of each `term(i)`. A term may update entry i, and those after it see the new value.
  template <class... Terms>
  std::array<double, sizeof...(Terms)> operator()(const Terms&... terms) {
    std::array<double, sizeof...(Terms)> totals{};
    in_pieces(totals, [&](entry_index begin, entry_index end, double* sums) {
      ((*sums++ += vectorised_sum(begin, end, terms)), ...);
    });
    return totals;
  }

 private:
  entry_index size_;
  std::vector<std::vector<double>> partial_;
};

}  // namespace sparloom::detail
