// The only file that includes CLI11.

#include <CLI/CLI.hpp>

#include <algorithm>
#include <charconv>
#include <type_traits>

#include <sparloom/core/names.hpp>

#include "command.hpp"
#include "fail.hpp"
#include "hyphenated.hpp"

namespace program {
namespace {

std::vector<argument> common_arguments(common_options& o) {
  return {
      {"--json", "", &o.json, "Print one JSON object instead of a summary"},
      {"--threads", "N", &o.threads, "Threads of each rank (default: its share of the cores)"},
      {"--storage", "NAME", &o.storage, "automatic (default), csr, csc or sliced"},
      {"--partitioner", "NAME", &o.partitioner, "bra (default), bca, bba, bba-aligned or summa"},
      {"--grid", "RxC", &o.grid, "The process grid of bba, bba-aligned and summa"},
      {"--transport", "NAME", &o.transport,
       "p2p (default), collective, put, get, tap, tap-collective, tap-put, tap-get or automatic"},
      {"--machine", "FILE", &o.machine,
       "A file from calibrate, for forecast and the automatic transport"},
      {"--schedule", "NAME", &o.schedule, "contiguous (default), block, block-cyclic or ibee"},
      {"--ranks-per-node", "N", &o.ranks_per_node, "Treat each N consecutive ranks as a node"},
      {"--balance", "NAME", &o.balance, "Give the ranks equally many rows (default) or nonzeros"},
      {"--reorder", "NAME", &o.reorder,
       "none (default), rcm, metis or ptscotch; files stay in your numbering"},
      {"--phases", "", &o.phases, "Time the products' local part, transpose, expand and fold"},
  };
}

/// Every number on the command line is a count.
std::string count_fault(const std::string& given) {
  int count = 0;
  const char* end = given.data() + given.size();
  const bool good =
      std::from_chars(given.data() + (given.starts_with('+') ? 1 : 0), end, count).ptr == end &&
      count > 0;
  return good ? "" : "needs a whole number from 1 up, not '" + given + "'";
}

template <class V>
CLI::Option* add_option(CLI::App& app, const argument& a, V& target) {
  if constexpr (std::is_same_v<V, bool>) {
    return app.add_flag(a.name, target, a.help);
  } else {
    CLI::Option* option = app.add_option(a.name, target, a.help)->type_name(a.placeholder);
    if (std::is_same_v<V, std::string> && option->get_positional()) option->required();
    if (std::is_same_v<V, int> || std::is_same_v<V, std::optional<int>>) option->check(count_fault);
    if (std::is_same_v<V, std::vector<std::string>>) option->allow_extra_args(false);
    if (a.placeholder == "NAME") option->transform(hyphenated);
    return option;
  }
}

void add_arguments(CLI::App& app, const std::vector<argument>& arguments, const char* group) {
  for (const argument& a : arguments) {
    std::visit([&](auto* target) { add_option(app, a, *target)->group(group); }, a.target);
  }
}

/// Null unless `a` is given and names a file.
std::string* path_in(const argument& a) {
  if (a.placeholder != "FILE" && a.name.starts_with('-')) return nullptr;
  if (auto* const* plain = std::get_if<std::string*>(&a.target)) return *plain;
  auto* const* optional = std::get_if<maybe_text*>(&a.target);
  if (optional == nullptr) return nullptr;
  maybe_text& path = **optional;
  return path ? &*path : nullptr;
}

/// Lists the request's files, and turns an output called "-" into standard output.
void list_files(request& asked, const command& chosen) {
  std::string taken;
  for (const auto& arguments : {common_arguments(asked.options), chosen.arguments}) {
    for (const argument& a : arguments) {
      std::string* path = path_in(a);
      if (path == nullptr) continue;
      if (a.is_output && *path == "-") {
        if (!taken.empty()) fail(taken, " and ", a.name, " cannot both go to standard output");
        taken = a.name;
        *path = "/dev/stdout";
      }
      asked.files.push_back({a.name, *path, a.is_output, a.updates});
    }
  }
  asked.options.result_on_stdout = !taken.empty();
}

/// Refuses what the parser had no place for, with the nearest command or option.
void refuse_leftovers(const CLI::App& app) {
  const bool has_command = !app.get_subcommands().empty();
  const std::vector<std::string> leftovers = app.remaining(true);
  if (leftovers.empty()) return;
  const std::string word = leftovers.front().substr(0, leftovers.front().find('='));
  std::vector<std::string> names;
  if (!app.remaining().empty() && word.starts_with('-')) {
    fail("the command comes first, and then options such as '", word, "'");
  } else if (!has_command) {
    for (const CLI::App* known : app.get_subcommands({})) names.push_back(known->get_name());
  } else if (word.starts_with('-')) {
    for (const CLI::Option* known : app.get_subcommands().front()->get_options()) {
      if (known->nonpositional()) names.push_back(known->get_name());
    }
  }
  if (!names.empty()) {
    sparloom::refuse_choice(word, {names.begin(), names.end()}, has_command ? "option" : "command");
  }
  fail("unexpected argument '", leftovers.front(), "'");
}

void parse(CLI::App& app, int argc, const char* const* argv) {
  try {
    app.parse(argc, argv);
  } catch (const CLI::RequiredError&) {
    refuse_leftovers(app);
    throw;
  }
  refuse_leftovers(app);
}

}  // namespace

request parse_command_line(int argc, const char* const* argv) {
  request asked;
  const std::vector<command> commands = all_commands();
  CLI::App app("Sparse linear algebra on threads and MPI. Run it alone or under mpirun.",
               "sparloom");
  app.set_version_flag("--version", "sparloom " SPARLOOM_VERSION);
  app.require_subcommand(1)->allow_extras();
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");

  std::string examples = "Examples:\n";
  for (const command& c : commands) {
    CLI::App* sub = app.add_subcommand(c.name, c.summary)->group("Commands");
    add_arguments(*sub, c.arguments, "Options");
    add_arguments(*sub, common_arguments(asked.options), "Options of every command");
    sub->footer(c.more_help + "Example:\n  " + c.example);
    sub->callback([&, sub] {
      asked.chosen = c;
      asked.options.names_policy = sub->count("--partitioner") + sub->count("--transport") > 0;
    });
    examples += "  " + c.example + "\n";
  }
  app.footer(examples + "\n`sparloom COMMAND --help` lists the options.\n" +
             "Exit status: 0 done, 1 did not converge or verify, 2 bad input or usage.");

  try {
    parse(app, argc, argv);
    if (asked.chosen) list_files(asked, *asked.chosen);
    return asked;
  } catch (const CLI::CallForVersion& version) {
    return {{}, {}, version.what() + std::string("\n")};
  } catch (const CLI::Success&) {
    return {{}, {}, app.help()};
  } catch (const CLI::ParseError& fault) {
    const std::string help =
        app.get_subcommands().empty()
            ? "a command is required; see sparloom --help"
            : fault.what() +
                  ("; see sparloom " + app.get_subcommands().front()->get_name() + " --help");
    return {{}, {}, help, exit_status::bad_input};
  } catch (const sparloom::error& fault) {
    return {{}, {}, fault.what(), exit_status::bad_input};
  }
}

}  // namespace program
