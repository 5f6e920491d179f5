#pragma once

// The library's smoothers. Jacobi, l1-Jacobi and Chebyshev need nothing but products, so they give
// the same result on any layout, rank count and thread count.

#include <optional>

#include <sparloom/solve/smoother.hpp>

namespace sparloom {

/// Damped Jacobi. The default weight, 4 / (3 ρ(D⁻¹A)), converges on any definite matrix.
struct jacobi {
  int sweeps = 1;
  std::optional<double> weight{};

  template <Scalar T>
  [[nodiscard]] any_smoother<T> prepare(const smoother_input<T>& input) const;

  static void list(auto& self, auto& table) {
    table.number("sweeps", self.sweeps, {1, 1000},
                 "the sweeps before and after a coarse correction");
    table.number("weight", self.weight, {0}, "the damping");
  }
};

/// Jacobi with each row's absolute sum for its diagonal. It converges on any definite matrix
/// without an eigenvalue estimate.
struct l1_jacobi {
  int sweeps = 1;

  template <Scalar T>
  [[nodiscard]] any_smoother<T> prepare(const smoother_input<T>& input) const;

  static void list(auto& self, auto& table) {
    table.number("sweeps", self.sweeps, {1, 1000},
                 "the sweeps before and after a coarse correction");
  }
};

/// The polynomial in D⁻¹A that is smallest on the top of the spectrum, from `lower` · ρ up to ρ.
struct chebyshev {
  int degree = 2;
  double lower = 0.2;

  template <Scalar T>
  [[nodiscard]] any_smoother<T> prepare(const smoother_input<T>& input) const;

  static void list(auto& self, auto& table) {
    table.number("degree", self.degree, {1, 1000}, "the degree of the polynomial");
    table.number("lower", self.lower, {0, 1, true},
                 "the lower end of its interval, over the upper");
  }
};

/// The direction of Gauss–Seidel's `pre` sweeps. Its `post` sweeps go the opposite way.
enum class sweep {
  forward,
  backward,
  symmetric  ///< forward and then backward
};

/// l1 Gauss–Seidel: each thread sweeps one run of rows, and the diagonal grows where a row leans on
/// other threads or ranks. It converges on any definite matrix, but its result depends on the rank
/// and thread counts. It keeps a copy of the rank's rows.
struct gauss_seidel {
  sweep order = sweep::symmetric;
  int sweeps = 1;

  /// Whether `pre` on its own is Hermitian when the matrix is.
  [[nodiscard]] bool symmetric() const { return order == sweep::symmetric; }

  template <Scalar T>
  [[nodiscard]] any_smoother<T> prepare(const smoother_input<T>& input) const;

  static void list(auto& self, auto& table) {
    table.choice("order", self.order, {"forward", "backward", "symmetric"},
                 "the direction of the sweeps");
    table.number("sweeps", self.sweeps, {1, 1000},
                 "the sweeps before and after a coarse correction");
  }
};

}  // namespace sparloom
