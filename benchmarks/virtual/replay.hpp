#pragma once

// What the steps of a trace send, and how long they would take on a machine.

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include <sparloom/model/machine.hpp>

#include "virtual/trace.hpp"
#include "worker/job.hpp"

namespace bench {

/// Each step lasts as long as the library's cost model says for its slowest rank.
class replay {
 public:
  /// For a trace of so many `ranks`. The `setting` has the file of a "machine", and may have a
  /// "protocol", put or get. To project the trace, it has the "ranks" that join each collective and
  /// the "growth" of each message.
  replay(int ranks, const json& setting);

  double seconds(const step& s);

 private:
  [[nodiscard]] double exchange_seconds(const pattern& messages) const;
  double collective_seconds(const step& s);
  double round_seconds(int stride, int distance, std::int64_t bytes);

  sparloom::machine machine_;
  std::string protocol_;
  int traced_ranks_;
  int ranks_;
  double growth_;
  std::map<const pattern*, double> exchanges_;
  std::map<std::tuple<int, int, std::int64_t>, double> rounds_;
};

/// A replay for each of the named `settings`.
class replays {
 public:
  replays(int ranks, const json& settings);

  /// The counts of `steps`, and under "seconds" each replay's time in exchanges and collectives.
  json figures_of(std::span<const step> steps);

 private:
  std::map<std::string, replay> named_;
};

}  // namespace bench
