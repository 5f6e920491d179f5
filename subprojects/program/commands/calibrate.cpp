#include <fmt/format.h>

#include <memory>

#include <sparloom/io/machine_file.hpp>
#include <sparloom/mpi/calibrate.hpp>

#include "../shell/context.hpp"

namespace program {
namespace {

struct calibrate_arguments {
  std::string out = "sparloom-machine.txt";
  sl::calibration_options options;
};

std::string rate(double seconds_per_byte) {
  return seconds_per_byte > 0 ? fmt::format("{:.3g} GB/s", 1e-9 / seconds_per_byte) : "no limit";
}

std::string microseconds(double seconds) { return fmt::format("{:.3g} us", seconds * 1e6); }

void report_machine(context& run, const sl::machine& m) {
  sl::for_each_parameter(m, [&](std::string name, auto value) {
    std::ranges::replace(name, '.', '/');
    run.out.set("machine/" + name, value);
  });
  constexpr std::string_view row = "{:<9}{:>10}{:>15}{:>15}{:>17}";
  run.out.say("Messages",
              fmt::format(row, "", "latency", "a short one", "long ones", "rendezvous from"));
  for (const auto& [name, costs] :
       {std::pair{"socket", m.socket}, {"node", m.node}, {"network", m.network}}) {
    run.out.say(
        "", !costs.measured
                ? fmt::format("{:<9}not measured: no two ranks are so placed", name)
                : fmt::format(row, name, microseconds(costs.latency),
                              microseconds(costs.short_message.alpha), rate(costs.rendezvous.beta),
                              counted(costs.eager_limit, "byte")));
  }
  if (m.network.measured) {
    run.out.say("Injection", fmt::format("{} a message and {} from a node",
                                         microseconds(m.injection.alpha), rate(m.injection.beta)));
  }
  run.out.say("Product", fmt::format("{:.3g} ns for each nonzero", m.nonzero * 1e9));
}

}  // namespace

command calibrate_command() {
  auto given = std::make_shared<calibrate_arguments>();
  sl::calibration_options& o = given->options;
  return {"calibrate",
          "Measure this machine, for forecast and the automatic transport",
          "mpirun -n 32 sparloom calibrate --out cluster.txt",
          {output_argument("--out", given->out, "Where to save it (default: " + given->out + ")"),
           {"--nodes-per-switch", "N", &o.nodes_per_switch,
            "Consecutive nodes that share a switch (default: all)"},
           {"--uplinks", "N", &o.uplinks, "The links from a switch to the others (default: 1)"},
           {"--repeats", "N", &o.repeats,
            fmt::format("Of each measurement; the best counts (default: {})", o.repeats)}},
          [given](context& run) {
            run.progress.show("measuring");
            const sl::machine m = sl::calibrate(run.team, given->options);
            run.end_stage("calibrate");
            sl::write_machine(run.team, given->out, m);
            run.report_ranks();
            report_machine(run, m);
            run.out.set("out", given->out);
            run.out.say("Written to", given->out);
            return exit_status::done;
          }};
}

}  // namespace program
