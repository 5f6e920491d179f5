#include "levels.hpp"

#include <fmt/core.h>

namespace program {

void report_hierarchy(context& run, const sl::amg_report& amg) {
  run.out.set("amg/coarsening", amg.coarsening);
  run.out.set("amg/smoother", amg.smoother);
  run.out.set("amg/block_size", amg.block_size);
  run.out.set("amg/modes", amg.modes);
  run.out.set("amg/single_precision", amg.single_precision);
  run.out.set("amg/direct_coarse_solve", amg.direct_coarse_solve);
  run.out.set("amg/operator_complexity", amg.operator_complexity);
  run.out.say("Coarsening", amg.coarsening);
  if (amg.block_size > 1 || amg.modes > 1) {
    run.out.say("", fmt::format("{} in a node, {}", counted(amg.block_size, "unknown"),
                                counted(amg.modes, "near-nullspace vector")));
  }
  run.out.say("Smoother", amg.smoother);
  run.out.say("Cycle",
              fmt::format("{} precision, operator complexity {:.2f}, last level {}",
                          amg.single_precision ? "single" : "double", amg.operator_complexity,
                          amg.direct_coarse_solve ? "solved directly" : "only smoothed"));

  constexpr std::string_view row = "{:>5}{:>13}{:>15}{:>7}{:>10}{:>12}";
  run.out.say("Levels",
              fmt::format(row, "level", "rows", "nonzeros", "ranks", "messages", "words"));
  for (int k = 0; const sl::amg_level& level : amg.levels) {
    run.out.say("",
                fmt::format(row, k++, grouped(level.rows), grouped(level.nnz), level.active_ranks,
                            grouped(level.traffic.messages), grouped(level.traffic.words)));
  }
}

void set_levels(context& run, const std::vector<sl::amg_level>& levels) {
  for (int k = 0; const sl::amg_level& level : levels) {
    const std::string path = fmt::format("levels/{}/", k++);
    run.out.set(path + "rows", level.rows);
    run.out.set(path + "nnz", level.nnz);
    run.out.set(path + "active_ranks", level.active_ranks);
    run.set_traffic(path + "traffic", level.traffic);
  }
}

}  // namespace program
