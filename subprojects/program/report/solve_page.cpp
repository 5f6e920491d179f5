#include "solve_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "html.hpp"

namespace program {
namespace {

using html::heat_map;

/// Collective.
void add_up(const sl::any_team& team, heat_map& map) {
  sl::collectively(team, [] {});  // a rank that has failed would not join the reduction
  team.reduce(map.counts, sl::reduction::sum);
}

/// Collective.
template <sl::Scalar T>
heat_map pattern_of(const sl::basic_matrix<T>& a) {
  constexpr int most_cells = 105;
  heat_map pattern(a.rows(), most_cells);
  const sl::csr_rows<T> mine = a.to_rows();
  const sl::global_index first = a.row_owners().begin(a.team().rank());
  for (sl::local_index i = 0; i < mine.size(); ++i) {
    for (sl::entry_index k = mine.offsets[i]; k < mine.offsets[i + 1]; ++k)
      pattern.add(first + i, mine.columns[k], 1);
  }
  add_up(a.team(), pattern);
  return pattern;
}

/// Collective. The words that each rank sends to each, from this rank's row of that table.
heat_map traffic_of(const sl::any_team& team, const std::vector<std::int64_t>& sent) {
  constexpr int most_cells = 64;
  heat_map words(team.size(), most_cells);
  for (int to = 0; to < team.size(); ++to) words.add(team.rank(), to, sent[to]);
  add_up(team, words);
  return words;
}

std::string levels_table(const report& out) {
  const std::vector<std::string> head{"level",    "rows",  "nonzeros",           "active ranks",
                                      "messages", "words", "words between nodes"};
  std::vector<std::vector<std::string>> rows{head};
  for (int k = 0; out.find<std::int64_t>(fmt::format("levels/{}/rows", k)); ++k) {
    auto& row = rows.emplace_back(1, grouped(k));
    for (const char* key : {"rows", "nnz", "active_ranks", "traffic/messages", "traffic/words",
                            "traffic/internode_words"}) {
      row.push_back(grouped(out.find<std::int64_t>(fmt::format("levels/{}/{}", k, key)).value()));
    }
  }
  return html::table(rows) + html::paragraph("Messages and words are those of one product.");
}

std::string time_charts(const report& out) {
  std::string markup;
  std::vector<std::pair<std::string, double>> bars;
  const auto add = [&](const std::string& name, const std::string& key) {
    const auto seconds = out.find<double>(key);
    if (seconds) bars.emplace_back(name, *seconds);
    return seconds.has_value();
  };
  const auto draw = [&](std::string_view caption) {
    if (!bars.empty())
      markup += html::time_bars(std::exchange(bars, {})) + html::paragraph(caption);
  };

  for (const std::string stage : {"read", "setup", "solve", "write"})
    add(stage, stage + "_seconds");
  draw("Each time is that of the slowest rank. --phases breaks the solve down further.");
  for (const std::string phase : {"local", "transpose", "expand", "fold"}) {
    add(phase, "phases/" + phase + "/max_seconds");
  }
  draw("The parts of the solver's products with A.");
  for (int k = 0; add(fmt::format("level {}, computing", k),
                      fmt::format("levels/{}/solve/computation_seconds", k));
       ++k) {
    add("communicating", fmt::format("levels/{}/solve/communication_seconds", k));
  }
  draw("The parts of AMG's cycles.");
  return markup;
}

std::string pattern_chart(const context& run, const heat_map& pattern) {
  const std::string& reorder = run.options.reorder;
  return html::heat_chart(pattern, "row", "column", "nonzero") +
         html::paragraph(fmt::format("A cell covers {0} x {0} entries{1}.", grouped(pattern.cell),
                                     reorder == "none" ? "" : ", as reordered by " + reorder));
}

std::string traffic_chart(const heat_map& words) {
  constexpr std::size_t listed = 5;
  std::vector<std::int64_t> cells(words.counts.size());
  std::iota(cells.begin(), cells.end(), 0);
  std::erase_if(cells, [&](std::int64_t k) { return words.counts[k] == 0; });
  if (cells.empty()) return html::paragraph("No rank sends anything in a product with A.");
  std::ranges::stable_sort(cells, {}, [&](std::int64_t k) { return -words.counts[k]; });
  cells.resize(std::min(cells.size(), listed));

  const auto ranks = [&](std::int64_t k) {
    const std::int64_t last = std::min((k + 1) * words.cell, words.extent) - 1;
    return last == k * words.cell ? grouped(last)
                                  : grouped(k * words.cell) + " to " + grouped(last);
  };
  std::vector<std::vector<std::string>> rows{{"from rank", "to rank", "words"}};
  for (const std::int64_t k : cells) {
    rows.push_back({ranks(k / words.side), ranks(k % words.side), grouped(words.counts[k])});
  }
  return html::heat_chart(words, "from rank", "to rank", "word") +
         html::paragraph("The scalars that one product with A sends. The busiest pairs:") +
         html::table(rows);
}

std::string solve_page(const context& run, const std::vector<html::residual_at>& history,
                       double rtol, const heat_map& pattern, const heat_map& words) {
  const report& out = run.out;
  const std::string status = out.find<std::string>("status").value();
  const html::residual_at result{static_cast<int>(out.find<std::int64_t>("iterations").value()),
                                 out.find<double>("relative_residual").value()};
  std::string headline = "NOT converged: " + status;
  if (status == "converged") headline = "Converged";
  if (status == "rounding_limited") headline = "Solved as far as rounding allows";
  const std::string verdict =
      fmt::format("{} after {}, with a true relative residual of {:.2e}. {}", headline,
                  counted(result.iteration, "iteration"), result.residual,
                  out.find<std::string>("advice").value_or(""));
  const std::string convergence =
      html::convergence_chart(history, rtol, result) +
      html::paragraph(
          "The curve is the solver's running residual, the dashes are the goal, and "
          "the dot is the residual computed afresh from x.");
  return html::page("sparloom solve " + out.find<std::string>("matrix").value(),
                    html::paragraph(verdict) +
                        html::section("convergence", "Convergence", convergence) +
                        html::section("times", "Time per phase", time_charts(out)) +
                        html::section("levels", "Levels", levels_table(out)) +
                        html::section("pattern", "Sparsity pattern", pattern_chart(run, pattern)) +
                        html::section("traffic", "Rank-to-rank traffic", traffic_chart(words)) +
                        html::section("summary", "Summary", html::preformatted(out.summary())));
}

}  // namespace

template <sl::Scalar T>
void write_solve_page(context& run, const std::string& path, const sl::basic_matrix<T>& a,
                      const std::vector<html::residual_at>& history, double rtol) {
  run.progress.show("writing the report");
  const heat_map pattern = pattern_of(a);
  const heat_map words = traffic_of(run.team, a.words_sent());
  sl::write_text(run.team, path,
                 run.team.rank() == 0 ? solve_page(run, history, rtol, pattern, words) : "");
  run.out.set("report", path);
  run.out.say("Report", path);
}

template void write_solve_page(context&, const std::string&, const sl::basic_matrix<double>&,
                               const std::vector<html::residual_at>&, double);
template void write_solve_page(context&, const std::string&, const sl::basic_matrix<complex>&,
                               const std::vector<html::residual_at>&, double);

}  // namespace program
