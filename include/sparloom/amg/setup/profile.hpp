#pragma once

// Where the time and the messages of an AMG go, level by level.

#include <algorithm>
#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/comm/collectives.hpp>

namespace sparloom::detail {

/// While it lives, a team's work goes on one meter, and not on the one that ran before.
class metering {
 public:
  metering() = default;
  metering(const any_team& team, meter& charged)
      : backend_(&backend_of(team)),
        outer_(std::exchange(backend_->running, &charged)),
        clock_(std::in_place) {}
  metering(const metering&) = delete;
  metering& operator=(const metering&) = delete;
  ~metering() {
    if (!clock_) return;
    const double seconds = clock_->lap();
    std::exchange(backend_->running, outer_)->seconds += seconds;
    if (outer_ != nullptr) outer_->seconds -= seconds;
  }

 private:
  const team_backend* backend_ = nullptr;
  meter* outer_ = nullptr;
  std::optional<stopwatch> clock_;
};

/// Collective. All ranks' meters as one.
inline amg_cost cost_of(const any_team& team, const meter& mine) {
  std::array counts{mine.messages[0], mine.bytes[0], mine.messages[1], mine.bytes[1]};
  std::array seconds{std::max(mine.seconds - mine.communicating, 0.0), mine.communicating};
  sync_errors(team);
  team.reduce(counts, reduction::sum);
  team.reduce(seconds, reduction::max);
  return {counts[0], counts[1], counts[2], counts[3], mine.collectives, seconds[0], seconds[1]};
}

/// A handle to two meters for each level. It does nothing unless it is `on`.
class level_meters {
 public:
  level_meters() = default;
  level_meters(const any_team& team, bool on)
      : shared_(on ? std::make_shared<state>(state{team}) : nullptr) {}

  [[nodiscard]] metering setup(std::size_t depth) const {
    if (!shared_) return {};
    if (depth >= shared_->levels.size()) shared_->levels.resize(depth + 1);
    return {shared_->team, shared_->levels[depth].setup};
  }

  /// Free of allocation. The level has had its `setup`.
  [[nodiscard]] metering solve(std::size_t depth) const {
    if (!shared_) return {};
    return {shared_->team, shared_->levels[depth].solve};
  }

  void count_cycle() const {
    if (shared_) ++shared_->cycles;
  }

  /// Collective.
  [[nodiscard]] amg_profile profile() const {
    if (!shared_) fail("this AMG has no profile; build it with the option profile");
    amg_profile all{shared_->cycles};
    for (const pair& level : shared_->levels) {
      all.setup.push_back(cost_of(shared_->team, level.setup));
      all.solve.push_back(cost_of(shared_->team, level.solve));
    }
    return all;
  }

 private:
  struct pair {
    meter setup;
    meter solve;
  };

  struct state {
    any_team team;
    std::deque<pair> levels{};  // a running meter must not move
    std::int64_t cycles = 0;
  };

  std::shared_ptr<state> shared_;
};

}  // namespace sparloom::detail
