#pragma once

// The numbers by which an iterate is judged. Rows are sized by products with hashed vectors, so
// they serve an operator without entries too.

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include <sparloom/core/detail/hash.hpp>
#include <sparloom/solve/detail/control/linear_system.hpp>
#include <sparloom/solve/detail/control/system_facts.hpp>

namespace sparloom::detail {

/// Collective. ‖v‖₂, safe from overflow.
template <Scalar T>
double norm_of(const any_team& team, std::span<const T> v) {
  vector_kernels<T> kernels(std::ssize(v), team.threads());
  const auto scale = normaliser<real_t<T>>(max_all(team, kernels.loops.largest(v.data())));
  return std::sqrt(sum_all(team, kernels.square(scale, v.data()))) / scale;
}

/// Measures the current x of A x = b. Every function is collective.
template <Scalar T>
class error_measures {
 public:
  using real = real_t<T>;
  static constexpr int most_fields = 64;
  /// The componentwise backward error that counts as rounding.
  static constexpr real rounding = 16 * std::numeric_limits<real>::epsilon();

  /// It borrows its arguments. The residual goes to `space.outer[0]`, and the next two are scratch.
  error_measures(linear_system<T>& whole, std::span<const T> b, std::span<const T> x,
                 const system_facts<T>& facts, workspace<T>& space)
      : s_(whole),
        b_(b.data()),
        x_(x.data()),
        facts_(facts),
        r_(space.outer[0].data()),
        u_(space.outer[1].data()),
        product_(space.outer[2].data()),
        probed_(space.by_row[0].data()),
        weights_(space.by_row[1].data()),
        sizes_(facts.row_norms && facts.field_count == 1 ? facts.row_norms->data() : probed_) {
    s_.sums.reserve(3 * facts.field_count);
    typical_.fill(1);
    b_norm = norm_of(s_.team(), b);
  }

  double b_norm = 0;
  double x_norm = 0;    ///< of its first field
  double residual = 1;  ///< ‖b − A x‖ / ‖b‖
  double rest = 1;      ///< the same for what `measure` leaves in the residual's vector
  std::bitset<most_fields> vanished;  ///< the fields that are known to be zero

  /// Sets r = b − A x, less its part in the nullspace. With `denoised` it is 0 wherever it is only
  /// the rounding of bᵢ, which in a penalty row outweighs all the others.
  void measure(bool x_is_zero, bool denoised = true) {
    if (!x_is_zero) s_.multiply(x_, r_);
    take_residual([=, r = r_, b = b_](entry_index i) { return x_is_zero ? b[i] : b[i] - r[i]; },
                  denoised);
  }

  /// The same, where b − A x is known to be `entry(i)`.
  template <class Entry>
  void take_residual(const Entry& entry, bool denoised = true) {
    const auto of_b = normaliser<real>(b_norm);
    const auto of_rest = normaliser<real>(b_norm * facts_.reference);
    const real noise = denoised ? rounding : 0;
    const auto whole = [=, r = r_, x = x_](entry_index i) {
      r[i] = entry(i);
      return real_product(of_b * r[i], of_b * r[i]) + real_product(T{}, x[i]);  // finds a NaN in x
    };
    const auto significant = [=, r = r_, b = b_](entry_index i) {
      r[i] = magnitude(r[i]) <= noise * magnitude(b[i]) ? T{} : r[i];
      return real_product(of_rest * r[i], of_rest * r[i]);
    };
    const auto [square, rest_square] = s_.reduce(s_.sums(whole, significant));
    residual = std::sqrt(square) / (of_b * b_norm);
    rest = std::sqrt(rest_square) / of_rest / b_norm;
    settle();
    if (s_.singular() || !is_finite(rest))
      rest = norm_of<T>(s_.team(), {r_, r_ + s_.loops.size()}) / b_norm;
  }

  /// The greatest ‖v‖ / max(‖x‖, ‖v‖) of a field. It also notes `x_norm`, and each field's typical
  /// size X = ‖x‖ / √n.
  double relative_size(const T* v) {
    const auto scale = normaliser<real>(max_all(s_.team(), s_.loops.largest(x_)));
    const auto squares = [scale](const T* w) {
      return [=](entry_index i) { return real_product(scale * w[i], scale * w[i]); };
    };
    const auto of_x = squares(x_);
    const auto of_v = squares(v);
    const std::size_t count = facts_.field_count;
    std::array<double, 3 * most_fields + linear_system<T>::flags> all{};
    s_.sums.in_pieces(std::span(all).first(3 * count),
                      [&](entry_index i, entry_index end, double* to) {
                        while (i < end) {
                          const int f = field(i);
                          entry_index run = count == 1 ? end : i;
                          while (run < end && field(run) == f) ++run;
                          to[f] += vectorised_sum(i, run, of_x);
                          to[count + f] += vectorised_sum(i, run, of_v);
                          to[2 * count + f] += static_cast<double>(run - i);
                          i = run;
                        }
                      });
    s_.reduce_in_place(std::span(all).first(3 * count + s_.flags));
    double most = 0;
    rows_ = 0;
    for (std::size_t f = 0; f < count; ++f) {
      rows_ += all[2 * count + f];
      if (all[f] > 0) typical_[f] = std::sqrt(all[f] / all[2 * count + f]) / scale;
      if (!vanished[f] && all[count + f] != 0)
        most = std::max(most, all[count + f] < all[f] ? std::sqrt(all[count + f] / all[f]) : 1);
    }
    x_norm = std::sqrt(all[0]) / scale;
    return most;
  }

  /// After `relative_size`. The root mean squares of rᵢ / sᵢ and bᵢ / sᵢ, where sᵢ ≈ Σⱼ|aᵢⱼ| Xⱼ is
  /// the size of row i. The first is a lower bound on the relative error.
  std::array<double, 2> equilibrated() {
    const bool one = facts_.field_count == 1;
    if (!one || !std::exchange(sized_, true)) {
      for (int k = 0; k < 2; ++k)
        probe(k, probed_, [=, this](entry_index i) { return one ? 1 : typical_[field(i)]; });
    }
    const auto terms = [s = sizes_, per_x = one ? 1 / typical_[0] : 1](const T* v) {
      return [=](entry_index i) {
        const double ratio = per_x * magnitude(v[i]) / (s[i] == 0 ? infinity : s[i]);
        return ratio * ratio;
      };
    };
    const auto [of_r, of_b] = s_.reduce(s_.sums(terms(r_), terms(b_)));
    return {std::sqrt(of_r / rows_), std::sqrt(of_b / rows_)};
  }

  /// W = diag(s̄ / sᵢ), with s̄ the geometric mean, and 0 for an empty row. It stays below 2¹⁷⁰ in
  /// double, so that no power of it in a pass overflows. The sizes are those of `equilibrated`, or
  /// with `componentwise` those that `at_rounding` has just found.
  const real* weights(bool componentwise) {
    const real* const sizes = componentwise ? weights_ : sizes_;
    std::array<std::int64_t, 2> sums{};  // of the exponents, and of the rows
    for (const real size : std::span(sizes, s_.loops.size())) {
      if (size > 0 && is_finite(size)) sums = {sums[0] + std::ilogb(size), sums[1] + 1};
    }
    sum_each(s_.team(), sums);
    const real mean =
        std::ldexp(real{1}, static_cast<int>(sums[0] / std::max<std::int64_t>(sums[1], 1)));
    const real most = std::ldexp(real{1}, std::numeric_limits<real>::max_exponent / 6);
    s_.loops.for_each([=, w = weights_](entry_index i) {
      w[i] = sizes[i] > 0 ? std::min(mean / sizes[i], most) : 0;
    });
    return weights_;
  }

  /// Whether |r| ≤ `rounding` · (|A| |x| + |b|) in every row (Oettli and Prager, 1964). No
  /// iteration gets the digits of entries that decay to nothing, so unless `strict` they count as
  /// 10⁻⁴ X, after Arioli, Demmel and Duff (1989).
  bool at_rounding(bool strict = false) {
    constexpr int most_probes = 16;
    for (int k = 0; k < most_probes; ++k) {
      probe(k, weights_, [this, least = strict ? 0 : 1e-4](entry_index i) {
        return std::max<double>(std::abs(x_[i]), least * typical_[field(i)]);
      });
      const auto exceeds = [r = r_, b = b_, s = weights_](entry_index i) {
        return magnitude(r[i]) <= rounding * (s[i] + magnitude(b[i])) ? 0 : 1;
      };
      if (s_.reduce(s_.loops.sum(exceeds)) == 0) return true;
    }
    return false;
  }

  /// Adds ±ε |A| |x| / 4 to r. The computed residual of an x that refinement has settled on is
  /// smaller than its true one.
  void add_rounding_errors() {
    probe(0, weights_, [x = x_](entry_index i) { return std::abs(x[i]); });
    s_.loops.for_each([r = r_, size = weights_, key = hash(s_.team().rank())](entry_index i) {
      r[i] += static_cast<real>(uniform(key + i) - 0.5) * std::numeric_limits<real>::epsilon() *
              size[i];
    });
    settle();
  }

  /// Local.
  [[nodiscard]] int field(entry_index i) const {
    return facts_.field_count == 1 ? 0 : facts_.fields[i];
  }

 private:
  static constexpr real infinity = std::numeric_limits<real>::infinity();

  static real magnitude(T value) {
    if constexpr (is_complex<T>) return std::max(std::abs(value.real()), std::abs(value.imag()));
    return std::abs(std::real(value));
  }

  /// Removes from r what no correction can change.
  void settle() {
    for (const local_index i : facts_.eliminated) r_[i] = T{};
    s_.remove_nullspace(r_);
  }

  /// Raises `bound` towards |A| v from below, by the `k`th product with entries ±[½, 1] · v.
  template <class Size>
  void probe(int k, real* bound, const Size& v) {
    s_.loops.for_each([=, u = u_, key = hash(hash(k) + s_.team().rank())](entry_index i) {
      const double random = uniform(key + i) - 0.5;
      u[i] = static_cast<real>((random + std::copysign(0.5, random)) * v(i));
    });
    s_.multiply(u_, product_);
    s_.loops.for_each([=, w = product_](entry_index i) {
      bound[i] = k == 0 ? magnitude(w[i]) : std::max(bound[i], magnitude(w[i]));
    });
  }

  linear_system<T>& s_;
  const T* b_;
  const T* x_;
  const system_facts<T>& facts_;
  T* r_;
  T* u_;
  T* product_;
  real* probed_;
  real* weights_;
  const real* sizes_;  // with one field, for X = 1
  bool sized_ = facts_.row_norms.has_value();
  double rows_ = 0;
  std::array<double, most_fields> typical_{};
};

}  // namespace sparloom::detail
