#pragma once

// AMG takes the constant for the smooth vector. Where the units or signs of the unknowns make that
// wrong, it finds the smooth vector v and sets up on diag(v)ᴴ A diag(v), as adaptive smoothed
// aggregation does (Brezina et al., 2004).

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/scaling/potentials.hpp>
#include <sparloom/solve/detail/relaxation/diagonal.hpp>
#include <sparloom/solve/krylov_solver.hpp>

namespace sparloom::detail {

/// With sᵢ = (A v)ᵢ / (aᵢᵢ vᵢ): the means over the rows of what is in each.
struct smoothness {
  double excess = 0;       ///< Re s above 0: boundary conditions and shifts, which do no harm
  double deficit = 0;      ///< the rest of |s|, which diagonal dominance rules out
  double deficient = 0;    ///< rows that have any
  double flipped = 0;      ///< rows whose off-diagonal entries of the diagonal's sign make up 45%
  double positive = 0;     ///< rows that have any such entry
  double balanced = 0;     ///< rows with s = 0
  double undominated = 0;  ///< rows with Σⱼ≠ᵢ|aᵢⱼ| > |aᵢᵢ|

  [[nodiscard]] double roughness() const { return excess + deficit; }

  /// Whether v shows A to be diagonally dominant. Eliminating boundary values leaves some deficit
  /// where there are positive off-diagonals, but only next to the boundary; the other rows then
  /// balance, unless a shift adds to the excess.
  [[nodiscard]] bool dominant(bool m_matrix) const {
    if (m_matrix) return deficit <= 0.02 * excess;
    return deficit <= (balanced > 0.5 || deficient < 0.03 ? 0.5 : 0.2) * excess && deficient < 0.15;
  }
};

/// Collective. `ratio(i)` is sᵢ. The counts of rows hold only for the constant.
template <Scalar T, class Ratio>
smoothness smoothness_of(const setup_matrix<T>& a, const Ratio& ratio) {
  constexpr double rounding = 1e-4;
  std::array<double, 8> sums{};
  batched_sums(a.local_rows(), a.team().threads())
      .in_pieces(sums, [&, d = a.diagonal(), l1_norms = a.l1_norms()](
                           entry_index i, entry_index end, double* total) {
        std::array<double, 8> to{};
        for (; i < end; ++i) {
          if (d[i] == T{}) continue;
          const T s = ratio(i);
          const double off_diagonal = l1_norms[i] / std::abs(d[i]) - 1;
          const double positive = (off_diagonal + std::real(s) - 1) / 2;
          to[0] += 1;
          if (std::abs(s) < 1e-12) {  // as in most rows, where the sign of s is that of rounding
            to[6] += 1;
          } else {
            const double deficit =
                std::max<double>(-std::real(s), 0) + std::abs(std::imag(s)) - rounding;
            to[1] += std::clamp<double>(std::real(s), 0, 1);
            to[2] += std::clamp(deficit, 0.0, 1.0);
            to[3] += static_cast<int>(deficit > 0);
            to[6] += static_cast<int>(std::abs(s) < rounding);
          }
          to[4] += static_cast<int>(positive > 0.45 * off_diagonal + rounding);
          to[5] += static_cast<int>(positive > rounding);
          to[7] += static_cast<int>(off_diagonal > 1 + rounding);
        }
        std::transform(to.begin(), to.end(), total, total, std::plus{});
      });
  sum_each(a.team(), sums);
  const double rows = std::max(sums[0], 1.0);
  return {sums[1] / rows, sums[2] / rows, sums[3] / rows, sums[4] / rows,
          sums[5] / rows, sums[6] / rows, sums[7] / rows};
}

/// Every function is collective.
template <Scalar T>
class smooth_vector_search {
 public:
  using real = real_t<T>;

  explicit smooth_vector_search(const setup_matrix<T>& a)
      : a_(a), d_(a.diagonal()), multiply_(a), product_(a.local_rows()) {}

  /// One on the rows that take part.
  [[nodiscard]] std::vector<T> constant() const {
    std::vector<T> v(d_.size());
    std::ranges::transform(d_, v.begin(), [](T d) { return d == T{} ? T{} : T{1}; });
    return v;
  }

  smoothness measure(const std::vector<T>& v) {
    sync_errors(a_.team());
    multiply_(v.data(), product_.data());
    return smoothness_of(a_, [&](entry_index i) { return product_[i] / times(d_[i], v[i]); });
  }

  /// The signs, or phases, that make the strongest entries opposite to the diagonal. A few are not
  /// meant to be, so each row then takes the phase that its neighbours together ask for.
  std::vector<T> signs() {
    const std::vector<real> scale = unit_scale();
    std::vector<T> v(scale.begin(), scale.end());
    const auto links = sign_links(with_ghosts_of<real>(a_, scale));
    for (std::size_t i = 0; const auto p : potential_forest<T>(a_, links).run())
      v[i++] *= static_cast<T>(p / std::abs(p));
    sync_errors(a_.team());
    for (int sweep = 0; sweep < 6; ++sweep) {
      multiply_(v.data(), product_.data());
      for (std::size_t i = 0; i < v.size(); ++i) {
        const T asked = d_[i] == T{} ? T{} : real{1.05F} * v[i] - product_[i] / d_[i];
        if (asked != T{}) v[i] = scale[i] * asked / std::abs(asked);
      }
    }
    for (T& entry : v) entry = entry == T{} ? T{} : entry / std::abs(entry);
    return v;
  }

  /// |aᵢᵢ|^(−1/2), which undoes any scaling of a matrix whose diagonal was constant.
  [[nodiscard]] std::vector<real> unit_scale() const {
    std::vector<real> scale(d_.size());
    std::ranges::transform(d_, scale.begin(),
                           [](T d) { return d == T{} ? 0 : 1 / std::sqrt(std::abs(d)); });
    return scale;
  }

  /// Damped Jacobi on A v = f, or 0 without f.
  void relax(std::vector<T>& v, int sweeps, double lambda_max, const T* f = nullptr) {
    std::vector<T> inverse(d_.size());
    std::ranges::transform(d_, inverse.begin(), [](T d) { return d == T{} ? T{} : T{1} / d; });
    sync_errors(a_.team());
    const auto weight = static_cast<real>(std::min(0.9, 1.6 / lambda_max));
    for (int sweep = 0; sweep < sweeps; ++sweep, std::swap(v, product_)) {
      multiply_(v.data(), product_.data(),
                {.omega = -weight, .d = inverse.data(), .b = f, .u = v.data()});
    }
  }

  /// Makes `v` fit to scale by: within a right angle of `before`, and not below `least` times it.
  /// Returns the share of the rows that were not.
  double keep_near(std::vector<T>& v, const std::vector<T>& before, real least) const {
    global_index turned = 0;
    for (std::size_t i = 0; i < v.size(); ++i) {
      if (d_[i] == T{}) continue;
      const T ratio = v[i] / before[i];
      if (std::real(ratio) >= least) continue;
      turned += std::real(ratio) > 0 ? 0 : 1;
      v[i] = before[i] * (is_finite(ratio) ? std::max(std::abs(ratio), least) : least);
    }
    return static_cast<double>(sum_all(a_.team(), turned)) / static_cast<double>(a_.rows());
  }

 private:
  /// An entry's weight is its size at a unit diagonal, over the largest in its row or its column.
  [[nodiscard]] buffer<potential_link<wide_t<T>>> sign_links(const std::vector<real>& scale) const {
    const local_csr<T>& entries = state_of(a_).a.entries;
    const auto size = [&](local_index i, local_index j, T value) {
      return i == j ? 0 : scale[i] * std::abs(value) * scale[j];
    };
    std::vector<real> largest(d_.size());
    entries.visit([&](local_index i, local_index j, T value) {
      largest[i] = std::max(largest[i], size(i, j, value));
    });
    largest = with_ghosts_of<real>(a_, largest);
    buffer<potential_link<wide_t<T>>> links(entries.values.size());
    auto link = links.begin();
    entries.visit([&](local_index i, local_index j, T value) {
      *link = {1, 0};
      if (const real mine = size(i, j, value); mine > 0) {
        const wide_t<T> ratio = -conjugate(value / d_[i]);
        *link = {ratio / std::abs(ratio),
                 static_cast<float>(mine / std::max(largest[i], largest[j]))};
      }
      ++link;
    });
    return links;
  }

  setup_matrix<T> a_;
  std::span<const T> d_;
  setup_product<T> multiply_;
  std::vector<T> product_;
};

template <Scalar T>
struct smooth_vector {
  std::optional<std::vector<T>> v{};  ///< empty for the constant
  bool certain = true;                ///< or else a hierarchy built on it should be tried
};

/// Collective. For a matrix that is nearly Hermitian. If A is diagonally dominant with the constant
/// as its witness, this reads only its row sums.
template <Scalar T>
smooth_vector<T> find_smooth_vector(const setup_matrix<T>& a) {
  constexpr double smooth = 0.05;
  const smoothness of_constant = smoothness_of(a, [&norms = state_of(a).norms()](entry_index i) {
    return norms.row_sum[i] / norms.diagonal[i];
  });
  const bool m_matrix = of_constant.positive < 0.01 || of_constant.undominated < 0.01;
  const bool signs_amiss =
      of_constant.flipped > 0.1 || (of_constant.positive > 0 && of_constant.undominated < 0.01);
  if (!signs_amiss && of_constant.dominant(m_matrix)) return {};
  smooth_vector_search<T> search(a);
  std::vector<T> v = search.constant();
  smoothness best = of_constant;
  bool changed = false;
  const auto consider = [&](std::vector<T> other) {
    const smoothness found = search.measure(other);
    if (!(found.roughness() < 0.9 * best.roughness())) return;
    best = found;
    v = std::move(other);
    changed = true;
  };
  const auto consider_scaled = [&](std::vector<T> signs) {
    for (std::size_t i = 0; const auto scale : search.unit_scale()) signs[i++] *= scale;
    if (!best.dominant(m_matrix) || best.roughness() > smooth) consider(std::move(signs));
  };
  consider_scaled(v);
  if (signs_amiss || is_complex<T>) {
    const std::vector<T> signs = search.signs();
    consider(signs);
    consider_scaled(signs);
  }
  if (best.dominant(m_matrix))
    return {changed && best.roughness() < 5 * smooth ? std::optional(std::move(v)) : std::nullopt};
  std::vector<T> relaxed = v;
  search.relax(relaxed, 10, lambda_max_bound(a, true));
  const double turned = search.keep_near(relaxed, v, 1e-6F);
  const smoothness found = search.measure(relaxed);
  if (turned > 0.01 ||
      !(found.deficit < smooth / 10 || found.deficit < best.deficit / 2 || m_matrix))
    return {};
  if (!changed && best.deficient < 0.05) return {std::nullopt, false};
  return {std::move(relaxed), false};
}

/// The outcome of trying a cycle on B y = diag(B) 1, which is a step of inverse iteration.
template <Scalar T>
struct cycle_trial {
  double rate;              ///< of the residual, for each iteration
  std::vector<T> smoother;  ///< y, relaxed and positive: a smoother vector than the constant
};

/// Collective.
template <Scalar T>
cycle_trial<T> try_cycle(const setup_matrix<T>& b, const any_operator<T>& cycle) {
  constexpr int steps = 8;
  const double lambda_max = lambda_max_bound(b, true);
  // The shift keeps a singular matrix solvable.
  constexpr real_t<T> shift = 1000 * std::numeric_limits<real_t<T>>::epsilon();
  const std::vector<T> f(b.diagonal().begin(), b.diagonal().end());
  const auto shifted = [&, a = b.matrix()](std::span<const T> x, std::span<T> y) {
    a.apply(x, y, unchecked);
    for (std::size_t i = 0; i < f.size(); ++i) y[i] += shift * times(f[i], x[i]);
  };
  const krylov<T> solver(krylov_method::flexible_cg,
                         any_operator<T>(b.team(), b.local_rows(), shifted), cycle);
  std::vector<T> y(f.size());
  std::vector<double> residuals;
  solve_options options{.rtol = 0, .fixed_steps = steps};
  options.monitor = [&](const iteration& now) { residuals.push_back(now.relative_residual); };
  static_cast<void>(solver.solve(f, y, options));
  const double rate = residuals.size() < steps
                          ? 0
                          : std::pow(residuals.back() / residuals.front(), 1.0 / (steps - 1));
  smooth_vector_search<T> search(b);
  const std::vector<T> ones = search.constant();
  search.keep_near(y, ones, 1);
  search.relax(y, 10, lambda_max, f.data());
  search.keep_near(y, ones, 1);
  return {rate, std::move(y)};
}

}  // namespace sparloom::detail
