// The NAS CG benchmark: inverse iteration, with 25 steps of the library's CG for each solve.

#include <cmath>
#include <string>
#include <vector>

#include <sparloom/io/detail/gallery/nas.hpp>

#include "jobs/inverse_iteration.hpp"
#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

json nas(const json& request) {
  const std::string name = request.at("problem");
  const auto& size = sparloom::find_nas_class(name.substr(name.find(':') + 1));
  const problem a = load(name);

  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const auto matrix = make_library(options);
    matrix->assemble(a);
    const auto solve = [&](const std::vector<double>& x, std::vector<double>& z) {
      matrix->iterate(x, z, sparloom::nas_class::cgitmax);
    };
    inverse_iteration(a.rows.count, 1, solve, dot);
    matrix->time_phases();
    double zeta = size.shift;
    const double time =
        seconds([&] { zeta += inverse_iteration(a.rows.count, size.niter, solve, dot); });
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
