#pragma once

// CG on several right sides at once. Each has its own coefficients, as if it were alone, but a
// matrix entry is loaded once for all of them. It trusts its recursive residuals; the caller
// confirms each result with `cg`, which also deals with every kind of failure.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include <sparloom/solve/control/linear_system.hpp>
#include <sparloom/solve/result.hpp>
#include <sparloom/storage/api/storages.hpp>

namespace sparloom::detail {

/// Vectors are interleaved: entry i of column c is at i · `width` + c. Every function is
/// collective.
template <Scalar T>
class simultaneous_cg : linear_system<T> {
 public:
  static constexpr int width = interleaved::width;
  using lanes = std::array<double, width>;

  /// `a` and `m` are interleaved forms. It borrows `room`.
  simultaneous_cg(const any_operator<T>& a, const any_operator<T>& m, workspace<T>& room)
      : linear_system<T>(a.team(), a.local_rows(), a, m, nullptr, room),
        x_(this->make_vector().data()),
        r_(this->make_vector().data()),
        p_(this->make_vector().data()),
        q_(this->make_vector().data()) {
    sync_errors(this->team());
  }

  /// For one call. `b` and `x` hold up to `width` columns, one after another, whose b have the
  /// norms `b_norms`. Returns each one's iterations. A column on which CG is not definite keeps its
  /// x, and has none.
  std::array<int, width> solve(std::span<const T> b, std::span<T> x,
                               std::span<const double> b_norms, const solve_options& options) {
    lanes scale{};
    lanes goal{};
    for (std::size_t c = 0; c < b_norms.size(); ++c) {
      if (b_norms[c] > 0 && is_finite(b_norms[c])) scale[c] = normaliser<real>(b_norms[c]);
      goal[c] = scale[c] * std::max(std::max(options.rtol, epsilon) * b_norms[c], options.atol);
    }
    const entry_index n = this->loops.size() / width;
    lanes rr = start(b, x, scale);
    std::array<int, width> iterations{};
    lanes rz{};
    lanes sign{};  // of ⟨p, A p⟩, which must not change
    for (int k = 1; k <= options.max_iterations && !this->must_stop(); ++k) {
      const auto going = [&](int c) {
        return iterations[c] == k - 1 && std::sqrt(rr[c]) > goal[c];
      };
      if (each(going) == std::array<real, width>{}) break;
      this->precondition(r_, q_, std::sqrt(std::ranges::max(rr)));
      const lanes before = std::exchange(rz, dots(r_, q_));
      const auto beta = each([&](int c) { return going(c) && k > 1 ? rz[c] / before[c] : 0; });
      sum([=, p = p_, z = q_](entry_index i, int c) { return p[i] = z[i] + beta[c] * p[i]; });
      this->multiply(p_, q_);
      const lanes pq = dots(p_, q_);
      if (k == 1) sign = pq;
      const auto alpha = each([&](int c) {
        if (!going(c)) return 0.0;
        const bool definite = pq[c] * sign[c] > 0 && rz[c] / pq[c] > 0;
        iterations[c] = definite ? k : -1;
        return definite ? rz[c] / pq[c] : 0;
      });
      rr = this->reduce(sum([=, x = x_, r = r_, p = p_, q = q_](entry_index i, int c) {
        x[i] += alpha[c] * p[i];
        r[i] -= alpha[c] * q[i];
        return real_product(r[i], r[i]);
      }));
      double worst = 0;
      for (int c = 0; c < width; ++c) {
        if (iterations[c] == k) worst = std::max(worst, std::sqrt(rr[c]) / (scale[c] * b_norms[c]));
      }
      if (options.monitor) this->attempt([&] { return options.monitor({k, worst}); });
    }
    this->reduce(0.0);  // where the monitor's last exception comes out
    const auto back = each([&](int c) {
      if (iterations[c] < 0 || !is_finite(rr[c])) iterations[c] = 0;
      return iterations[c] > 0 ? 1 / scale[c] : 0;
    });
    sum([=, from = x_](entry_index i, int c) {
      if (back[c] != 0) x[c * n + i / width] = back[c] * from[i];
      return 0;
    });
    return iterations;
  }

 private:
  using real = real_t<T>;
  static constexpr double epsilon = std::numeric_limits<real>::epsilon();

  template <class F>
  static std::array<real, width> each(const F& f) {
    std::array<real, width> all{};
    for (int c = 0; c < width; ++c) all[c] = static_cast<real>(f(c));
    return all;
  }

  /// Local. For each column c, the sum of `term(i, c)` over its entries i.
  template <class Term>
  lanes sum(const Term& term) {
    lanes totals{};
    rows_.in_pieces(totals, [&](entry_index begin, entry_index end, double* sums) {
      const Term f = term;
      lanes mine{};
      for (entry_index i = begin * width; i < end * width; i += width) {
        vectorised_for(0, width,
                       [&](entry_index c) { mine[c] += std::real(f(i + c, static_cast<int>(c))); });
      }
      for (int c = 0; c < width; ++c) sums[c] += mine[c];
    });
    return totals;
  }

  lanes dots(const T* u, const T* v) {
    return this->reduce(sum([=](entry_index i, int) { return real_product(u[i], v[i]); }));
  }

  /// Interleaves `scale` times x and the residual, whose squared norms it returns.
  lanes start(std::span<const T> b, std::span<const T> x, const lanes& scale) {
    const auto scaled = [by = each([&](int c) { return scale[c]; }),
                         n = this->loops.size() / width](std::span<const T> v, entry_index i,
                                                         int c) {
      return by[c] == 0 ? T{} : by[c] * v[c * n + i / width];
    };
    const lanes sizes = this->reduce(
        sum([=, to = x_](entry_index i, int c) { return std::abs(to[i] = scaled(x, i, c)); }));
    if (sizes != lanes{}) this->multiply(x_, q_);
    return this->reduce(sum([=, r = r_, q = q_](entry_index i, int c) {
      r[i] = scaled(b, i, c) - q[i];
      return real_product(r[i], r[i]);
    }));
  }

  batched_sums rows_{this->loops.size() / width, this->team().threads()};
  T* x_;
  T* r_;
  T* p_;
  T* q_;  // A p, and before it z
};

}  // namespace sparloom::detail
