#include <fmt/format.h>

#include <memory>

#include <sparloom/matrix/scattering.hpp>
#include <sparloom/model/forecast.hpp>
#include <sparloom/runtime/policies.hpp>

#include "../input/composed.hpp"
#include "../input/matrix_source.hpp"
#include "../report/outcome.hpp"

namespace program {
namespace {

struct forecast_arguments {
  std::string matrix;
  std::optional<int> ranks;
};

/// Collective. The pattern of the whole matrix on rank 0, and no rows elsewhere.
sl::csr_rows<double> whole_pattern(context& run, matrix_source& source) {
  sl::csr_rows<double> rows;
  if (source.is_complex) {
    sl::csr_rows<complex> read = source.read<complex>();
    rows = {read.cols, std::move(read.offsets), std::move(read.columns),
            std::vector<double>(read.values.size())};
  } else {
    rows = source.read<double>();
  }
  if (run.team.size() == 1) return rows;
  std::vector<sl::global_index> starts(run.team.size() + 1, source.rows);
  starts.front() = 0;
  rows = sl::redistribute(run.team, rows, sl::ownership(std::move(starts)));
  rows.owned_cols.reset();
  return rows;
}

/// Reorders `whole` and shares out its rows, as `compose` would on the forecast's ranks.
sl::ownership arrange(const context& run, const matrix_source& source,
                      sl::csr_rows<double>& whole) {
  const std::optional<sl::ownership> reordered = reorder_whole(run, whole);
  if (!balances_nonzeros(run)) return reordered.value_or(source.owners_on(run.ranks()));
  if (whole.values.empty()) return sl::ownership::even(source.rows, run.ranks());
  std::vector<sl::global_index> starts{0};
  for (const auto& share : sl::schedule::contiguous::assign(whole.offsets, run.ranks())) {
    starts.push_back(share.front().end);
  }
  return sl::ownership(std::move(starts));
}

void set_product(context& run, const std::string& path, const sl::product_forecast& product) {
  run.set_traffic(path + "traffic", product.traffic);
  run.out.set(path + "nnz_max", product.nnz_max);
  run.out.set(path + "imbalance", product.imbalance);
  run.out.set(path + "modelled/seconds", product.seconds());
  run.out.set(path + "modelled/local_seconds", product.local_seconds);
  run.out.set(path + "modelled/communication_seconds", product.communication_seconds);
  run.out.set(path + "modelled/communication_seconds_max", product.communication_seconds_max);
}

void report_product(context& run, const sl::product_forecast& product) {
  run.report_composition(product.grid);
  run.report_traffic(product.traffic);
  set_product(run, "", product);
  run.out.say("Load", fmt::format("{} on the busiest rank, {:.2f} times the mean",
                                  counted(product.nnz_max, "nonzero"), product.imbalance));
  run.out.say("Modelled", fmt::format("{} for a product: {} local, {} in messages",
                                      duration(product.seconds()), duration(product.local_seconds),
                                      duration(product.communication_seconds)));
  if (product.communication_seconds_max > product.communication_seconds) {
    run.out.say("", fmt::format("up to {} in messages, if they contend for one uplink",
                                duration(product.communication_seconds_max)));
  }
}

void report_ranking(context& run, const std::vector<sl::composition_forecast>& ranking) {
  constexpr std::string_view row = "{:<12}{:<6}{:>10}{:>10}{:>14}{:>15}{:>14}";
  run.out.say("Ranking", fmt::format(row, "partitioner", "", "modelled", "imbalance", "messages",
                                     "words", "between nodes"));
  for (int k = 0; const auto& [partitioner, transport, product] : ranking) {
    const std::string path = fmt::format("ranking/{}/", k++);
    run.out.set(path + "partitioner", partitioner);
    run.out.set(path + "transport", transport);
    set_product(run, path, product);
    run.out.say("", fmt::format(row, partitioner, transport, duration(product.seconds()),
                                fmt::format("{:.2f}", product.imbalance),
                                grouped(product.traffic.messages), grouped(product.traffic.words),
                                grouped(product.traffic.internode_messages)));
  }
}

void report_assumptions(context& run, const sl::machine& model) {
  const int per_node = run.options.ranks_per_node.value_or(run.ranks());
  std::vector<std::string> notes;
  if (!run.model) {
    notes.emplace_back("The times are for a nominal cluster; see calibrate and --machine.");
  } else if (per_node < run.ranks() && !model.network.measured) {
    notes.emplace_back("The network's costs are nominal; calibrate on two nodes or more.");
  }
  if (run.model && per_node > 1 && run.ranks() > 1 && !model.node.measured) {
    notes.emplace_back("A node's costs are nominal; calibrate with several ranks on each.");
  }
  if (!run.options.ranks_per_node && run.ranks() > 1) {
    notes.emplace_back("All ranks are taken to share one node; see --ranks-per-node.");
  }
  if (run.options.reorder == "ptscotch" && run.ranks() > 1) {
    notes.emplace_back(
        "A launched run gets other parts from PT-Scotch, and so only similar counts.");
  }
  for (const std::string& note : notes) run.out.explain("Note", note);
  run.out.set("notes", notes);
}

void run_forecast(context& run, const matrix_source& source, sl::csr_rows<double> whole) {
  run.progress.show("forecasting");
  const sl::self alone(run.team.threads());
  const sl::ownership owners = arrange(run, source, whole);
  const sl::forecast_options options{run.ranks(), run.options.ranks_per_node.value_or(0), owners,
                                     source.is_complex ? sizeof(complex) : sizeof(double),
                                     run.model.value_or(sl::machine{})};
  const common_options& o = run.options;
  if (o.names_policy) {
    report_product(run, sl::forecast(alone, whole, sl::any_partitioner(o.partitioner, run.grid),
                                     sl::any_transport(o.transport), options));
  } else {
    const std::vector<sl::composition_forecast> ranking = sl::forecast(alone, whole, options);
    const auto is_default = [&](const sl::composition_forecast& c) {
      return c.partitioner == o.partitioner && c.transport == o.transport;
    };
    report_product(run, std::ranges::find_if(ranking, is_default)->product);
    report_ranking(run, ranking);
  }
  report_assumptions(run, options.model);
  if (const auto scattered = sl::find_scattering_for(owners, alone, whole))
    report_advice(run, scattered->describe(), sl::remedy::repartition);
}

}  // namespace

command forecast_command() {
  auto given = std::make_shared<forecast_arguments>();
  return {"forecast",
          "Count the traffic and model the time of a product on ranks that are not launched",
          "sparloom forecast poisson7:100 --ranks 1024 --ranks-per-node 16",
          {matrix_argument(given->matrix),
           {"--ranks", "P", &given->ranks, "The ranks to forecast for (required)"}},
          [given](context& run) {
            if (!given->ranks) fail("--ranks is required; see sparloom forecast --help");
            if (constexpr int most = sl::forecast_options::most_ranks; *given->ranks > most) {
              fail("a forecast is for 1 to ", most, " ranks, not ", *given->ranks);
            }
            run.imagine(*given->ranks);
            matrix_source source(run, given->matrix);
            sl::csr_rows<double> whole = whole_pattern(run, source);
            if (run.team.rank() == 0) run_forecast(run, source, std::move(whole));
            run.end_stage("setup");
            return exit_status::done;
          },
          "With neither --partitioner nor --transport, it also ranks the compositions.\n\n"};
}

}  // namespace program
