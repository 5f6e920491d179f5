#include "levels.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace program {
namespace {

void report_costs(context& run, std::string_view stage, std::string_view label,
                  const std::vector<sl::amg_cost>& costs) {
  constexpr std::string_view row = "{:>5}{:>10}{:>13}{:>10}{:>13}{:>12}{:>14}";
  run.out.say(label, fmt::format("{:>28}{:>23}{:>26}", "within nodes", "between nodes",
                                 "on the slowest rank"));
  run.out.say("", fmt::format(row, "level", "messages", "bytes", "messages", "bytes", "computing",
                              "communicating"));
  for (int k = 0; const sl::amg_cost& cost : costs) {
    const std::string path = fmt::format("levels/{}/{}/", k, stage);
    run.out.set(path + "intranode_messages", cost.intranode_messages);
    run.out.set(path + "intranode_bytes", cost.intranode_bytes);
    run.out.set(path + "internode_messages", cost.internode_messages);
    run.out.set(path + "internode_bytes", cost.internode_bytes);
    run.out.set(path + "collectives", cost.collectives);
    run.out.set(path + "computation_seconds", cost.computation_seconds);
    run.out.set(path + "communication_seconds", cost.communication_seconds);
    run.out.say(
        "", fmt::format(row, k++, grouped(cost.intranode_messages), grouped(cost.intranode_bytes),
                        grouped(cost.internode_messages), grouped(cost.internode_bytes),
                        duration(cost.computation_seconds), duration(cost.communication_seconds)));
  }
}

}  // namespace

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

  const bool sparsified = std::ranges::any_of(amg.levels, &sl::amg_level::drop_tolerance);
  constexpr std::string_view row = "{:>5}{:>13}{:>15}{:>7}{:>10}{:>12}{}";
  run.out.say("Levels", fmt::format(row, "level", "rows", "nonzeros", "ranks", "messages", "words",
                                    sparsified ? "  drop tolerance" : ""));
  for (int k = 0; const sl::amg_level& level : amg.levels) {
    run.out.say("",
                fmt::format(row, k++, grouped(level.rows), grouped(level.nnz), level.active_ranks,
                            grouped(level.traffic.messages), grouped(level.traffic.words),
                            sparsified ? fmt::format("{:>16g}", level.drop_tolerance) : ""));
  }
  set_levels(run, amg.levels);
}

void report_profile(context& run, const sl::amg_profile& profile) {
  run.out.set("amg/cycles", profile.cycles);
  report_costs(run, "setup", "Setup", profile.setup);
  report_costs(run, "solve", counted(profile.cycles, "cycle"), profile.solve);
}

void set_levels(context& run, const std::vector<sl::amg_level>& levels) {
  for (int k = 0; const sl::amg_level& level : levels) {
    const std::string path = fmt::format("levels/{}/", k++);
    run.out.set(path + "rows", level.rows);
    run.out.set(path + "nnz", level.nnz);
    run.out.set(path + "active_ranks", level.active_ranks);
    run.out.set(path + "drop_tolerance", level.drop_tolerance);
    run.set_traffic(path + "traffic", level.traffic);
  }
}

}  // namespace program
