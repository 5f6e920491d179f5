// sparloom. This is the only file of the benchmarks that compiles its AMG.

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <sparloom/api_mpi.hpp>

#include "libraries/sparloom_matrix.hpp"
#include "worker/library.hpp"
#include "worker/measure.hpp"

namespace bench {
namespace {

namespace sl = sparloom;

class sparloom_library final : public library {
 public:
  explicit sparloom_library(json options) : options_(std::move(options)) {}

  void assemble(const problem& a) override {
    A_ = sparloom_matrix(team_, a, options_);
    if (!a.coordinates.empty()) how_.amg.coordinates = {3, a.coordinates};
  }

  void multiply(input x, output y) override { A_->apply(x, y, sl::unchecked); }

  /// With the option "amg", AMG under CG; otherwise whatever the solver chooses.
  void set_up() override {
    how_.history = options_.value("history", 0);
    if (options_.value("amg", false)) {
      amg_.emplace(*A_, how_.amg);
    } else {
      solver_.emplace(*A_, how_);
    }
  }

  void update(const problem& a) override {
    A_->refill(a.values);
    amg_ ? amg_->update(*A_) : solver_->update(*A_);
  }

  int solve(input b, output x) override {
    if (amg_) return sl::cg(*A_, b, x, *amg_, limits_).iterations;
    const double examining =
        solver_->report().attempts.empty() ? solver_->report().setup_seconds : 0;
    const sl::solve_report report = solver_->solve(b, x, limits_);
    setup_in_solve_ = report.setup_seconds - examining;
    constexpr std::string_view initials = "bku";
    reuse_ += initials[static_cast<int>(report.reuse)];
    return report.iterations;
  }

  void iterate(input b, output x, int steps) override {
    static_cast<void>(sl::cg(*A_, b, x, {.rtol = 0, .fixed_steps = steps}));
  }

  void time_phases() override {
    A_->time_phases();
    timing_ = true;
  }

  json facts() override {
    const sl::traffic sent = A_->traffic();
    const double mean_nnz = static_cast<double>(A_->nnz()) / ranks();
    json all{{"imbalance", max_over_ranks(static_cast<double>(A_->local_nnz())) / mean_nnz},
             {"messages_max", sent.messages_max},
             {"words_max", sent.words_max},
             {"words", sent.words},
             {"internode_messages", sent.internode_messages}};
    if (timing_) {
      const sl::phase_times times = A_->phase_times();
      const auto mean = [](double time) { return sum_over_ranks(time) / ranks(); };
      all["phases"] = {{"local", mean(times.local)},
                       {"transpose", mean(times.transpose)},
                       {"expand", mean(times.expand)},
                       {"fold", mean(times.fold)}};
    }
    if (solver_)
      all.update({{"setup_in_solve", max_over_ranks(setup_in_solve_)}, {"reuse", reuse_}});
    if (amg_ || (solver_ && solver_->report().amg)) {
      const sl::amg_report& report = amg_ ? amg_->report() : *solver_->report().amg;
      all.update({{"operator_complexity", report.operator_complexity},
                  {"levels", report.levels.size()},
                  {"coarsening", report.coarsening},
                  {"smoother", report.smoother}});
    }
    return all;
  }

 private:
  json options_;
  sl::mpi::team team_{MPI_COMM_WORLD};
  std::optional<sl::basic_matrix<double>> A_;
  sl::solve_options limits_{.rtol = tolerance, .max_iterations = max_iterations};
  sl::solver_options<double> how_;
  std::optional<sl::solver<double>> solver_;
  double setup_in_solve_ = 0;
  std::string reuse_;  // a letter for each solve: built, kept or updated
  std::optional<sl::amg<double>> amg_;
  bool timing_ = false;
};

}  // namespace

std::unique_ptr<library> make_library(const json& options) {
  return std::make_unique<sparloom_library>(options);
}

}  // namespace bench
