#pragma once

// Block Golub-Kahan-Lanczos bidiagonalisation, with full reorthogonalisation and thick restarts.
//
// It keeps orthonormal U and V and a small B such that A V = U B, and Aᴴ U = V Bᴴ but for the
// newest block of V. The singular triplets of B approximate those of A, and their residuals
// are the components of Aᴴ u along that block.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <sparloom/matrix/spmm.hpp>
#include <sparloom/spectral/detail/basis.hpp>

namespace sparloom::detail {

template <Scalar T>
class block_lanczos {
 public:
  /// Collective. `a` has no more columns than rows, and entries scaled to about 1. The block size
  /// is the `count` of wanted values, because it bounds the multiplicity that is found.
  block_lanczos(const engine<T>& like, const local_matrix<T>& a, const product_routes& routes,
                int count)
      : team_(like.team()),
        width_(count),
        dimension_(a.cols.owners.size()),
        kept_(narrow<int>(count + std::max<global_index>(count, 8), "the size of a basis")),
        capacity_(capacity_for(kept_, count, dimension_)),
        forward_(wide_engine(like, a, routes, count)),
        backward_(wide_engine(like, adjoint(a, team_.threads()), routes.transposed(), count)),
        U_(team_, a.rows, capacity_),
        V_(team_, a.cols, capacity_ + count),
        B_(static_cast<std::size_t>(capacity_) * capacity_),
        left_(static_cast<std::size_t>(a.rows.owned()) * count, T{}),
        right_(static_cast<std::size_t>(a.cols.owned()) * count, T{}) {
    V_.extend(right_.data(), width_, count);  // zeros, and so a random start
  }

  /// Collective. Fills the bases, and restarts them from the best triplets. Returns the largest
  /// residual among the wanted ones.
  double cycle() {
    std::vector<T> coupling;
    int last = 0;
    while (V_.size() > U_.size() && V_.size() <= capacity_) {
      last = V_.size() - U_.size();
      coupling = step(last);
    }
    const int size = U_.size();
    const int next = V_.size() - size;
    const square_svd<T> ritz = shared_svd(team_, size, B_.data(), capacity_);

    std::vector<T> residuals(static_cast<std::size_t>(next) * width_);
    local_gemm<T>(next, width_, last, 1, {coupling.data(), next}, {&ritz.left[size - last], size},
                  0, residuals.data(), next);
    std::vector<double> squares(width_);
    for (std::size_t k = 0; k < residuals.size(); ++k) squares[k / next] += std::norm(residuals[k]);

    const int kept = std::min(kept_, size);
    U_.compress(size, kept, ritz.left.data());
    V_.compress(size, kept, ritz.right.data());
    std::ranges::fill(B_, T{});
    for (std::size_t k = 0; k < static_cast<std::size_t>(kept); ++k) {
      B_[k * capacity_ + k] = static_cast<real_t<T>>(ritz.values[k]);
    }
    values_.assign(ritz.values.begin(), ritz.values.begin() + width_);
    return max_all(team_, std::sqrt(std::ranges::max(squares)));
  }

  /// The wanted values, after a `cycle`.
  [[nodiscard]] const std::vector<double>& values() const { return values_; }
  /// How many blocks have been multiplied by A.
  [[nodiscard]] int steps() const { return steps_; }

  /// Collective, after a `cycle`. Stores the wanted vectors, and returns their true residuals.
  std::vector<double> extract(dense_rows<T>& u, dense_rows<T>& v) {
    u = {width_, std::vector<T>(left_.size())};
    v = {width_, std::vector<T>(right_.size())};
    U_.copy_to(0, width_, u.values.data(), width_);
    V_.copy_to(0, width_, v.values.data(), width_);
    std::vector<double> residuals(width_);
    const auto add_residual = [&](const buffer<T>& image, const std::vector<T>& vectors) {
      for (std::size_t k = 0; k < image.size(); ++k) {
        const auto value = static_cast<real_t<T>>(values_[k % width_]);
        residuals[k % width_] += std::norm(image[k] - value * vectors[k]);
      }
    };
    sync_errors(team_);
    forward_.multiply(v.values.data(), left_.data());
    add_residual(left_, u.values);
    backward_.multiply(u.values.data(), right_.data());
    add_residual(right_, v.values);
    team_.reduce(residuals, reduction::sum);
    for (double& residual : residuals) residual = std::sqrt(residual);
    return residuals;
  }

 private:
  /// A basis that would nearly fill the space fills it, which ends the work in one cycle.
  static int capacity_for(int kept, global_index width, global_index dimension) {
    const global_index preferred = kept + std::max<global_index>(6 * width, 32);
    const global_index capacity = preferred + width > dimension ? dimension : preferred;
    return static_cast<int>(narrow<int>(capacity + width, "the size of a basis") - width);
  }

  /// Extends U by A times the `count` newest vectors of V, and V by Aᴴ times the result. Returns
  /// the coordinates of that along the vectors that V gains.
  std::vector<T> step(int count) {
    const int first = U_.size();
    V_.copy_to(first, count, right_.data(), width_);
    sync_errors(team_);
    forward_.multiply(right_.data(), left_.data());
    U_.extend(left_.data(), width_, count);
    const std::vector<T> columns = U_.coordinates(0, left_.data(), width_, count);
    for (std::ptrdiff_t c = 0; c < count; ++c) {
      std::copy_n(&columns[c * U_.size()], U_.size(), &B_[(first + c) * capacity_]);
    }

    U_.copy_to(first, count, left_.data(), width_);
    sync_errors(team_);
    backward_.multiply(left_.data(), right_.data());
    const auto room = static_cast<int>(std::min<global_index>(count, dimension_ - V_.size()));
    V_.extend(right_.data(), width_, room);
    ++steps_;
    return V_.coordinates(U_.size(), right_.data(), width_, count);
  }

  any_team team_;
  int width_;
  global_index dimension_;
  int kept_;
  int capacity_;
  engine<T> forward_;
  engine<T> backward_;
  block_basis<T> U_;
  block_basis<T> V_;
  std::vector<T> B_;
  buffer<T> left_;  // a block like those of U
  buffer<T> right_;
  std::vector<double> values_;
  int steps_ = 0;
};

}  // namespace sparloom::detail
