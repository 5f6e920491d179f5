#pragma once

#include <functional>
#include <string>

namespace test {

/// Exit statuses, as Meson reads them.
enum status : int { passed = 0, failed = 1, skipped = 77 };

struct run_options {
  bool quiet = false;  ///< drops Catch2's own report
  /// Called with the description of a failed assertion, before any unwinding.
  std::function<void(const std::string&)> on_failure{};
};

/// Runs the test cases that the command line selects, in the order of their declaration.
status run(int argc, char** argv, const run_options& options = {});

/// Returns `met`, and prints whether the current case runs or is skipped, for summary.py to read.
bool can_run(bool met, const std::string& condition);

}  // namespace test
