#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/solve/detail/solver.hpp>
#include <sparloom/solve/detail/vector/basis.hpp>

namespace sparloom::detail {

/// Minimises ‖β e₁ − H y‖ for a Hessenberg matrix H that grows by columns, which Givens rotations
/// keep triangular. Only the constructor allocates.
template <Scalar W>
class hessenberg_problem {
 public:
  explicit hessenberg_problem(std::size_t most)
      : packed_(most * (most + 3) / 2), cosines_(most), sines_(most), g_(most + 1), y_(most) {}

  void start(double beta) {
    size_ = 0;
    g_[0] = beta;
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] double squared_residual() const { return std::norm(g_[size_]); }

  /// Where to write the next column, down to the diagonal.
  [[nodiscard]] W* next_column() { return column(size_); }

  /// Takes that column with the entry `below` it, unless it adds no more than `noise` to the rest.
  bool accept(double below, double noise) {
    W* const h = next_column();
    const int j = size_;
    for (int k = 0; k < j; ++k) {
      const W upper = conjugate(cosines_[k]) * h[k] + sines_[k] * h[k + 1];
      h[k + 1] = cosines_[k] * h[k + 1] - sines_[k] * h[k];
      h[k] = upper;
    }
    const double length = std::hypot(std::abs(h[j]), below);
    if (length <= noise) return false;
    cosines_[j] = h[j] / length;
    sines_[j] = below / length;
    h[j] = length;
    g_[j + 1] = -sines_[j] * g_[j];
    g_[j] *= conjugate(cosines_[j]);
    ++size_;
    return true;
  }

  /// What the columns from `first` up to `end` have added to the minimiser y: R⁻¹ of their part of
  /// the rotated right side.
  std::span<const W> solve(int first, int end) {
    std::fill_n(y_.begin(), first, W{});
    std::copy(g_.begin() + first, g_.begin() + end, y_.begin() + first);
    for (int j = end - 1; j >= 0; --j) {
      y_[j] /= std::real(column(j)[j]);
      for (int k = 0; k < j; ++k) y_[k] -= column(j)[k] * y_[j];
    }
    return std::span(y_).first(end);
  }

 private:
  W* column(std::size_t j) { return packed_.data() + j * (j + 1) / 2; }

  int size_ = 0;
  std::vector<W> packed_;
  std::vector<W> cosines_;
  std::vector<double> sines_;
  std::vector<W> g_;
  std::vector<W> y_;
};

/// Between restarts: A Z = V H, with orthonormal V and Z = M⁻¹V column by column.
template <Scalar T>
class flexible_gmres {
 public:
  explicit flexible_gmres(iteration_control<T>& control)
      : s_(control),
        restart_(s_.options().restart.value_or(30)),
        small_(restart_),
        v_(s_.make_basis(0, restart_ + 1)),
        z_(s_.make_basis(1, s_.preconditioned() ? restart_ : 0)),
        parts_(2 * restart_ + s_.flags) {
    s_.sums.reserve(parts_.size());
  }

  solve_result run() {
    return s_.run(v_[0].data(), [&](double rr) {
      waypoint_ = 0;
      const std::optional<status> reason = expand(std::sqrt(rr));
      if (waypoint_ > 0) {
        add_columns(0, waypoint_, s_.x());
        s_.keep_waypoint();
      }
      add_columns(waypoint_, small_.size(), s_.x());
      return reason;
    });
  }

 private:
  using wide = wide_t<T>;

  std::optional<status> expand(double norm) {
    small_.start(norm);
    for (int j = 0; j < restart_; ++j) {
      T* const v = v_[j].data();
      s_.scale(static_cast<real_t<T>>(1 / norm), v, v);
      if (!z_.empty()) s_.precondition(v, z_[j].data(), 1);
      s_.multiply(z_.empty() ? v : z_[j].data(), v_[j + 1].data());

      const auto [before, after] = orthogonalise(j + 1);
      if (const auto reason = s_.interruption()) return reason;
      if (!is_finite(before)) return status::non_finite;
      norm = std::sqrt(after);
      const double noise = 8 * s_.epsilon * std::sqrt(before);
      if (!small_.accept(norm, noise)) return status::breakdown;

      const auto complete = [&](T* x) { add_columns(0, j + 1, x); };
      if (s_.count_step(small_.squared_residual(), complete)) waypoint_ = j + 1;
      if (s_.looks_converged(small_.squared_residual()) || norm <= noise) return std::nullopt;
      if (const auto reason = s_.interruption()) return reason;
    }
    return std::nullopt;
  }

  /// Makes vector `count` orthogonal to those before it, in a second pass too if the first cancels
  /// most of it. Returns its squared norm before and after.
  std::array<double, 2> orthogonalise(std::size_t count) {
    constexpr double cancelled = 1e-2;
    const basis_view<T> basis{std::span(v_).first(count), s_.sums};
    T* const w = v_[count].data();
    wide* const h = small_.next_column();
    std::fill_n(h, count, wide{});
    const auto pass = [&] {
      basis.overlaps(w, parts_);
      s_.reduce_in_place(std::span(parts_).first(basis.parts() + s_.flags));
      for (std::size_t k = 0; k < count; ++k)
        h[k] += from_parts<wide>(parts_[2 * k], parts_[2 * k + 1]);
      return s_.reduce(basis.subtract(parts_, w));
    };
    const double after = pass();
    double before = after;
    for (std::size_t k = 0; k < count; ++k) before += std::norm(h[k]);
    return {before, after < cancelled * before ? pass() : after};
  }

  /// x += Z y.
  void add_columns(int first, int end, T* x) {
    const std::span<const wide> y = small_.solve(first, end);
    for (std::size_t k = 0; k < y.size(); ++k) {
      parts_[2 * k] = -std::real(y[k]) * s_.unscale();
      parts_[2 * k + 1] = -std::imag(y[k]) * s_.unscale();
    }
    basis_view<T>{std::span(z_.empty() ? v_ : z_).first(y.size()), s_.sums}.subtract(parts_, x);
  }

  iteration_control<T>& s_;
  int restart_;
  int waypoint_ = 0;  // the columns that lead to it, if it is in this cycle
  hessenberg_problem<wide> small_;
  std::span<buffer<T>> v_;
  std::span<buffer<T>> z_;  // none without a preconditioner
  std::vector<double> parts_;
};

template <Scalar T>
solve_result krylov_loop<krylov_method::gmres>::run(iteration_control<T>& control) {
  return flexible_gmres<T>(control).run();
}

}  // namespace sparloom::detail
