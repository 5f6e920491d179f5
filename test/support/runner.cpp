// The one translation unit that holds Catch2's implementation; serial and MPI suites share it.

#include "support/runner.hpp"

#include <cstdlib>
#include <iostream>
#include <set>
#include <sstream>
#include <stdexcept>

#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"
#include "support/shared.hpp"

namespace test {
namespace {

#if CATCH_VERSION_MAJOR >= 3
using listener_base = Catch::EventListenerBase;
using listener_reply = void;
constexpr auto declaration_order = Catch::TestRunOrder::Declared;
constexpr auto output_file = &Catch::ConfigData::defaultOutputFilename;
#else
using listener_base = Catch::TestEventListenerBase;
using listener_reply = bool;
constexpr auto declaration_order = Catch::RunTests::InDeclarationOrder;
constexpr auto output_file = &Catch::ConfigData::outputFilename;
#endif

struct run_state {
  run_options options;
  std::size_t cases_run = 0;
  std::set<std::string> skipped_cases;
  bool lacks_shared_files = false;
};

run_state& state() {
  static run_state only;
  return only;
}

std::string describe(const Catch::AssertionStats& stats) {
  const auto& result = stats.assertionResult;
  std::ostringstream out;
  out << result.getSourceInfo() << ": failed in \""
      << Catch::getResultCapture().getCurrentTestName() << "\"\n";
  if (result.hasExpression()) out << "  " << result.getExpressionInMacro() << '\n';
  if (result.hasExpandedExpression()) out << "  " << result.getExpandedExpression() << '\n';
  if (result.hasMessage()) out << "  " << result.getMessage() << '\n';
  for (const auto& info : stats.infoMessages) {
    if (info.type == Catch::ResultWas::Info) out << "  " << info.message << '\n';
  }
  return out.str();
}

class listener : public listener_base {
 public:
  using listener_base::listener_base;

  void testCaseEnded(const Catch::TestCaseStats& /*stats*/) override { ++state().cases_run; }

  listener_reply assertionEnded(const Catch::AssertionStats& stats) override {
    const auto& on_failure = state().options.on_failure;
    if (on_failure && !stats.assertionResult.isOk()) on_failure(describe(stats));
    return static_cast<listener_reply>(true);
  }
};

CATCH_REGISTER_LISTENER(listener)

}  // namespace

std::optional<std::filesystem::path> shared_file(const std::filesystem::path& relative) {
  const char* folder = std::getenv("SPARLOOM_SHARED");
  if (folder == nullptr || !std::filesystem::is_directory(folder)) {
    if (!state().lacks_shared_files && !state().options.quiet) {
      std::cout << "skipped: SPARLOOM_SHARED names no folder that could hold " << relative << '\n';
    }
    state().lacks_shared_files = true;
    return std::nullopt;
  }
  auto path = folder / relative;
  if (!std::filesystem::exists(path)) throw std::runtime_error(path.string() + " does not exist");
  return path;
}

bool can_run(bool met, const std::string& condition) {
  const std::string name = Catch::getResultCapture().getCurrentTestName();
  if (!met) state().skipped_cases.insert(name);
  if (!state().options.quiet) {
    std::cout << (met ? "runs" : "skipped") << " \"" << name << "\", which needs " << condition
              << '\n';
  }
  return met;
}

status run(int argc, char** argv, const run_options& options) {
  state().options = options;
  Catch::Session session;
  session.configData().runOrder = declaration_order;  // all ranks must take the same order
  if (options.quiet) session.configData().*output_file = "/dev/null";
  if (session.run(argc, argv) != 0 || state().cases_run == 0) return failed;
  const bool none_ran = state().skipped_cases.size() == state().cases_run;
  return none_ran || state().lacks_shared_files ? skipped : passed;
}

}  // namespace test
