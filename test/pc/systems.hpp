#pragma once

// Assembling small systems, and checking a preconditioner by the whole matrix.

#include <cmath>
#include <vector>

#include "amg/systems.hpp"
#include "support/systems.hpp"

namespace test {

/// Sums entries that come in any order.
class assembly {
 public:
  /// An index below 0 is a prescribed value, and is left out.
  void add(global_index i, global_index j, double value) {
    if (i >= 0 && j >= 0) entries_.push_back({i, j, value});
  }

  /// weight · (eᵢ − eⱼ)(eᵢ − eⱼ)ᵀ
  void link(global_index i, global_index j, double weight) {
    add(i, i, weight);
    add(j, j, weight);
    add(i, j, -weight);
    add(j, i, -weight);
  }

  [[nodiscard]] whole_matrix<double> matrix(global_index rows, global_index cols) const {
    return {rows, cols, summed(rows, entries_).entries};
  }

 private:
  std::vector<sparloom::triplet<double>> entries_;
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

/// The whole of M x, for a square M.
template <class T>
std::vector<T> image(const sparloom::any_operator<T>& m, const std::vector<T>& x) {
  const auto owners = sparloom::ownership::from_counts(m.team(), m.local_rows());
  std::vector<T> y(m.local_rows(), T(not_a_number));
  m.apply(part_of(x, owners, m.team().rank()), y);
  return joined(m.team(), y);
}

/// |⟨y, M x⟩ − ⟨Mᴴ y, x⟩| / (‖y‖ ‖M x‖), for an M of so many `rows`.
template <class T>
double adjoint_defect(const sparloom::any_operator<T>& m, global_index rows) {
  const std::vector<T> x = small_numbers<T>(rows, 1);
  const std::vector<T> y = small_numbers<T>(rows, 2);
  const std::vector<T> mx = image(m, x);
  return std::abs(inner(y, mx) - inner(image(m.adjoint(), y), x)) /
         std::sqrt(std::abs(inner(y, y) * inner(mx, mx)));
}

}  // namespace test
