#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <sparloom/core/blas.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>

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

}  // namespace sparloom::detail
