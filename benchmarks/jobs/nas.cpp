// The NAS CG benchmark: inverse iteration, with 25 steps of the library's CG for each solve.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sparloom/io/gallery/nas.hpp>

#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

/// Returns 1 / (x · z) of the last step. Each `iterate` includes the product for the true residual.
double inverse_iteration(library& matrix, int owned, int steps) {
  std::vector<double> x(owned, 1.0);
  std::vector<double> z(owned);
  double estimate = 0;
  for (int step = 0; step < steps; ++step) {
    std::ranges::fill(z, 0.0);
    matrix.iterate(x, z, sparloom::nas_class::cgitmax);
    estimate = 1 / dot(x, z);
    const double scale = 1 / std::sqrt(dot(z, z));
    std::ranges::transform(z, x.begin(), [=](double value) { return scale * value; });
  }
  return estimate;
}

json nas(const json& request) {
  const std::string name = request.at("problem");
  const auto& size = sparloom::find_nas_class(name.substr(name.find(':') + 1));
  const problem a = load(name);

  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const auto matrix = make_library(options);
    matrix->assemble(a);
    inverse_iteration(*matrix, a.rows.count, 1);
    matrix->time_phases();
    double zeta = size.shift;
    const double time =
        seconds([&] { zeta += inverse_iteration(*matrix, a.rows.count, size.niter); });
    const double error = std::abs(zeta - size.zeta) / size.zeta;
    json figures{{"seconds", time},
                 {"mops", size.operations() / time / 1e6},
                 {"zeta", zeta},
                 {"error", error},
                 {"correct", error <= 1e-10}};
    figures.update(matrix->facts());
    answer.push_back(figures);
  }
  return answer;
}

const registration nas_job("nas", nas);

}  // namespace
}  // namespace bench
