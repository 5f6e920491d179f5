// The cost model and the automatic transport against the clock, on each level of an AMG hierarchy.
// A contender has the fields of `calibration_options`, and may have AMG's "settings" (key=value).
// With "batch_seconds" and "batches" the calls run back to back, and otherwise singly.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include <sparloom/api_mpi.hpp>

#include <sparloom/amg/detail/defaults/defaults.hpp>
#include <sparloom/amg/detail/defaults/modes.hpp>
#include <sparloom/amg/detail/setup/hierarchy.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/model/forecast.hpp>
#include <sparloom/mpi/calibrate.hpp>
#include <sparloom/runtime/options.hpp>
#include <sparloom/runtime/policies.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"

namespace {

namespace sl = sparloom;
using level_matrix = sl::matrix<double, sl::automatic, sl::partition::block_rows, sl::any_transport,
                                sl::schedule::contiguous>;

/// The matrices of the hierarchy.
std::vector<sl::csr_rows<double>> level_rows(const sl::mpi::team& team, const std::string& name,
                                             const std::vector<std::string>& settings) {
  sl::amg_options options;
  for (const std::string& setting : settings) sl::set_option(setting, options);
  if (name.starts_with("elasticity"))
    options.coordinates = {3, sl::gallery_coordinates(team, name)};
  sl::detail::hierarchy<double> h(
      sl::detail::finest_level<double>(level_matrix(team, sl::gallery(team, name))));
  h.last().unknowns = sl::detail::near_nullspace_of(h.last().matrix, options,
                                                    sl::detail::checked_hints(team, options));
  h.coarsen(sl::detail::coarsener_of(sl::detail::completed<double>({}, h.last(), options).coarsen),
            300, options);
  std::vector<sl::csr_rows<double>> rows;
  rows.reserve(h.levels.size());
  for (const auto& level : h.levels) rows.push_back(sl::detail::globalised(level->a, 1));
  return rows;
}

/// Rank 0's forecasts of the matrix under `p2p` and `tap`.
std::array<sl::product_forecast, 2> forecasts_of(const sl::mpi::team& team,
                                                 const sl::csr_rows<double>& rows,
                                                 const sl::machine& model) {
  std::vector<sl::global_index> starts(team.size() + 1, rows.cols);
  starts.front() = 0;
  const sl::csr_rows<double> whole = sl::redistribute(team, rows, sl::ownership(starts));
  const sl::forecast_options options{team.size(),
                                     static_cast<int>(std::ranges::count(team.nodes(), 0)),
                                     sl::ownership::from_counts(team, rows.size()),
                                     {},
                                     model};
  if (team.rank() != 0) return {};
  const sl::self alone(1);
  return {sl::forecast(alone, whole, sl::partition::block_rows{}, sl::p2p{}, options),
          sl::forecast(alone, whole, sl::partition::block_rows{}, sl::tap<sl::p2p>{}, options)};
}

std::vector<double> seconds_of(const std::vector<bench::work>& runs, const bench::json& options) {
  if (options.contains("batches")) {
    return bench::seconds_per_call(runs, options.at("batch_seconds"), options.at("batches"));
  }
  std::vector<double> seconds(runs.size());
  std::ranges::transform(runs, seconds.begin(), bench::seconds);
  return seconds;
}

/// Null for a level that sends nothing.
bench::json measured_level(const sl::mpi::team& team, const sl::csr_rows<double>& rows,
                           const sl::machine& model, const bench::json& options) {
  const std::array names{"p2p", "tap", "trial", "model"};
  const std::array<sl::any_transport, 4> transports{sl::p2p{}, sl::tap<sl::p2p>{},
                                                    sl::automatic_tap<sl::p2p>{},
                                                    sl::automatic_tap<sl::p2p>{model}};
  std::vector<level_matrix> matrices;
  std::vector<sl::traffic> sent;
  for (const sl::any_transport& transport : transports) {
    matrices.push_back({team, rows, {.transport = transport}});
    sent.push_back(matrices.back().traffic());
    if (sent.front().messages == 0) return {};
  }

  const std::vector<double> x = matrices.front().make_vector(1);
  std::vector<double> y = x;
  std::vector<sl::detail::exchange<double>> halos;
  std::vector<bench::work> runs;
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const auto& engine = engine_of(matrices[k]);
    halos.emplace_back(engine.net(), engine.column_route(), sl::detail::direction::expand);
    runs.emplace_back([&, k] { matrices[k].apply(x, y, sl::unchecked); });
    runs.emplace_back([&, k] {
      halos[k].start(x.data());
      halos[k].finish_expand();
    });
  }
  const std::vector<double> seconds = seconds_of(runs, options);

  const auto foreseen = forecasts_of(team, rows, model);
  bench::json figures{{"rows", rows.cols}};
  for (std::size_t k = 0; k < matrices.size(); ++k) {
    const bool joins = k == 1 || sent[k] != sent.front();
    const sl::product_forecast& forecast = foreseen[joins ? 1 : 0];
    figures[names[k]] = {{"route", joins ? "tap" : "p2p"},
                         {"internode_messages", sent[k].internode_messages},
                         {"counts_agree", forecast.traffic == sent[k]},
                         {"product", seconds[2 * k]},
                         {"exchange", seconds[2 * k + 1]},
                         {"modelled_product", forecast.seconds()},
                         {"modelled_exchange", forecast.communication_seconds}};
  }
  return figures;
}

bench::json modelled(const bench::json& request) {
  const sl::mpi::team team(MPI_COMM_WORLD, {.threads = 1});
  bench::json answer = bench::json::array();
  for (const bench::json& options : request.at("contenders")) {
    const sl::machine model = sl::calibrate(
        team, {options.at("nodes_per_switch"), options.at("uplinks"), options.at("repeats")});
    bench::json figures{{"correct", true}};
    sl::for_each_parameter(
        model, [&](const std::string& name, auto value) { figures["machine"][name] = value; });
    const auto settings = options.value("settings", std::vector<std::string>{});
    for (const sl::csr_rows<double>& rows : level_rows(team, request.at("problem"), settings)) {
      const bench::json level = measured_level(team, rows, model, options);
      if (level.is_null()) break;
      figures["levels"].push_back(level);
      for (const bench::json& run : level) {
        if (run.is_object() && !run.at("counts_agree").get<bool>()) figures["correct"] = false;
      }
    }
    answer.push_back(figures);
  }
  return answer;
}

const bench::registration model_job("model", modelled);

}  // namespace
