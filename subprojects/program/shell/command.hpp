#pragma once

// What a command tells the command line about itself. To add one, write NAME.cpp, and list it in
// `all_commands` below and in ../meson.build.

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace program {

class context;

enum class exit_status { done = 0, not_reached = 1, bad_input = 2 };

/// A text that may be left out, such as a file name.
using maybe_text = std::optional<std::string>;

/// An argument and the variable that receives it. A name without dashes is positional, and required
/// if it goes to a plain string. A `bool` is a flag, and a vector may be given many times.
struct argument {
  std::string name;
  std::string placeholder;
  std::variant<bool*, int*, std::optional<int>*, std::string*, maybe_text*,
               std::vector<std::string>*>
      target;
  std::string help;
  bool is_output = false;
  std::string updates{};  ///< the one input whose file this output may replace
};

/// An option that names a file to write, or with "-" standard output.
template <class Text>
argument output_argument(std::string name, Text& path, std::string help, std::string updates = {}) {
  return {std::move(name), "FILE", &path, std::move(help), true, std::move(updates)};
}

/// An argument that names a file in this run: one that is positional or takes a FILE.
struct named_file {
  std::string name;
  std::string path;
  bool is_output;
  std::string updates;
};

struct command {
  std::string name;
  std::string summary;
  std::string example;
  std::vector<argument> arguments;
  /// Collective. It keeps the targets of the arguments alive.
  std::function<exit_status(context&)> run;
  std::string more_help{};
};

command info_command();
command spmv_command();
command solve_command();
command nas_command();
command gemm_command();
command spmm_command();
command pagerank_command();
command svd_command();
command forecast_command();
command calibrate_command();

inline std::vector<command> all_commands() {
  return {
      info_command(), spmv_command(),     solve_command(), nas_command(),      gemm_command(),
      spmm_command(), pagerank_command(), svd_command(),   forecast_command(), calibrate_command(),
  };
}

/// The options that every command takes.
struct common_options {
  std::string storage = "automatic";
  std::string partitioner = "bra";
  maybe_text grid;
  std::string transport = "p2p";
  std::string schedule = "contiguous";
  std::string balance = "rows";
  std::string reorder = "none";
  std::optional<int> threads;
  std::optional<int> ranks_per_node;
  maybe_text machine;
  bool names_policy = false;      ///< whether a partitioner or a transport is given
  bool result_on_stdout = false;  ///< whether an output is "-", so the summary goes to stderr
  bool phases = false;
  bool json = false;
};

/// What the command line asks for: a command to run, or else a `message` to print.
struct request {
  std::optional<command> chosen;
  common_options options;
  std::string message;
  exit_status status = exit_status::done;
  std::vector<named_file> files{};
};

/// Local; needs no MPI.
request parse_command_line(int argc, const char* const* argv);

}  // namespace program
