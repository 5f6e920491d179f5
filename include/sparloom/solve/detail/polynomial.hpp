#pragma once

// Jacobi, l1-Jacobi and Chebyshev smoothing: one recurrence with different coefficients.

#include <cmath>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/solve/detail/smoother.hpp>
#include <sparloom/solve/smoothers.hpp>

namespace sparloom {
namespace detail {

/// x' = x + momentum · (x − x before) + weight · D⁻¹(b − A x)
struct polynomial_step {
  double weight;
  double momentum = 0;
};

template <Scalar T>
class polynomial_sweeps {
 public:
  /// Collective. With `l1`, D has the rows' absolute sums, with the signs of the diagonal.
  polynomial_sweeps(const smoother_input<T>& input, std::vector<polynomial_step> steps,
                    bool l1 = false)
      : a_(input.matrix),
        steps_(std::move(steps)),
        loops_(a_.local_rows(), a_.team().threads()),
        inverse_(input.diagonal.size()),
        other_(loops_.make<T>()) {
    require_same(a_.team(), steps_.size(), "the smoother's number of steps", steps_.front().weight,
                 "the smoother's weight");
    parallel_for(a_.local_rows(), a_.team().threads(), [&](local_index i) {
      const T d = input.diagonal[i];
      inverse_[i] = d == T{} ? T{} : T{1} / (l1 ? d / std::abs(d) * input.absolute_row_sums[i] : d);
    });
  }

  void pre(const T* b, T* x) {
    const bool ends_where_it_starts = steps_.size() % 2 == 1;
    T* now = ends_where_it_starts ? x : other_.data();
    T* next = ends_where_it_starts ? other_.data() : x;
    const auto weight = static_cast<real_t<T>>(steps_.front().weight);
    loops_.for_each(
        [=, d = inverse_.data()](entry_index i) { now[i] = weight * times(d[i], b[i]); });
    for (std::size_t k = 1; k < steps_.size(); ++k, std::swap(now, next)) {
      take(steps_[k], b, now, next, k > 1);
    }
  }

  void post(const T* b, T* x) {
    T* now = x;
    T* next = other_.data();
    for (const polynomial_step& step : steps_) {
      take(step, b, now, next, true);
      std::swap(now, next);
    }
    if (now != x) loops_.for_each([=](entry_index i) { x[i] = now[i]; });
  }

  [[nodiscard]] polynomial_sweeps adjoint() const {
    polynomial_sweeps made = *this;
    made.a_ = a_.adjoint();
    conjugate_each<T>(made.inverse_);
    return made;
  }

 private:
  /// `next` holds the iterate before `now` if `has_before`; otherwise that iterate was zero.
  void take(polynomial_step step, const T* b, const T* now, T* next, bool has_before) {
    using real = real_t<T>;
    engine_of(a_).multiply(now, next,
                           {.omega = static_cast<real>(-step.weight),
                            .d = inverse_.data(),
                            .b = b,
                            .beta = static_cast<real>(1 + step.momentum),
                            .u = now,
                            .gamma = static_cast<real>(-step.momentum),
                            .v = has_before && step.momentum != 0 ? next : nullptr});
  }

  basic_matrix<T> a_;
  std::vector<polynomial_step> steps_;
  vector_loops loops_;
  buffer<T> inverse_;
  buffer<T> other_;
};

inline int checked_steps(int steps, std::string_view what) {
  constexpr int most = 1000;
  if (steps < 1 || steps > most) fail(what, " is ", steps, ", outside 1 to ", most);
  return steps;
}

}  // namespace detail

template <Scalar T>
any_smoother<T> jacobi::prepare(const smoother_input<T>& input) const {
  const double w = weight.value_or(4 / (3 * input.radius));
  if (!detail::is_finite(w) || w <= 0) detail::fail("Jacobi's weight is ", w, ", not positive");
  const std::vector<detail::polynomial_step> steps(detail::checked_steps(sweeps, "sweeps"), {w});
  return any_smoother<T>(detail::polynomial_sweeps<T>(input, steps));
}

template <Scalar T>
any_smoother<T> l1_jacobi::prepare(const smoother_input<T>& input) const {
  const std::vector<detail::polynomial_step> steps(detail::checked_steps(sweeps, "sweeps"), {1.0});
  return any_smoother<T>(detail::polynomial_sweeps<T>(input, steps, true));
}

template <Scalar T>
any_smoother<T> chebyshev::prepare(const smoother_input<T>& input) const {
  if (detail::is_nan(lower) || lower <= 0 || lower >= 1) {
    detail::fail("Chebyshev's lower end is ", lower, ", not between 0 and 1");
  }
  const double centre = input.radius * (1 + lower) / 2;
  const double half_width = input.radius * (1 - lower) / 2;
  std::vector<detail::polynomial_step> steps{{1 / centre}};
  double rho = half_width / centre;
  for (int k = 1; k < detail::checked_steps(degree, "the degree"); ++k) {
    const double previous = std::exchange(rho, 1 / (2 * centre / half_width - rho));
    steps.push_back({2 * rho / half_width, rho * previous});
  }
  return any_smoother<T>(detail::polynomial_sweeps<T>(input, std::move(steps)));
}

}  // namespace sparloom
