#pragma once

// Seeded systems of each family, with their boundary rows and units, and their dense solutions.

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <vector>

#include "amg/systems.hpp"

namespace test {

using complex = std::complex<double>;

void lapack_lu(const int& rows, const int& cols, complex* a, const int& stride, int* pivots,
               int& info) __asm__("zgetrf_");
void lapack_lu_solve(const char& transpose, const int& rows, const int& cols, const complex* a,
                     const int& stride, const int* pivots, complex* b, const int& b_stride,
                     int& info, std::size_t letters) __asm__("zgetrs_");

/// By LU of the matrix with equilibrated rows, refined with residuals in long double.
inline std::vector<complex> dense_solution(const whole_matrix<complex>& a,
                                           const std::vector<complex>& b) {
  const int n = static_cast<int>(a.rows);
  std::vector<double> largest(n);
  for (const auto& [i, j, value] : a.entries) largest[i] = std::max(largest[i], std::abs(value));
  std::vector<complex> lu(a.rows * a.rows);
  for (const auto& [i, j, value] : a.entries) lu[i + j * n] = value / largest[i];
  std::vector<int> pivots(n);
  int info = 0;
  lapack_lu(n, n, lu.data(), n, pivots.data(), info);
  REQUIRE(info == 0);
  using precise = std::complex<long double>;
  std::vector<complex> x(n);
  for (int step = 0; step < 4; ++step) {
    std::vector<precise> r(b.begin(), b.end());
    for (const auto& [i, j, value] : a.entries) r[i] -= precise(value) * precise(x[j]);
    std::vector<complex> d(n);
    for (int i = 0; i < n; ++i) d[i] = complex(r[i]) / largest[i];
    lapack_lu_solve('N', n, 1, lu.data(), n, pivots.data(), d.data(), n, info, 1);
    for (int i = 0; i < n; ++i) x[i] += d[i];
  }
  return x;
}

enum class family {
  definite,
  indefinite,
  nonsymmetric,
  saddle_point,
  singular,
  inconsistent,
  damped
};

/// All is drawn from the `seed`. The `age` changes the values, and not the pattern.
class random_system {
 public:
  random_system(family of, std::uint64_t seed, int age) : kind(of), key_(seed << 12U), age_(age) {
    side_ = 8 + draw(6);
    unit = std::array{1.0, 2e11, 1e-9, 1e13}[draw(4)];
    penalty = std::array{0.0, 0.0, 1e8, 1e12, 1e30, 1e100}[draw(6)];
    level = std::array{0.0, 1.0, 300.0}[draw(3)];
    contrast_ = std::array{1.0, 100.0, 1e4}[draw(3)];
    kind == family::saddle_point ? add_stokes() : add_diffusion();
    tied = std::ssize(b);
    if (kind == family::singular || kind == family::inconsistent) add_floating_part();
    a = summed(std::ssize(b), entries_);
    hold_boundary();
  }

  /// The solution in the `tied` rows, and in the floating part the one that is zero at its first
  /// node.
  [[nodiscard]] std::vector<complex> solution() const {
    const auto pinned = [&](global_index i) { return tied <= i && i < tied + components_; };
    std::vector<complex> right = b;
    for (global_index i = tied; i < tied + components_; ++i) right[i] = 0;
    return dense_solution(
        changed(a,
                [&](auto i, auto j, complex v) { return pinned(i) ? complex(i == j ? 1 : 0) : v; }),
        right);
  }

  /// The relative error of the worst field, outside the nullspace.
  [[nodiscard]] double error_of(const std::vector<complex>& x,
                                const std::vector<complex>& exact) const {
    std::array<std::array<double, 2>, 2> squares{};
    for (global_index i = 0; i < a.rows; ++i) {
      const complex shift = i < tied ? 0 : x[tied + (i - tied) % components_];
      squares[fields[i]][0] += std::norm(x[i] - shift - exact[i]);
      squares[fields[i]][1] += std::norm(exact[i]);
    }
    return std::sqrt(
        std::max(squares[0][0] / squares[0][1], squares[1][0] / std::max(squares[1][1], 1e-300)));
  }

  global_index draw(global_index bound) { return pick(bound, ++key_); }

  family kind;
  double unit = 1;     ///< of the matrix
  double penalty = 0;  ///< or 0 for identity rows
  double level = 0;    ///< of the boundary values
  global_index tied = 0;
  whole_matrix<complex> a;
  std::vector<complex> b;
  std::vector<int> fields;

 private:
  void link(global_index i, global_index j, double weight) {
    entries_.insert(entries_.end(),
                    {{i, i, weight}, {j, j, weight}, {i, j, -weight}, {j, i, -weight}});
  }

  /// A grid whose middle is stiffer, and whose first row of nodes is the boundary.
  void add_grid(double contrast) {
    const global_index first = std::ssize(b);
    for (global_index k = 0; k < side_ * side_; ++k) {
      const bool inside =
          std::abs(2 * (k % side_) - side_) < 5 && std::abs(2 * (k / side_) - side_) < 5;
      const double weight = unit * (inside ? contrast * (1 + 3 * age_) : 1 + 0.2 * age_);
      if (k % side_ > 0) link(first + k, first + k - 1, weight);
      if (k >= side_) link(first + k, first + k - side_, weight);
      if (k < side_) boundary_.push_back(first + k);
      b.emplace_back(unit * 1e-2 * static_cast<double>(1 + draw(9)));
      fields.push_back(0);
    }
  }

  void add_diffusion() {
    add_grid(contrast_);
    const double wind = unit * static_cast<double>(1 + draw(20)) / 2;
    const double shift = unit * (0.3 + static_cast<double>(draw(100)) / 200);
    for (global_index i = side_; i < side_ * side_; ++i) {
      if (kind == family::indefinite) entries_.push_back({i, i, -shift});
      if (kind == family::damped) entries_.push_back({i, i, shift * complex(-1, 0.3)});
      if (kind == family::nonsymmetric)
        entries_.insert(entries_.end(), {{i, i, wind}, {i, i - side_, -wind}});
    }
  }

  /// Two velocities on a staggered grid, with `unit` as the viscosity and cells of size 100.
  void add_stokes() {
    add_grid(std::sqrt(contrast_));
    add_grid(std::sqrt(contrast_));
    for (global_index k = side_; k + side_ < side_ * side_; ++k) {
      if (k % side_ == side_ - 1) continue;
      const global_index p = std::ssize(b);
      const global_index v = side_ * side_ + k;
      for (const auto& [j, value] :
           {std::pair(k, -100.0), {k + 1, 100.0}, {v, -100.0}, {v + side_, 100.0}})
        entries_.insert(entries_.end(), {{p, j, value}, {j, p, value}});
      b.emplace_back(0);
      fields.push_back(1);
    }
  }

  /// A ring with one unknown at each node, or with two, whose nullspace `solve` is not told.
  void add_floating_part() {
    components_ = 1 + draw(2);
    const global_index rows = 20 * components_;
    for (global_index k = 0; k < rows; ++k) {
      const global_index next = (k + components_) % rows;
      link(tied + k, tied + next, 2 * unit);
      if (components_ == 2) {
        entries_.insert(entries_.end(), {{tied + k, tied + (k ^ 1), 2 * unit},
                                         {tied + k, tied + (next ^ 1), -unit},
                                         {tied + next, tied + (k ^ 1), -unit}});
      }
      const double net = kind == family::inconsistent ? (k % 2 == 0 ? 0.05 : 0.02) : 0;
      b.emplace_back(unit * ((k < rows / 2 ? 0.25 : -0.25) + net));
      fields.push_back(0);
    }
  }

  void hold_boundary() {
    const double diagonal = penalty > 0 ? penalty * unit : 1;
    a = changed(a, [&](auto i, auto j, complex v) {
      if (!std::ranges::binary_search(boundary_, i)) return v;
      return (penalty > 0 ? v : 0) + (i == j ? diagonal : 0);
    });
    for (const global_index i : boundary_)
      b[i] = diagonal * level * (1 + 1e-3 * static_cast<double>(i % 5));
  }

  std::uint64_t key_;
  int age_;
  global_index side_ = 0;
  global_index components_ = 0;  // of the floating part
  double contrast_ = 1;
  std::vector<sparloom::triplet<complex>> entries_;
  std::vector<global_index> boundary_;
};

}  // namespace test
