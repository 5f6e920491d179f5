#include "context.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

#include <sparloom/io/machine_file.hpp>

#include "../input/petsc_file.hpp"

namespace program {
namespace {

sl::process_grid grid_from(const maybe_text& given) {
  sl::process_grid grid;
  if (!given) return grid;
  std::istringstream words(*given);
  char by = 0;
  words >> grid.rows >> by >> grid.cols;
  if (!words || !words.eof() || (by != 'x' && by != 'X') || grid.rows < 1 || grid.cols < 1) {
    fail("--grid needs rows and columns, such as 2x3, not '", *given, "'");
  }
  return grid;
}

/// The same for all paths to a file, which need not exist yet.
std::filesystem::path place_of(std::filesystem::path path) {
  namespace fs = std::filesystem;
  std::error_code unknown;
  while (fs::status(path, unknown).type() == fs::file_type::not_found &&
         fs::is_symlink(path, unknown))
    path = path.parent_path() / fs::read_symlink(path, unknown);
  return fs::weakly_canonical(fs::absolute(path, unknown), unknown);
}

}  // namespace

double real_argument(std::string_view option, const std::string& given) {
  try {
    return sl::parse_real(given);
  } catch (const sl::error& cause) {
    fail(option, ": ", cause.what());
  }
}

context::context(sl::mpi::team ranks, common_options given)
    : team(std::move(ranks)),
      options(std::move(given)),
      grid(grid_from(options.grid)),
      model(options.machine ? std::optional(sl::read_machine(team, *options.machine))
                            : std::nullopt),
      progress(team.rank() == 0),
      ranks_(team.size()),
      nodes_(std::ranges::max(team.nodes()) + 1) {
  out.set("ranks", team.size());
  out.set("threads", team.threads());
}

double context::lap() {
  const double mine = clock_.elapsed();
  clock_.restart();
  return sl::max_over_ranks(team, mine);
}

double context::end_stage(std::string_view name) {
  const double seconds = lap();
  clock_.restart();  // the wait for the slowest rank belongs to the stage that has ended
  report_stage(name, seconds);
  return seconds;
}

void context::report_stage(std::string_view name, double seconds) {
  out.set(fmt::format("{}_seconds", name), seconds);
  times_ += fmt::format("{}{} {}", times_.empty() ? "" : ", ", name, duration(seconds));
}

void context::check_outputs(const std::vector<named_file>& files) const {
  for (const named_file& output : files) {
    if (!output.is_output || is_pipe(output.path)) continue;  // closing a pipe would end its reader
    sl::check_writable(team, output.path);
    sl::collectively(team, [&] {
      if (team.rank() != 0) return;
      for (const named_file& other : files) {
        if (other.name == output.updates || (other.is_output && &other >= &output)) continue;
        if (place_of(other.path) == place_of(output.path))
          fail(output.name, " would overwrite ", other.path, ", the file of ", other.name);
      }
    });
  }
}

bool context::is_pipe(const std::string& path) const {
  std::error_code absent;
  return on_any_rank(team, team.rank() == 0 && std::filesystem::is_other(path, absent));
}

bool context::any_complex(const std::vector<maybe_text>& paths) const {
  return std::ranges::any_of(paths, [&](const maybe_text& path) {
    if (!path || is_pipe(*path)) return false;
    const auto binary = petsc_file::open(team, *path);
    return binary ? binary->is_complex() : sl::read_dense_header(team, *path).complex;
  });
}

void context::imagine(int ranks) {
  ranks_ = ranks;
  nodes_ = (ranks - 1) / options.ranks_per_node.value_or(ranks) + 1;
  imagined_ = true;
  out.set("ranks", ranks);
}

void context::report_ranks() {
  out.set("nodes", nodes_);
  if (imagined_) {
    out.say("Forecast for", counted(ranks_, "rank") + " on " + counted(nodes_, "node"));
  } else {
    out.say("Running on",
            fmt::format("{} x {}{}", counted(ranks_, "rank"), counted(team.threads(), "thread"),
                        nodes_ > 1 ? ", " + counted(nodes_, "node") : ""));
  }
}

void context::report_composition(sl::process_grid used) {
  report_ranks();
  out.set("composition/storage", options.storage);
  out.set("composition/partitioner", options.partitioner);
  out.set("composition/grid", fmt::format("{}x{}", used.rows, used.cols));
  out.set("composition/transport", options.transport);
  out.set("composition/schedule", options.schedule);
  out.set("composition/balance", options.balance);
  out.set("composition/reorder", options.reorder);
  out.say("Composition",
          fmt::format("{} on a {}x{} grid, {} transport, {} storage, {} schedule{}{}",
                      options.partitioner, used.rows, used.cols, options.transport, options.storage,
                      options.schedule, options.balance == "rows" ? "" : ", balanced by nonzeros",
                      options.reorder == "none" ? "" : ", reordered by " + options.reorder));
}

void context::set_traffic(const std::string& path, const sl::traffic& traffic) {
  out.set(path + "/messages_max", traffic.messages_max);
  out.set(path + "/words_max", traffic.words_max);
  out.set(path + "/messages", traffic.messages);
  out.set(path + "/words", traffic.words);
  out.set(path + "/internode_messages", traffic.internode_messages);
  out.set(path + "/internode_words", traffic.internode_words);
}

void context::report_traffic(const sl::traffic& traffic) {
  set_traffic("traffic", traffic);
  if (ranks_ == 1) return;
  const auto sent = [](std::int64_t messages, std::int64_t words, std::string_view how) {
    return fmt::format("{} and {} {}", counted(messages, "message"), counted(words, "word"), how);
  };
  out.say("Traffic", sent(traffic.messages, traffic.words, "in one product"));
  out.say("", sent(traffic.messages_max, traffic.words_max, "from the busiest rank"));
  if (nodes_ == 1) return;
  out.say("", sent(traffic.internode_messages, traffic.internode_words, "between nodes"));
}

void context::report_phases(const sl::phase_times& mine) {
  if (!options.phases) return;
  constexpr std::string_view row = "{:<10}{:>12}{:>14}";
  out.say("Phases", fmt::format(row, "", "mean", "slowest rank"));
  for (const auto& [name, seconds] : {std::pair{"local", mine.local},
                                      {"transpose", mine.transpose},
                                      {"expand", mine.expand},
                                      {"fold", mine.fold}}) {
    const double mean = sl::sum_over_ranks(team, seconds) / team.size();
    const double most = sl::max_over_ranks(team, seconds);
    out.set(fmt::format("phases/{}/mean_seconds", name), mean);
    out.set(fmt::format("phases/{}/max_seconds", name), most);
    out.say("", fmt::format(row, name, duration(mean), duration(most)));
  }
}

std::string context::finish() {
  if (options.json) return out.json();
  out.say("Time", times_);
  return out.summary();
}

}  // namespace program
