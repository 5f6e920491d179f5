#pragma once

// A method that stalls on b, but soon solves A d = A v, has met a nullspace: v − d lies in it. No
// stronger method would help.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include <sparloom/automatic/detail/decide.hpp>
#include <sparloom/automatic/detail/system.hpp>
#include <sparloom/solve/krylov_solver.hpp>

namespace sparloom::detail {

/// Collective. Sets `image` = A v. Returns ‖A v‖ / ‖ |A| |v| ‖, or a thousandth of the same with
/// the rows equilibrated if that is more.
template <Scalar T>
double cancellation(const setup_matrix<T>& a, const std::vector<T>& v, std::vector<T>& image) {
  const std::vector<T> all = a.with_ghosts(v);
  std::vector<T> sizes(v.size());
  for (local_index i = 0; i < std::ssize(v); ++i) {
    image[i] = T{};
    state_of(a).a.entries.for_row(i, [&](local_index j, T value) {
      image[i] += times(value, all[j]);
      sizes[i] += std::abs(times(value, all[j]));
    });
  }
  const auto equilibrated = [&](std::vector<T> w) {
    std::ranges::transform(w, a.l1_norms(), w.begin(),
                           [](T value, real_t<T> l1) { return l1 == 0 ? T{} : value / l1; });
    return norm_of<T>(a.team(), w);
  };
  const double left = norm_of<T>(a.team(), image);
  if (left == 0) return 0;
  const double plain = left / norm_of<T>(a.team(), sizes);
  const double scaled = equilibrated(image);
  return std::max(plain, 1e-3 * scaled / equilibrated(sizes));
}

/// Collective. Whether the `method` finds, within `most` iterations, a vector that A maps to zero
/// up to rounding, and along which b − A x exceeds the `given` tolerance. `reference` is as in
/// `system_facts`.
template <Scalar T>
bool shows_inconsistency(analysed_system<T>& system, const krylov<T>& method, std::span<const T> b,
                         std::span<const T> x, const solve_options& given, double reference,
                         int most) {
  constexpr double epsilon = std::numeric_limits<real_t<T>>::epsilon();
  const any_team& team = system.a.team();
  std::vector<T> residual =
      system.dirichlet.others_of(system.dirichlet.residual(b, x, given.trans));
  const double tolerable = std::max(given.rtol * reference * norm_of(team, b), given.atol);
  if (auto* known = projector_of<T>(given.nullspace, std::ssize(b), team.rank()))
    known->remove_from(residual.data());
  const setup_matrix<T> rows = system.rows(false);
  const setup_matrix<T> a = given.trans == transposition::none ? rows : rows.adjoint();
  solve_options options{.rtol = 0,
                        .max_iterations = most,
                        .restart = given.restart,
                        .nullspace = given.nullspace,
                        .trans = given.trans};
  system_facts<T> facts = system.facts(given.trans);
  std::vector<T> v = residual;
  std::vector<T> image(v.size());
  std::vector<T> d(v.size());
  const double size = norm_of<T>(team, v);
  for (T& entry : v) entry *= normaliser<real_t<T>>(size);
  convergence_forecast forecast;
  facts.proceed = [&](const iteration& now, double goal) {
    if (now.number == 1) forecast.restart();
    forecast.add(now.relative_residual);
    return now.number < 12 || forecast.remaining(goal) < most;
  };
  for (int round = 0; round < 4; ++round) {
    const double length = norm_of<T>(team, v);
    if (!(length > 1e-3)) return false;
    const double left = cancellation(a, v, image);
    if (left <= 100 * epsilon) {
      std::array<double, 2> along{};
      for (std::size_t i = 0; i < v.size(); ++i) {
        along[0] += real_product(v[i], residual[i]);
        along[1] += imaginary_product(v[i], residual[i]);
      }
      sum_each(team, along);
      return std::hypot(along[0], along[1]) > tolerable * length;
    }
    options.atol =
        std::clamp(30 * epsilon / left, std::sqrt(epsilon), 0.1) * norm_of<T>(team, image);
    std::ranges::fill(d, T{});
    if (!method.solve(image, d, options, facts).converged()) return false;
    std::ranges::transform(v, d, v.begin(), std::minus<>{});
  }
  return false;
}

}  // namespace sparloom::detail
