#pragma once

// A first guess from the span of earlier solutions, after Fischer (1998).

#include <limits>
#include <span>
#include <vector>

#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/matrix/detail/basic_matrix.hpp>
#include <sparloom/solve/detail/vector/kernels.hpp>

namespace sparloom::detail {

template <Scalar T>
class earlier_solutions {
 public:
  explicit earlier_solutions(int most) : most_(most) {}

  /// Local.
  void add(std::span<const T> x) {
    if (most_ == 0) return;
    kept_.emplace(kept_.begin(), x.begin(), x.end());
    if (std::ssize(kept_) > most_) kept_.pop_back();
  }

  /// Collective. Adds to x the combination X y of them that leaves the least ‖b − A x‖, by modified
  /// Gram–Schmidt on A X. It takes two vectors for each, and leaves x if b or x is not finite.
  /// Given `row_norms`, it equilibrates the rows.
  void improve(const basic_matrix<T>& a, std::span<const T> b, std::span<T> x,
               std::span<const real_t<T>> row_norms) const {
    if (kept_.empty()) return;
    vector_kernels<T> kernels(std::ssize(x), a.team().threads());
    std::vector<buffer<T>> directions = kept_;
    std::vector<buffer<T>> images(kept_.size());
    for (buffer<T>& image : images) image.resize(x.size());
    std::vector<double> squares(kept_.size());
    buffer<T> r(x.size());
    const auto dot = [&](const buffer<T>& u, const buffer<T>& v) {
      auto parts = kernels.dot_and_inner(u.data(), v.data(), u.data(), v.data());
      a.team().reduce(parts, reduction::sum);
      return from_parts<wide_t<T>>(parts[1], parts[2]);
    };
    const auto add = [&](wide_t<T> factor, const buffer<T>& v, T* to) {
      kernels.axpby(static_cast<T>(factor), v.data(), T{1}, to);
    };
    const auto equilibrate = [&](buffer<T>& v) {
      for (std::size_t i = 0; i < row_norms.size(); ++i)
        v[i] /= row_norms[i] > 0 ? row_norms[i] : 1;
    };
    sync_errors(a.team());
    engine_of(a).multiply(x.data(), r.data(), {.omega = -1, .b = b.data()});
    equilibrate(r);
    for (std::size_t k = 0; k < kept_.size(); ++k) {
      engine_of(a).multiply(directions[k].data(), images[k].data());
      equilibrate(images[k]);
      const double whole = std::real(dot(images[k], images[k]));
      for (std::size_t j = 0; j < k; ++j) {
        if (squares[j] == 0) continue;
        const wide_t<T> share = dot(images[j], images[k]) / squares[j];
        add(-share, images[j], images[k].data());
        add(-share, directions[j], directions[k].data());
      }
      const double square = std::real(dot(images[k], images[k]));
      const wide_t<T> step = dot(images[k], r) / square;
      if (!(square > std::numeric_limits<real_t<T>>::epsilon() * whole) || !is_finite(step))
        continue;
      squares[k] = square;
      add(step, directions[k], x.data());
      add(-step, images[k], r.data());
    }
  }

 private:
  int most_;
  std::vector<buffer<T>> kept_;  // the latest first
};

}  // namespace sparloom::detail
