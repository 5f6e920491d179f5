// Times many solves with one solver: time steps whose matrix changes.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

/// Backward Euler for heat in the unit cube, by finite volumes on the pattern of poisson7:N.
struct heat_equation {
  static constexpr double mass = 0.01;  // h² / Δt
  int n;

  /// From the centre of the cube.
  [[nodiscard]] double distance(int cell) const {
    const auto off = [&](int index) { return (index % n + 0.5) / n - 0.5; };
    return std::hypot(off(cell), off(cell / n), off(cell / n / n));
  }

  /// The conductivity is 100 within `radius` and 1 outside, with harmonic means on the faces.
  void fill(problem& a, double radius) const {
    const auto resistance = [&](int cell) { return distance(cell) < radius ? 0.01 : 1; };
    for (int i = 0; i < a.rows.count; ++i) {
      const int cell = a.rows.first + i;
      double* diagonal = nullptr;
      double sum = mass + 7 - (a.offsets[i + 1] - a.offsets[i]);
      for (int k = a.offsets[i]; k < a.offsets[i + 1]; ++k) {
        if (a.columns[k] == cell) {
          diagonal = &a.values[k];
        } else {
          sum -= a.values[k] = -2 / (resistance(cell) + resistance(a.columns[k]));
        }
      }
      *diagonal = sum;
    }
  }
};

/// Eight steps, in which the radius grows from 0.1 to 0.45. The first includes assembly and setup.
json time_steps(const json& request) {
  const json& options = request.at("contenders").at(0);
  const auto solver = make_library(options);
  problem a = load(request.at("problem"));
  const heat_equation heat{static_cast<int>(std::lround(std::cbrt(a.rows.total)))};
  std::vector<double> u(a.rows.count);
  std::vector<double> b(u.size());
  double total = 0;
  double residual = 0;
  json iterations = json::array();
  for (int step = 0; step < 8; ++step) {
    heat.fill(a, 0.1 + 0.05 * step);
    for (int i = 0; i < a.rows.count; ++i)
      b[i] = heat_equation::mass * (u[i] + std::exp(-heat.distance(a.rows.first + i)));
    total += seconds([&] {
      if (step == 0) solver->assemble(a);
      step == 0 ? solver->set_up() : solver->update(a);
      iterations.push_back(solver->solve(b, u));
    });
    residual = std::max(residual, true_residual(a, b, u));
  }
  json figures{{"seconds", total},
               {"steps", iterations},
               {"residual", residual},
               {"correct", residual <= tolerance * options.value("drift", 1.0)}};
  figures.update(solver->facts());
  return json::array({figures});
}

const registration time_steps_job("time_steps", time_steps);

}  // namespace
}  // namespace bench
