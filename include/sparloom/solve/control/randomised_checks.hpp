#pragma once

// The row-scaled convergence test, which estimates the rows' sizes from products with hashed
// vectors.

#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/core/hash.hpp>
#include <sparloom/solve/control/linear_system.hpp>

namespace sparloom::detail {

/// Rows whose residual is large for their own scale.
struct unsolved_rows {
  double relative_residual;  ///< of the system with every row scaled to one size
  double norm;               ///< of the residual in the rows that are to blame
};

/// Every function is collective. The first call allocates three vectors.
template <Scalar T>
class randomised_checks {
 public:
  explicit randomised_checks(linear_system<T>& system) : s_(system) {}

  /// Judges the residual `r` = `scale` · (b − A x) again with every row scaled to one size, and
  /// finds nothing if it meets `tolerance` there too. A few huge rows, as from penalties, can
  /// otherwise make up all of ‖b‖. One product estimates the rows' sizes; it can fall short by
  /// chance, so a failure is checked with more.
  std::optional<unsolved_rows> find_unsolved(const T* r, const T* b, const T* x, real_t<T> scale,
                                             double tolerance) {
    allocate();
    const double x_size = max_all(s_.team(), s_.loops.largest(x));
    if (x_size == 0) return std::nullopt;
    T* const sizes = v_.data();
    T* const w = w_.data();
    const auto per_x = static_cast<real_t<T>>(1 / x_size);
    const auto weighted = [=](entry_index i, T value) {
      const double size = std::real(sizes[i]);
      const double ratio = magnitude(value) / (size == 0 ? infinity : size) / x_size;
      return ratio * ratio;
    };
    // An entry that underflowed in scaling is not known to be any smaller than where that begins.
    const auto of_r = [=, unscale = 1 / scale](entry_index i) {
      return weighted(i,
                      unscale * std::max(magnitude(r[i]), std::numeric_limits<real_t<T>>::min()));
    };

    constexpr int most_products = 4;
    constexpr double rounding = 100 * std::numeric_limits<real_t<T>>::epsilon();
    double residual = 0;
    double right_side = 0;
    double rows = 0;
    for (int k = 0; k < most_products; ++k) {
      s_.multiply(fill(u_, k), w);
      const auto of_b = [=](entry_index i) {
        const real_t<T> before = k == 0 ? per_x * magnitude(b[i]) : std::real(sizes[i]);
        sizes[i] = std::max(before, magnitude(w[i]));
        return weighted(i, b[i]);
      };
      const auto mine = s_.sums(of_b, of_r);
      const auto all =
          s_.reduce(std::array{mine[0], mine[1], static_cast<double>(s_.loops.size())});
      right_side = all[0];
      residual = all[1];
      rows = all[2];
      if (!(residual > tolerance * tolerance * right_side + rounding * rounding * rows))
        return std::nullopt;
    }
    const double blamed = s_.reduce(s_.loops.sum([=, mean = residual / rows](entry_index i) {
      return 2 * of_r(i) >= mean ? real_product(r[i], r[i]) : 0;
    }));
    return unsolved_rows{std::sqrt(residual / right_side), std::sqrt(blamed)};
  }

 private:
  static constexpr double infinity = std::numeric_limits<double>::infinity();

  static real_t<T> magnitude(T value) {
    return std::abs(std::real(value)) + std::abs(std::imag(value));
  }

  void allocate() {
    if (std::exchange(allocated_, true)) return;
    for (std::span<T>* v : {&u_, &v_, &w_}) *v = s_.make_vector();
    sync_errors(s_.team());
  }

  /// Entries from 1 to 2 in size, of either sign.
  const T* fill(std::span<T> v, std::uint64_t seed) {
    const auto entry = [](std::uint64_t key) {
      const double u = 2 * uniform(key) - 1;
      return u + std::copysign(1.0, u);
    };
    s_.loops.for_each(
        [=, out = v.data(), key = hash(hash(seed) + s_.team().rank())](entry_index i) {
          out[i] = from_parts<T>(entry(key + i), entry(~key - i));
        });
    return v.data();
  }

  linear_system<T>& s_;
  bool allocated_ = false;
  std::span<T> u_;
  std::span<T> v_;
  std::span<T> w_;
};

}  // namespace sparloom::detail
