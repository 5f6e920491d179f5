// The NAS CG benchmark: inverse iteration, in which each solve is 25 steps of plain CG.

#include <fmt/format.h>

#include <memory>
#include <numeric>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"

namespace program {
namespace {

using sl::nas_class;

/// Collective. The estimate of the eigenvalue after `steps` solves.
double zeta_after(int steps, context& run, const sl::basic_matrix<double>& a, double shift) {
  std::vector<double> x = a.make_vector(1);
  std::vector<double> z = a.make_vector();
  double zeta = 0;
  for (int step = 1; step <= steps; ++step) {
    std::ranges::fill(z, 0);
    // It computes the true residual too. With no tolerance to meet, it confirms nothing further.
    std::ignore = sl::cg(a, x, z, {.rtol = 0, .fixed_steps = nas_class::cgitmax});
    std::array sums{std::transform_reduce(x.begin(), x.end(), z.begin(), 0.0),
                    std::transform_reduce(z.begin(), z.end(), z.begin(), 0.0)};
    run.team.reduce(sums, sl::reduction::sum);
    zeta = shift + 1 / sums[0];
    const double scale = 1 / std::sqrt(sums[1]);
    std::ranges::transform(z, x.begin(), [&](double entry) { return scale * entry; });
    if (run.progress.due()) run.progress.show(fmt::format("step {} of {}", step, steps));
  }
  return zeta;
}

exit_status benchmark(context& run, std::string name) {
  for (char& letter : name)
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  const nas_class& problem = sl::find_nas_class(name);
  matrix_source source(run, "nas:" + name);
  const sl::basic_matrix<double> a = compose(run, source.read<double>()).matrix;
  run.end_stage("setup");

  zeta_after(1, run, a, problem.shift);  // the benchmark's untimed warm-up
  a.time_phases(run.options.phases);
  run.lap();
  const double zeta = zeta_after(problem.niter, run, a, problem.shift);
  const double mops = problem.operations() / run.end_stage("solve") / 1e6;

  const double error = std::abs(zeta - problem.zeta) / problem.zeta;
  const bool verified = error <= 1e-10;
  run.report_traffic(a.traffic());
  run.report_phases(a.phase_times());
  run.out.set("class", name);
  run.out.set("zeta", zeta);
  run.out.set("verified", verified);
  run.out.set("mops", mops);
  run.out.say("Zeta", fmt::format("{:.13f}, {}: relative error {:.1e}", zeta,
                                  verified ? "verified" : "NOT verified", error));
  run.out.say("Rate", fmt::format("{} Mop/s", grouped(std::llround(mops))));
  return verified ? exit_status::done : exit_status::not_reached;
}

}  // namespace

command nas_command() {
  auto name = std::make_shared<std::string>();
  return {"nas",
          "Run and verify the NAS CG benchmark",
          "mpirun -n 2 sparloom nas A --partitioner bba --transport put --phases",
          {{"CLASS", "", name.get(), "The size: S, W, A, B, C or D"}},
          [name](context& run) { return benchmark(run, *name); }};
}

}  // namespace program
