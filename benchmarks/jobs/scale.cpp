// AMG-preconditioned CG on a gallery matrix, with what each level costs. A contender has a
// "transport", and may have "settings" (key=value), "adaptive", "tiles" and "profile".

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/runtime/options.hpp>
#include <sparloom/runtime/policies.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"

namespace {

namespace sl = sparloom;
using matrix = sl::matrix<double, sl::automatic, sl::partition::block_rows, sl::any_transport,
                          sl::schedule::contiguous>;

/// The matrix of a square grid, renumbered so that each rank has a square and not a strip.
sl::csr_rows<double> in_tiles(const sl::any_team& team, const sl::csr_rows<double>& strips) {
  const sl::global_index side = std::llround(std::sqrt(strips.cols));
  const sl::global_index across = std::llround(std::sqrt(team.size()));
  if (side * side != strips.cols || across * across != team.size() || side % across != 0) {
    sl::detail::fail(team.size(), " equal squares do not tile a grid of ", strips.cols, " points");
  }
  const auto renumbered = [side, across, width = side / across](sl::global_index point) {
    const sl::global_index x = point % side;
    const sl::global_index y = point / side;
    return ((y / width * across + x / width) * width + y % width) * width + x % width;
  };
  const auto owners = sl::ownership::even(strips.cols, team.size());
  std::vector<sl::triplet<double>> entries;
  for (sl::local_index i = 0; i < strips.size(); ++i) {
    for (auto k = strips.offsets[i]; k < strips.offsets[i + 1]; ++k) {
      entries.push_back({renumbered(owners.begin(team.rank()) + i), renumbered(strips.columns[k]),
                         strips.values[k]});
    }
  }
  return sl::assemble(team, owners, strips.cols, entries);
}

bench::json figures_of(const sl::amg_cost& cost, double count) {
  const auto each = [count](auto total) { return static_cast<double>(total) / count; };
  return {{"intranode_messages", each(cost.intranode_messages)},
          {"intranode_bytes", each(cost.intranode_bytes)},
          {"internode_messages", each(cost.internode_messages)},
          {"internode_bytes", each(cost.internode_bytes)},
          {"collectives", each(cost.collectives)},
          {"computation", each(cost.computation_seconds)},
          {"communication", each(cost.communication_seconds)}};
}

bench::json levels_of(const sl::amg<double>& m, bool profiled) {
  const sl::amg_profile profile = profiled ? m.profile() : sl::amg_profile{};
  bench::json levels = bench::json::array();
  for (const sl::amg_level& level : m.report().levels) {
    bench::json figures{{"rows", level.rows},
                        {"nnz", level.nnz},
                        {"active_ranks", level.active_ranks},
                        {"drop_tolerance", level.drop_tolerance},
                        {"product_messages", level.traffic.messages}};
    if (profiled) {
      figures["setup"] = figures_of(profile.setup[levels.size()], 1);
      figures["cycle"] =
          figures_of(profile.solve[levels.size()], static_cast<double>(profile.cycles));
    }
    levels.push_back(figures);
  }
  return levels;
}

bench::json solved(const sl::mpi::team& team, const std::string& name, const bench::json& options) {
  sl::solve_options solve;
  sl::adaptive_options limits;
  sl::amg_options amg{.profile = options.value("profile", false)};
  for (const std::string& setting : options.value("settings", std::vector<std::string>{})) {
    sl::set_option(setting, solve, limits, amg);
  }
  sl::csr_rows<double> rows = sl::gallery(team, name);
  if (options.value("tiles", false)) rows = in_tiles(team, rows);
  if (name.starts_with("elasticity")) amg.coordinates = {3, sl::gallery_coordinates(team, name)};

  const matrix a(team, std::move(rows),
                 {.transport = sl::any_transport(options.at("transport").get<std::string>())});
  std::vector<double> b = a.make_vector();
  std::vector<double> x = a.make_vector();
  for (sl::global_index i = a.row_owners().begin(team.rank()); double& entry : b) {
    entry = 2 * sl::detail::uniform(i++) - 1;
  }

  std::optional<sl::amg<double>> m;
  sl::solve_result result;
  const double setup = bench::seconds([&] { m.emplace(a, amg); });
  const double iterating = bench::seconds([&] {
    result = options.value("adaptive", false)
                 ? sl::adaptive_solve(sl::cg, a, b, x, *m, solve, limits)
                 : sl::cg(a, b, x, *m, solve);
  });
  return {{"rows", a.rows()},
          {"setup", setup},
          {"solve", iterating},
          {"seconds", setup + iterating},
          {"iterations", result.iterations},
          {"residual", result.relative_residual},
          {"correct", result.converged()},
          {"levels", levels_of(*m, amg.profile)}};
}

bench::json scale(const bench::json& request) {
  const sl::mpi::team team(MPI_COMM_WORLD, {.threads = 1});
  bench::json answer = bench::json::array();
  for (const bench::json& options : request.at("contenders")) {
    answer.push_back(solved(team, request.at("problem"), options));
  }
  return answer;
}

const bench::registration registered("scale", scale);

}  // namespace
