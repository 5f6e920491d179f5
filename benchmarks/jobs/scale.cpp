// AMG-preconditioned CG on virtual ranks, with what each phase and level communicates. A contender
// has "ranks", a "layout", a "transport" and the "replays" that price its trace. It may have
// "settings" (key=value), "adaptive", a file of "coordinates", and the "model" of `automatic`.

#include <malloc.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/api.hpp>
#include <sparloom/comm/tap.hpp>
#include <sparloom/io/machine_file.hpp>
#include <sparloom/model/automatic_tap.hpp>
#include <sparloom/runtime/options.hpp>

#include "virtual/layouts.hpp"
#include "virtual/ranks.hpp"
#include "virtual/replay.hpp"
#include "worker/job.hpp"

namespace bench {
namespace {

namespace sl = sparloom;
using steps = std::vector<step>;

sl::basic_matrix<double> matrix_of(const virtual_team& team, sl::csr_rows<double> rows,
                                   const json& options) {
  const auto with = [&]<class X>(X transport) -> sl::basic_matrix<double> {
    return sl::matrix<double, sl::automatic, sl::partition::block_rows, X,
                      sl::schedule::contiguous>(team, std::move(rows), {.transport = transport});
  };
  const std::string name = options.at("transport");
  if (name == "p2p") return with(virtual_p2p{});
  if (name == "tap") return with(sl::tap<virtual_p2p>{});
  if (name != "automatic") sl::detail::fail("virtual ranks have no transport '", name, "'");
  return with(sl::automatic_tap<virtual_p2p>{
      sl::read_machine(sl::self(1), options.at("model").get<std::string>())});
}

double allocated_bytes() {
  const auto heap = mallinfo2();
  return static_cast<double>(heap.uordblks + heap.hblkhd);
}

struct outcome {
  trace record;
  std::map<std::string, steps> phases;
  sl::amg_report hierarchy;
  sl::solve_result result;
  double live_bytes = 0;  ///< of all ranks' matrices and hierarchies, in arrays below 3 MiB
};

/// Collective. The phase "cycle" comes last, so it has what an adaptive solve has restored.
void solve_on(const virtual_team& team, rank_share mine, const json& options, outcome& out) {
  const auto end_phase = [&](const char* name) {
    team.once([&] { out.phases[name] = out.record.cut(); });
  };
  sl::solve_options solve;
  sl::adaptive_options limits;
  sl::amg_options amg{.profile = true};
  for (const std::string& setting : options.value("settings", std::vector<std::string>{})) {
    sl::set_option(setting, solve, limits, amg);
  }
  if (options.value("elasticity", false)) amg.coordinates = {3, std::move(mine.coordinates)};

  std::vector<double> b(mine.rows.size());
  std::vector<double> x(b.size());
  {
    const sl::basic_matrix<double> a = matrix_of(team, std::move(mine.rows), options);
    end_phase("matrix");
    sl::amg<double> m(a, amg);
    end_phase("setup");

    for (sl::global_index i = a.row_owners().begin(team.rank()); double& entry : b) {
      entry = 2 * sl::detail::uniform(i++) - 1;
    }
    out.result = options.value("adaptive", false)
                     ? sl::adaptive_solve(sl::cg, a, b, x, m, solve, limits)
                     : sl::cg(a, b, x, m, solve);
    end_phase("solve");
    m.apply(b, x);
    end_phase("cycle");
    team.once([&] {
      out.hierarchy = m.report();
      out.live_bytes = allocated_bytes();
    });
  }
  team.once([&] { out.live_bytes -= allocated_bytes(); });
}

std::vector<steps> by_level(const steps& all, std::size_t levels) {
  std::vector<steps> parts(levels);
  for (const step& s : all) {
    if (s.level) parts.at(*s.level).push_back(s);
  }
  return parts;
}

/// The stages of one product with a level's matrix, in a general hierarchy. Only their channels
/// run twice in its cycle.
steps one_product(const steps& cycle) {
  std::map<const void*, int> runs;
  steps stages;
  for (const step& s : cycle) {
    if (s.channel != nullptr && ++runs[s.channel] == 2) stages.push_back(s);
  }
  return stages;
}

json figures_of(const outcome& out, replays priced) {
  json figures{{"iterations", out.result.iterations},
               {"residual", out.result.relative_residual},
               {"correct", out.result.converged()},
               {"live_bytes", out.live_bytes}};
  for (const auto& [name, phase] : out.phases) figures[name] = priced.figures_of(phase);

  const std::vector<sl::amg_level>& levels = out.hierarchy.levels;
  const std::vector<steps> setup = by_level(out.phases.at("setup"), levels.size());
  const std::vector<steps> cycle = by_level(out.phases.at("cycle"), levels.size());
  for (std::size_t l = 0; l < levels.size(); ++l) {
    figures["levels"].push_back({{"rows", levels[l].rows},
                                 {"nnz", levels[l].nnz},
                                 {"active_ranks", levels[l].active_ranks},
                                 {"drop_tolerance", levels[l].drop_tolerance},
                                 {"messages_max", levels[l].traffic.messages_max},
                                 {"setup", priced.figures_of(setup[l])},
                                 {"cycle", priced.figures_of(cycle[l])},
                                 {"product", priced.figures_of(one_product(cycle[l]))}});
  }
  return figures;
}

json scale(const json& request) {
  json answer = json::array();
  for (json options : request.at("contenders")) {
    const int ranks = options.at("ranks");
    std::vector<rank_share> shares = shares_of(
        request.at("problem"), options.value("coordinates", ""), options.at("layout"), ranks);
    options["elasticity"] = !shares.front().coordinates.empty();
    outcome out;
    run_ranks(ranks, out.record, [&](const virtual_team& team) {
      solve_on(team, std::move(shares[team.rank()]), options, out);
    });
    answer.push_back(figures_of(out, {ranks, options.at("replays")}));
  }
  return answer;
}

const registration scale_job("scale", scale);

}  // namespace
}  // namespace bench
