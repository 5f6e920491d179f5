#include <mpi.h>

#include <boost/mpi/environment.hpp>

#include <iostream>
#include <optional>
#include <string>

#include "support/leaks.hpp"
#include "support/runner.hpp"
#include "support/team.hpp"

const sparloom::mpi::team& test::world() {
  static const sparloom::mpi::team everyone = [] {
    const boost::mpi::communicator ranks;
    return sparloom::mpi::team(ranks, {.threads = ranks.size() <= 2 ? 2 : 1});
  }();
  return everyone;
}

// MPI leaks on its way in and out, so LeakSanitizer, if it is linked in, watches only in between.
// PMIx leaks on a thread of its own.
// NOLINTBEGIN(readability-identifier-naming): its names
extern "C" const char* __lsan_default_suppressions() { return "leak:libpmix"; }
extern "C" [[gnu::weak]] void __lsan_disable();
extern "C" [[gnu::weak]] void __lsan_enable();
extern "C" [[gnu::weak]] void __lsan_do_leak_check();
// NOLINTEND(readability-identifier-naming)

namespace {

void call_if_linked(void (*function)()) {
  if (function != nullptr) function();
}

/// The other ranks may be waiting for this one, and unwinding could enter a collective destructor,
/// so the first failure ends the whole job on the spot.
void abort_job(const std::string& failure) {
  std::cout.flush();
  std::cerr << "rank " + std::to_string(test::world().rank()) + ": " + failure;
  MPI_Abort(MPI_COMM_WORLD, test::failed);
}

}  // namespace

void test::overlooking_leaks(const std::function<void()>& call) {
  call_if_linked(__lsan_disable);
  call();
  call_if_linked(__lsan_enable);
}

int main(int argc, char** argv) {
  std::optional<boost::mpi::environment> mpi;
  const bool multiple = std::string(argv[argc - 1]).ends_with("[multiple]");
  const auto level = multiple ? boost::mpi::threading::multiple : boost::mpi::threading::funneled;
  test::overlooking_leaks([&] { mpi.emplace(argc, argv, level); });
  const auto& team = test::world();  // made now, while all ranks are in step
  test::run_options options{.quiet = team.rank() != 0};
  if (team.size() > 1) options.on_failure = abort_job;

  const test::status status = test::run(argc, argv, options);
  if (status == test::failed && team.size() > 1) abort_job("the test run failed\n");
  call_if_linked(__lsan_do_leak_check);
  return status;
}
