#pragma once

// Block Golub-Kahan-Lanczos bidiagonalisation, with full reorthogonalisation and thick restarts.
//
// It keeps orthonormal U and V and a small B such that A V = U B, and Aᴴ U = V Bᴴ but for the
// newest block of V. The singular triplets of B approximate those of A, and their residuals
// are the components of Aᴴ u along that block.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <sparloom/core/blas.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/spmm.hpp>

namespace sparloom::detail {

/// Collective. The decomposition of a small matrix that all ranks hold. Rank 0's is broadcast,
/// because LAPACK may choose different vectors on different processors.
template <Scalar T>
square_svd<T> shared_svd(const any_team& team, int n, const T* a, std::size_t stride) {
  square_svd<T> svd(n, a, stride);
  sync_errors(team);
  backend_of(team).broadcast(std::as_writable_bytes(std::span(svd.values)), 0);
  backend_of(team).broadcast(std::as_writable_bytes(std::span(svd.left)), 0);
  backend_of(team).broadcast(std::as_writable_bytes(std::span(svd.right)), 0);
  return svd;
}

/// Distributed orthonormal vectors, extended by block classical Gram–Schmidt on level-3 BLAS.
/// Blocks of vectors are row-major, as the sparse product has them; small matrices are
/// column-major, and the same on all ranks. Use it inside `agree`. For one vector at a time, see
/// `basis_view`.
template <Scalar T>
class block_basis {
 public:
  block_basis(any_team team, const index_map& along, int capacity)
      : team_(std::move(team)),
        first_(along.first()),
        rows_(along.owned()),
        vectors_(static_cast<std::size_t>(rows_) * capacity) {}

  [[nodiscard]] int size() const { return size_; }

  /// Local. Writes `count` vectors from `first` on into a `block` that is `width` wide.
  void copy_to(int first, int count, T* block, std::size_t width) {
    parallel_for<std::size_t>(rows_, team_.threads(), [&](std::size_t i) {
      for (int c = 0; c < count; ++c) block[i * width + c] = column(first + c)[i];
    });
  }

  /// Collective. Appends `count` vectors, so that the basis spans the first `count` of `block`.
  /// Where those add no new direction, a random one takes its place.
  void extend(const T* block, std::size_t width, int count) {
    parallel_for<std::size_t>(rows_, team_.threads(), [&](std::size_t i) {
      for (int c = 0; c < count; ++c) column(size_ + c)[i] = block[i * width + c];
    });
    constexpr int most_passes = 12;  // two are usual; a block of pure rounding error takes five
    for (int pass = 0; count > 0 && !orthonormalise(count); ++pass) {
      if (pass == most_passes) fail("the Lanczos vectors cannot be made orthogonal");
    }
    size_ += count;
  }

  /// Collective. The coordinates of the first `count` vectors of `block`, along the basis vectors
  /// from `first` on.
  [[nodiscard]] std::vector<T> coordinates(int first, const T* block, int width, int count) {
    return inner_products(first, size_ - first, {block, width, op::transpose}, count);
  }

  /// Local. The thick restart: replaces the first `used` vectors V by the `kept` columns of
  /// V·`mix`. The later vectors move up.
  void compress(int used, int kept, const T* mix) {
    combine(0, used, kept, mix);
    if (kept < used) std::copy(column(used), column(size_), column(kept));
    size_ -= used - kept;
  }

 private:
  T* column(int c) { return vectors_.data() + static_cast<std::size_t>(c) * rows_; }

  /// Collective. `height` basis vectors from `first` on, conjugated, times `count` others.
  std::vector<T> inner_products(int first, int height, factor<T> others, int count) {
    std::vector<T> mine(static_cast<std::size_t>(height) * count);
    local_gemm<T>(height, count, rows_, 1, {column(first), rows_, op::adjoint}, others, 0,
                  mine.data(), height);
    auto* const parts = reinterpret_cast<real_t<T>*>(mine.data());
    std::vector<double> sums(parts, parts + mine.size() * (is_complex<T> ? 2 : 1));
    sum_each(team_, sums);
    std::ranges::transform(sums, parts, [](double sum) { return static_cast<real_t<T>>(sum); });
    return mine;
  }

  /// Replaces `used` vectors from `first` on by `kept` combinations, a strip of rows at a time.
  void combine(int first, int used, int kept, const T* mix) {
    constexpr local_index strip = 4096;
    buffer<T> mixed(static_cast<std::size_t>(std::min(strip, rows_)) * kept);
    for (entry_index i = 0; i < rows_; i += strip) {
      const auto height = static_cast<int>(std::min<entry_index>(strip, rows_ - i));
      local_gemm<T>(height, kept, used, 1, {column(first) + i, rows_}, {mix, used}, 0, mixed.data(),
                    height);
      for (std::ptrdiff_t c = 0; c < kept; ++c) {
        std::copy_n(mixed.data() + c * height, height, column(first + c) + i);
      }
    }
  }

  /// Collective. One pass over the `count` new vectors: Gram-Schmidt against the basis, and then
  /// the eigenvectors of their Gram matrix (Stathopoulos and Wu's SVQB). Returns whether they are
  /// now orthonormal to rounding: σ_min² after the projection is above a quarter of ‖block‖² before
  /// it.
  bool orthonormalise(int count) {
    const factor<T> fresh{column(size_), rows_};
    const std::vector<T> along = inner_products(0, size_, fresh, count);
    local_gemm<T>(rows_, count, size_, -1, {column(0), rows_}, {along.data(), size_}, 1,
                  column(size_), rows_);
    const std::vector<T> gram = inner_products(size_, count, fresh, count);
    square_svd<T> axes = shared_svd(team_, count, gram.data(), count);

    // `length` is ‖block‖² before the projection. An eigenvalue below `lost` is rounding error.
    constexpr double epsilon = std::numeric_limits<real_t<T>>::epsilon();
    double length = axes.values.front();
    for (const T part : along) length += std::norm(part);
    if (length < std::numeric_limits<real_t<T>>::min() / (epsilon * epsilon)) length = 1;
    const double lost = epsilon * std::max(axes.values.front(), epsilon * length);

    for (std::size_t k = 0; k < axes.right.size(); ++k) {
      axes.right[k] /= static_cast<real_t<T>>(std::sqrt(std::max(axes.values[k / count], lost)));
    }
    combine(size_, count, count, axes.right.data());
    for (int c = 0; c < count; ++c) {
      if (axes.values[c] <= lost) perturb(column(size_ + c), epsilon * std::sqrt(length / lost));
    }
    return axes.values.back() > length / 4;
  }

  /// Adds a random vector of about this `length`, which is the same at any rank count.
  void perturb(T* vector, double length) {
    const std::uint64_t key = hash(++draws_) + first_;
    const double size = length / std::sqrt(static_cast<double>(sum_all(team_, rows_)));
    for (local_index i = 0; i < rows_; ++i) {
      vector[i] += static_cast<real_t<T>>(size * (2 * uniform(key + i) - 1));
    }
  }

  any_team team_;
  global_index first_;
  local_index rows_;
  buffer<T> vectors_;  // one after another
  int size_ = 0;
  std::uint64_t draws_ = 0;
};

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
