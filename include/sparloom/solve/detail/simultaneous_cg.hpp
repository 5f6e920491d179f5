#pragma once

// CG on several right sides at once. Each has its own coefficients, as if it were alone, but a
// matrix entry is loaded once for all of them. It trusts its recursive residuals; the caller
// puts each result to the acceptance test, and deals with every kind of failure.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>

#include <sparloom/solve/detail/control/linear_system.hpp>
#include <sparloom/solve/detail/control/system_facts.hpp>
#include <sparloom/storage/storages.hpp>

namespace sparloom::detail {

/// What CG has done for one column.
struct column_progress {
  int iterations = 0;
  std::optional<last_stretch> stretch{};  ///< if it has reached its goal
};

/// Vectors are interleaved: entry i of column c is at i · `width` + c. Every function is
/// collective.
template <Scalar T>
class simultaneous_cg : linear_system<T> {
 public:
  static constexpr int width = interleaved::width;
  using lanes = std::array<double, width>;

  /// `a` and `m` are interleaved forms. It borrows `space`.
  simultaneous_cg(const any_operator<T>& a, const any_operator<T>& m, workspace<T>& space)
      : linear_system<T>(a.team(), a.local_rows(), a, m, nullptr, space),
        x_(this->make_vector().data()),
        r_(this->make_vector().data()),
        p_(this->make_vector().data()),
        q_(this->make_vector().data()) {
    sync_errors(this->team());
  }

  /// For one call. `b` and `x` hold up to `width` columns, one after another, whose b have the
  /// norms `b_norms`. A column on which CG is not definite keeps its x, and has no iterations.
  std::array<column_progress, width> solve(std::span<const T> b, std::span<T> x,
                                           std::span<const double> b_norms,
                                           const solve_options& options) {
    for (std::size_t c = 0; c < b_norms.size(); ++c) {
      if (!is_finite(b_norms[c]) || b_norms[c] == 0) continue;
      scale_[c] = normaliser<real>(b_norms[c]);
      b_norms_[c] = scale_[c] * b_norms[c];
      goal_[c] = std::max(std::max(options.rtol, epsilon) * b_norms_[c], scale_[c] * options.atol);
    }
    start(b, x);
    for (int k = 1; k <= options.max_iterations && !this->must_stop(); ++k) {
      const auto going =
          each([&](int c) { return iterations_[c] == k - 1 && std::sqrt(rr_[c]) > goal_[c]; });
      if (going == factors{}) break;
      step(k, going);
      const auto residuals =
          each([&](int c) { return iterations_[c] == k ? std::sqrt(rr_[c]) / b_norms_[c] : 0; });
      if (options.monitor)
        this->attempt([&] { return options.monitor({k, std::ranges::max(residuals)}); });
    }
    this->reduce(0.0);  // where the monitor's last exception comes out
    finish(x);
    std::array<column_progress, width> done{};
    for (int c = 0; c < width; ++c) {
      done[c].iterations = iterations_[c];
      if (iterations_[c] > 0 && waypoint_[c] > 0 && std::sqrt(rr_[c]) <= goal_[c])
        done[c].stretch = {std::sqrt(moved_[c]) / scale_[c], std::sqrt(rr_[c] / waypoint_[c])};
    }
    return done;
  }

 private:
  using real = real_t<T>;
  using factors = std::array<real, width>;
  static constexpr double epsilon = std::numeric_limits<real>::epsilon();

  template <class F>
  static factors each(const F& f) {
    factors all{};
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

  /// Interleaves the scaled x and residual.
  void start(std::span<const T> b, std::span<const T> x) {
    const auto scaled = [by = each([&](int c) { return scale_[c]; }),
                         n = this->loops.size() / width](std::span<const T> v, entry_index i,
                                                         int c) {
      return by[c] == 0 ? T{} : by[c] * v[c * n + i / width];
    };
    const lanes sizes = this->reduce(
        sum([=, to = x_](entry_index i, int c) { return std::abs(to[i] = scaled(x, i, c)); }));
    if (sizes != lanes{}) this->multiply(x_, q_);
    rr_ = this->reduce(sum([=, r = r_, q = q_](entry_index i, int c) {
      r[i] = scaled(b, i, c) - q[i];
      return real_product(r[i], r[i]);
    }));
  }

  /// Iteration `k`, on the columns where `going` is not 0.
  void step(int k, const factors& going) {
    this->precondition(r_, q_, std::sqrt(std::ranges::max(rr_)));
    const lanes before = std::exchange(rz_, dots(r_, q_));
    const factors beta =
        each([&](int c) { return going[c] != 0 && k > 1 ? rz_[c] / before[c] : 0; });
    const lanes pp = sum([=, p = p_, z = q_](entry_index i, int c) {
      p[i] = z[i] + beta[c] * p[i];
      return real_product(p[i], p[i]);
    });
    this->multiply(p_, q_);
    std::array<double, std::size_t{2} * width> pq{};  // and then ‖p‖²
    std::ranges::copy(
        sum([p = p_, q = q_](entry_index i, int) { return real_product(p[i], q[i]); }), pq.begin());
    std::ranges::copy(pp, pq.begin() + width);
    pq = this->reduce(pq);
    factors alpha{};
    for (int c = 0; c < width; ++c) {
      if (going[c] == 0) continue;
      const bool definite = rz_[c] / pq[c] > 0 && (k == 1 || beta[c] > 0);
      iterations_[c] = definite ? k : -1;
      if (definite) alpha[c] = static_cast<real>(rz_[c] / pq[c]);
      if (waypoint_[c] == 0 && std::sqrt(rr_[c]) <= last_stretch::span * goal_[c])
        waypoint_[c] = rr_[c];
      if (waypoint_[c] > 0) moved_[c] += real_product(alpha[c], alpha[c]) * pq[width + c];
    }
    rr_ = this->reduce(sum([=, x = x_, r = r_, p = p_, q = q_](entry_index i, int c) {
      x[i] += alpha[c] * p[i];
      r[i] -= alpha[c] * q[i];
      return real_product(r[i], r[i]);
    }));
  }

  void finish(std::span<T> x) {
    const factors back = each([&](int c) {
      if (iterations_[c] < 0 || !is_finite(rr_[c])) iterations_[c] = 0;
      return iterations_[c] > 0 ? 1 / scale_[c] : 0;
    });
    sum([=, from = x_, n = this->loops.size() / width](entry_index i, int c) {
      if (back[c] != 0) x[c * n + i / width] = back[c] * from[i];
      return 0;
    });
  }

  lanes scale_{};    // a power of two, or 0 for a column that takes no part
  lanes b_norms_{};  // scaled, like the next five
  lanes goal_{};
  lanes rr_{};
  lanes rz_{};
  lanes waypoint_{};  // ‖r‖² where the last stretch began
  lanes moved_{};     // Σ ‖α p‖² since then
  std::array<int, width> iterations_{};
  batched_sums rows_{this->loops.size() / width, this->team().threads()};
  T* x_;
  T* r_;
  T* p_;
  T* q_;  // A p, and before it z
};

}  // namespace sparloom::detail
