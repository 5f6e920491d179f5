// sparloom. This is the only file of the benchmarks that compiles its AMG.

#include <optional>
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
    if (!a.coordinates.empty()) amg_options_.coordinates = {3, a.coordinates};
  }

  void multiply(input x, output y) override { A_->apply(x, y, sl::unchecked); }

  void set_up() override { amg_.emplace(*A_, amg_options_); }

  void update() override { amg_->update(*A_); }

  int solve(input b, output x) override {
    return sl::cg(*A_, b, x, *amg_, {.rtol = tolerance, .max_iterations = max_iterations})
        .iterations;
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
    if (amg_) {
      const sl::amg_report& report = amg_->report();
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
  sl::amg_options amg_options_;
  std::optional<sl::amg<double>> amg_;
  bool timing_ = false;
};

}  // namespace

std::unique_ptr<library> make_library(const json& options) {
  return std::make_unique<sparloom_library>(options);
}

}  // namespace bench
