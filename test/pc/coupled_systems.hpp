#pragma once

// Small coupled systems on staggered grids, and a check of their solution by the whole matrix.

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "support/products.hpp"
#include "support/systems.hpp"

namespace test {

/// Sums entries that come in any order.
class assembly {
 public:
  /// An index below 0 is a prescribed value, and is left out.
  void add(global_index i, global_index j, double value) {
    if (i >= 0 && j >= 0) sums_[{i, j}] += value;
  }

  /// weight · (eᵢ − eⱼ)(eᵢ − eⱼ)ᵀ
  void link(global_index i, global_index j, double weight) {
    add(i, i, weight);
    add(j, j, weight);
    add(i, j, -weight);
    add(j, i, -weight);
  }

  [[nodiscard]] whole_matrix<double> matrix(global_index rows, global_index cols) const {
    whole_matrix<double> a{rows, cols};
    for (const auto& [at, value] : sums_) a.entries.push_back({at.first, at.second, value});
    return a;
  }

 private:
  std::map<std::pair<global_index, global_index>, double> sums_;
};

template <class T>
whole_matrix<T> as(const whole_matrix<double>& a) {
  whole_matrix<T> out{a.rows, a.cols};
  for (const auto& [i, j, value] : a.entries) {
    out.entries.push_back({i, j, static_cast<sparloom::real_t<T>>(value)});
  }
  return out;
}

/// The iterations that `method` takes with `m` on a consistent system, whose residual it checks.
template <class T, class Method>
int iterations(const Method& method, const whole_matrix<T>& whole,
               const sparloom::basic_matrix<T>& a, const sparloom::any_operator<T>& m,
               double rtol = 1e-8) {
  const std::vector<T> b = whole.times(small_numbers<T>(whole.rows, 1));
  std::vector<T> x = a.make_vector();
  const auto result =
      method(a, mine(a, b), x, m, {.rtol = rtol, .max_iterations = 300, .restart = 100});
  REQUIRE(sparloom::to_string(result.status) == "converged");
  REQUIRE(distance(whole.times(gathered(x)), b) < 2 * rtol);
  return result.iterations;
}

/// |⟨y, M x⟩ − ⟨Mᴴ y, x⟩| / (‖y‖ ‖M x‖), where the vectors are like those of `a`.
template <class T>
double adjoint_defect(const sparloom::any_operator<T>& m, const sparloom::basic_matrix<T>& a) {
  const std::vector<T> x = small_numbers<T>(a.rows(), 1);
  const std::vector<T> y = small_numbers<T>(a.rows(), 2);
  const auto image = [&](const sparloom::any_operator<T>& op, const std::vector<T>& v) {
    std::vector<T> out = a.make_vector(T(not_a_number));
    op.apply(mine(a, v), out);
    return gathered(out);
  };
  const auto dot = [](const std::vector<T>& u, const std::vector<T>& v) {
    T sum{};
    for (std::size_t i = 0; i < u.size(); ++i) sum += sparloom::detail::conjugate(u[i]) * v[i];
    return sum;
  };
  const std::vector<T> mx = image(m, x);
  return std::abs(dot(y, mx) - dot(image(m.adjoint(), y), x)) /
         std::sqrt(std::abs(dot(y, y) * dot(mx, mx)));
}

}  // namespace test
