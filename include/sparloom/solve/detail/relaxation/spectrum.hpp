#pragma once

// Symmetry and λmax(D⁻¹A), from products with hashed vectors.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <string_view>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/solve/detail/vector/vectors.hpp>

namespace sparloom::detail {

/// Entry `i` of the vector that `key` names, whose parts lie within ±½.
template <Scalar T>
T hashed(std::uint64_t key, entry_index i) {
  T value = static_cast<real_t<T>>(uniform(key + i) - 0.5);
  if constexpr (is_complex<T>) value.imag(static_cast<real_t<T>>(uniform(~key - i) - 0.5));
  return value;
}

/// The operator S A S, where S = |diagonal|^(-1/2), on which spectra and symmetry are judged.
/// Its start vectors are hashes of the global index, so results do not depend on the ranks.
template <Scalar T>
class scaled_probe {
 public:
  /// `multiply(x, y)` is A's product.
  using product = std::function<void(const T*, T*)>;

  scaled_probe(any_team team, product multiply, std::span<const T> diagonal, global_index first)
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

  /// Collective. |⟨v, A u⟩ − ⟨A v, u⟩| / ‖v ∘ A u‖, which estimates ‖A − Aᴴ‖ / ‖A‖ in the Frobenius
  /// norm.
  double asymmetry() {
    T* u = fill_random(u_, 1);
    T* v = fill_random(v_, 2);
    sync_errors(team_);
    multiply_(u, w_.data());
    const double forward = loops_.dot(v, w_.data());
    const double size = loops_.sum([v, w = w_.data()](entry_index i) {
      return real_product(v[i], w[i]) * real_product(v[i], w[i]);
    });
    multiply_(v, w_.data());
    std::array sums{forward - loops_.dot(u, w_.data()), size};
    team_.reduce(sums, reduction::sum);
    const double gap = std::abs(sums[0]);
    const double scale = std::sqrt(sums[1]);
    return gap == 0 ? 0 : gap / scale;
  }

  /// Collective. Lanczos' estimate, from below, of the spectral radius of D⁻¹A for Hermitian A.
  /// It runs on |D|⁻¹A in the |D| inner product, which needs no square roots.
  /// It stops early once the estimate is `enough`. A vector's norm is summed with the next step's
  /// ⟨v, A v⟩, so a step makes one reduction. It allocates nothing, and must follow a checked
  /// reduction.
  double lanczos_lambda_max(double enough) {
    constexpr int steps = 8;
    std::array<double, steps> alphas{};
    std::array<double, steps> betas{};
    double lambda_max = 0;
    T* now = fill_random(u_, 1);
    T* before = v_.data();
    T* const w = w_.data();
    const real_t<T>* root = root_.data();
    loops_.for_each([=](entry_index i) { before[i] = T{}; });
    double square =
        loops_.sum([=](entry_index i) { return real_product(root[i] * now[i], root[i] * now[i]); });

    constexpr double exhausted = 1e-5;
    double previous_norm = 1;
    for (int k = 0; k < steps && lambda_max < enough; ++k) {
      multiply_(now, w);
      std::array sums{square, loops_.dot(now, w)};
      team_.reduce(sums, reduction::sum);
      const double norm = std::sqrt(sums[0]);
      if (is_nan(norm) || norm <= exhausted * previous_norm) break;
      alphas[k] = sums[1] / (norm * norm);
      if (k > 0) betas[k - 1] = norm / previous_norm;
      const auto a = static_cast<real_t<T>>(alphas[k]);
      const auto b = static_cast<real_t<T>>(norm * norm / (previous_norm * previous_norm));
      previous_norm = norm;
      square = loops_.sum([=](entry_index i) {
        const real_t<T> d = root[i] * root[i];
        before[i] = w[i] / (d == 0 ? infinity : d) - a * now[i] - b * before[i];
        return real_product(root[i] * before[i], root[i] * before[i]);
      });
      std::swap(now, before);
      auto ritz_values = alphas;
      auto scratch = betas;
      int info = 0;
      lapack::sterf(k + 1, ritz_values.data(), scratch.data(), info);
      lambda_max = std::max(-ritz_values.front(), ritz_values[k]);
    }
    return lambda_max;
  }

 private:
  static constexpr real_t<T> infinity = std::numeric_limits<real_t<T>>::infinity();

  T* fill_random(buffer<T>& v, std::uint64_t seed) {
    loops_.for_each(
        [out = v.data(), root = root_.data(), key = hash(seed) + first_](entry_index i) {
          out[i] = hashed<T>(key, i) / (root[i] == 0 ? infinity : root[i]);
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

/// The asymmetry that CG bears: that of data which have passed through single precision.
template <Scalar T>
inline constexpr double nearly_hermitian = std::is_same_v<real_t<T>, float> ? 3.5e-4 : 1e-6;

}  // namespace sparloom::detail
