#pragma once

#include <boost/mpi/timer.hpp>

#include <complex>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/api_mpi.hpp>
#include <sparloom/model/machine.hpp>

#include "../report/progress.hpp"
#include "../report/report.hpp"
#include "command.hpp"
#include "fail.hpp"

namespace program {

namespace sl = sparloom;
using complex = std::complex<double>;

/// The floating-point operations of a multiplication and an addition.
template <sl::Scalar T>
inline constexpr double flops_per_term = std::floating_point<T> ? 2 : 8;

/// Collective.
inline bool on_any_rank(const sl::any_team& team, bool fact) {
  return sl::max_over_ranks(team, fact ? 1 : 0) > 0;
}

/// Local. The number that was `given` for an option.
double real_argument(std::string_view option, const std::string& given);

/// What every command works with. A command runs inside `sl::collectively`, so it may `fail` on any
/// rank.
class context {
 public:
  /// Collective.
  context(sl::mpi::team ranks, common_options given);

  /// Collective. Ends a stage that began with the last `lap`, and returns the slowest rank's
  /// seconds.
  double lap();

  /// Collective. The same, reported as "NAME_seconds" and in the summary's line of times.
  double end_stage(std::string_view name);

  /// Local. Reports a stage that has taken so long.
  void report_stage(std::string_view name, double seconds);

  /// Collective. Refuses an output that could not be written, or that is another of the `files`.
  /// They all stay as they are.
  void check_outputs(const std::vector<named_file>& files) const;

  /// Collective. Whether any of the dense files that are given holds complex values.
  /// A pipe, which can be read only once, counts as real.
  [[nodiscard]] bool any_complex(const std::vector<maybe_text>& paths) const;
  [[nodiscard]] bool is_pipe(const std::string& path) const;

  /// Local. From now on, the composition is checked and reported for so many ranks, not the team's.
  void imagine(int ranks);
  [[nodiscard]] int ranks() const { return ranks_; }

  /// Local.
  void report_ranks();
  /// Local. Reports the ranks and the composition that `options` name, on the grid that came of it.
  void report_composition(sl::process_grid used);

  /// Local. Sets the keys of `traffic` under `path`.
  void set_traffic(const std::string& path, const sl::traffic& traffic);
  /// Local. Reports the traffic of one product.
  void report_traffic(const sl::traffic& traffic);

  /// Collective. Reports each phase's mean and maximum over the ranks, if `--phases` is given.
  void report_phases(const sl::phase_times& mine);

  /// Local. The JSON or the summary.
  [[nodiscard]] std::string finish();

  const sl::mpi::team team;
  const common_options options;
  const sl::process_grid grid;             ///< from `--grid`, or zeros
  const std::optional<sl::machine> model;  ///< from `--machine`
  report out;
  progress_line progress;

 private:
  boost::mpi::timer clock_;
  std::string times_;
  int ranks_;
  int nodes_;
  bool imagined_ = false;
};

}  // namespace program
