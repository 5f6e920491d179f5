#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include <sparloom/solve/result.hpp>

namespace sparloom::detail {

/// Local. While it lives, a complex Aᵀ x = b is Aᴴ conj(x) = conj(b).
template <Scalar T>
class conjugation {
 public:
  conjugation(transposition trans, std::span<const T> given, std::span<T> x) : b(given) {
    if (!is_complex<T> || trans != transposition::transpose) return;
    copy_.assign(b.begin(), b.end());
    b = copy_;
    flip(copy_);
    flip(x_ = x);
  }
  conjugation(const conjugation&) = delete;
  conjugation& operator=(const conjugation&) = delete;
  ~conjugation() { flip(x_); }

  std::span<const T> b;

 private:
  static void flip(std::span<T> v) { std::ranges::transform(v, v.begin(), conjugate<T>); }

  std::vector<T> copy_;
  std::span<T> x_;
};

}  // namespace sparloom::detail
