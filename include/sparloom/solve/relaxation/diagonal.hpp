#pragma once

// What smoothers and AMG want to know about a square matrix.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include <sparloom/core/hash.hpp>
#include <sparloom/core/lapack.hpp>
#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/matrix/setup/state.hpp>
#include <sparloom/solve/vector/vectors.hpp>

namespace sparloom::detail {

/// Local. Refuses a matrix on which `method` cannot relax.
template <Scalar T>
void check_relaxable(const local_matrix<T>& a, const diagonal_and_l1_norms<T>& facts,
                     std::string_view method) {
  if (a.rows.owners.size() != a.cols.owners.size()) {
    fail(method, " needs a square matrix, not one of ", a.rows.owners.size(), " x ",
         a.cols.owners.size());
  }
  if (a.rows.owners != a.cols.owners) fail(method, " needs x and y to have the same owners");
  for (local_index i = 0; i < a.rows.owned(); ++i) {
    if (facts.diagonal[i] != T{} || facts.l1_norm[i] == 0) continue;
    fail(method, " divides by the diagonal, which is zero in row ", a.rows.global(i),
         " (counted from 0). Solve without a preconditioner, or reorder the rows to fill the "
         "diagonal; for a saddle point, apply ",
         method, " to the definite block alone");
  }
}

/// The operator S A S, where S = |diagonal|^(-1/2), on which spectra and symmetry are judged.
/// Its start vectors are hashes of the global index, so results do not depend on the ranks.
template <Scalar T>
class scaled_probe {
 public:
  /// `multiply(x, y, then)` is A's product.
  using product = std::function<void(const T*, T*, const epilogue<T>&)>;

  scaled_probe(any_team team, product multiply, const buffer<T>& diagonal, global_index first)
      : team_(std::move(team)),
        multiply_(std::move(multiply)),
        loops_(std::ssize(diagonal), team_.threads()),
        first_(first),
        root_(diagonal.size()),
        u_(diagonal.size()),
        v_(diagonal.size()),
        w_(diagonal.size()) {
    loops_.for_each([d = diagonal.data(), root = root_.data()](entry_index i) {
      root[i] = std::sqrt(std::abs(d[i]));
    });
  }

  /// Collective. |⟨v, A u⟩ − ⟨A v, u⟩| against its rounding error: near 1 if A is Hermitian.
  double asymmetry_in_roundoffs() {
    T* u = fill_random(u_, 1);
    T* v = fill_random(v_, 2);
    sync_errors(team_);
    multiply_(u, w_.data(), {});
    const double forward = loops_.dot(v, w_.data());
    const double size = loops_.sum([v, w = w_.data()](entry_index i) {
      return real_product(v[i], w[i]) * real_product(v[i], w[i]);
    });
    multiply_(v, w_.data(), {});
    const double gap = std::abs(total(forward - loops_.dot(u, w_.data())));
    const double noise = std::numeric_limits<real_t<T>>::epsilon() * std::sqrt(total(size));
    return gap == 0 ? 0 : gap / noise;
  }

  /// Collective. Lanczos' estimate, from below, of the spectral radius of D⁻¹A for Hermitian A.
  /// It runs on |D|⁻¹A in the |D| inner product, which needs no square roots.
  /// It stops early once the estimate is `enough`.
  double lanczos_radius(double enough) {
    constexpr int steps = 8;
    std::array<double, steps> alphas{};
    std::array<double, steps> betas{};
    double radius = 0;
    T* now = fill_random(u_, 1);
    T* before = v_.data();
    T* const w = w_.data();
    const real_t<T>* root = root_.data();
    loops_.for_each([=](entry_index i) { before[i] = T{}; });
    double norm = std::sqrt(sum_all(team_, loops_.sum([=](entry_index i) {
      return real_product(root[i] * now[i], root[i] * now[i]);
    })));

    constexpr double exhausted = 1e-5;
    double previous_norm = 1;
    for (int k = 0; k < steps && radius < enough && norm > exhausted * previous_norm; ++k) {
      multiply_(now, w, {});
      const double alpha = total(loops_.dot(now, w)) / (norm * norm);
      const auto a = static_cast<real_t<T>>(alpha);
      const auto b = static_cast<real_t<T>>(norm * norm / (previous_norm * previous_norm));
      previous_norm = norm;
      norm = std::sqrt(total(loops_.sum([=](entry_index i) {
        const real_t<T> d = root[i] * root[i];
        before[i] = w[i] / (d == 0 ? infinity : d) - a * now[i] - b * before[i];
        return real_product(root[i] * before[i], root[i] * before[i]);
      })));
      std::swap(now, before);
      alphas[k] = alpha;
      betas[k] = norm / previous_norm;
      auto ritz_values = alphas;
      auto scratch = betas;
      int info = 0;
      lapack::sterf(k + 1, ritz_values.data(), scratch.data(), info);
      radius = std::max(-ritz_values.front(), ritz_values[k]);
    }
    return radius;
  }

 private:
  static constexpr real_t<T> infinity = std::numeric_limits<real_t<T>>::infinity();

  /// Collective, and without a vote: nothing can fail between two steps.
  [[nodiscard]] double total(double mine) const {
    team_.reduce({&mine, 1}, reduction::sum);
    return mine;
  }

  T* fill_random(buffer<T>& v, std::uint64_t seed) {
    loops_.for_each(
        [out = v.data(), root = root_.data(), key = hash(seed) + first_](entry_index i) {
          T value = static_cast<real_t<T>>(uniform(key + i) - 0.5);
          if constexpr (is_complex<T>) value.imag(static_cast<real_t<T>>(uniform(~key - i) - 0.5));
          out[i] = value / (root[i] == 0 ? infinity : root[i]);
        });
    return v.data();
  }

  any_team team_;
  product multiply_;
  vector_loops loops_;
  global_index first_;
  buffer<real_t<T>> root_;
  buffer<T> u_;
  buffer<T> v_;
  buffer<T> w_;
};

/// Rounding in assembly leaves symmetric matrices asymmetric by some digits; this is far above it.
template <Scalar T>
bool is_hermitian(scaled_probe<T>& probe) {
  return probe.asymmetry_in_roundoffs() < 1 / std::sqrt(std::numeric_limits<real_t<T>>::epsilon());
}

/// Collective. A bound on the spectral radius of D⁻¹A that errs upwards, since too small a value
/// makes a smoother diverge: Gershgorin's, or for Hermitian A a padded Lanczos estimate if less.
template <Scalar T>
double lambda_max_bound(const any_team& team, const diagonal_and_l1_norms<T>& facts,
                        scaled_probe<T>& probe, bool hermitian) {
  double gershgorin = 1;
  for (std::size_t i = 0; i < facts.diagonal.size(); ++i) {
    if (facts.diagonal[i] == T{}) continue;
    gershgorin = std::max<double>(gershgorin, facts.l1_norm[i] / std::abs(facts.diagonal[i]));
  }
  gershgorin = max_all(team, gershgorin);
  if (!hermitian) return gershgorin;
  constexpr double padding = 1.1;
  return std::clamp(padding * probe.lanczos_radius(gershgorin / padding), 1.0, gershgorin);
}

}  // namespace sparloom::detail
