// The program `sparloom`, a front end to the library. docs/program.md is its manual.

#include <cstdio>
#include <exception>
#include <optional>

#include "context.hpp"
#include "startup.hpp"

namespace program {
namespace {

struct outcome {
  std::string text;  ///< an error after bad input, else the summary or the JSON
  exit_status status;
};

outcome carry_out(const request& asked, const boost::mpi::communicator& world) {
  if (!asked.chosen) return {asked.message, asked.status};
  try {
    sl::mpi::team_options layout{.threads = asked.options.threads.value_or(0)};
    if (asked.options.ranks_per_node) layout.node = world.rank() / *asked.options.ranks_per_node;
    const sl::mpi::team team(world, layout);
    return sl::collectively(team, [&] {
      context run(team, asked.options);
      run.check_outputs(asked.files);
      const exit_status status = asked.chosen->run(run);
      return outcome{run.finish(), status};
    });
  } catch (const std::exception& fault) {
    return {fault.what(), exit_status::bad_input};
  }
}

exit_status print(const outcome& result, std::FILE* stream) {
  if (result.status == exit_status::bad_input) {
    std::fputs(("sparloom: " + printable(result.text) + "\n").c_str(), stderr);
  } else if (std::fputs(result.text.c_str(), stream) == EOF || std::fflush(stream) == EOF) {
    std::perror("sparloom: cannot write to standard output");
    return exit_status::bad_input;
  }
  return result.status;
}

}  // namespace
}  // namespace program

int main(int argc, char** argv) {
  const program::request asked = program::parse_command_line(argc, argv);
  program::tune_environment(argv, asked.options.threads);
  std::optional<program::session_folder> folder(std::in_place);
  const boost::mpi::environment mpi(boost::mpi::threading::funneled);
  folder.reset();  // one rank needs it only to start, and so an interrupt leaves nothing behind
  const boost::mpi::communicator world;
  const program::outcome result = program::carry_out(asked, world);
  std::FILE* stream = asked.options.result_on_stdout ? stderr : stdout;
  const auto status = world.rank() == 0 ? program::print(result, stream) : result.status;
  world.barrier();  // mpirun ends the job when one rank exits with a failure
  return static_cast<int>(status);
}
