#pragma once

// Where the time and the messages of a multigrid go, level by level.

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include <sparloom/comm/detail/collectives.hpp>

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

/// A handle to two meters for each level. It does nothing unless it is `on`.
class level_meters {
 public:
  level_meters() = default;
  level_meters(const any_team& team, bool on)
      : shared_(on ? std::make_shared<state>(state{team}) : nullptr) {}

  [[nodiscard]] metering setup(std::size_t depth) const {
    if (!shared_) return {};
    for (std::size_t next = shared_->levels.size(); next <= depth; ++next)
      shared_->levels.push_back({{.depth = next}, {.depth = next}});
    return {shared_->team, shared_->levels[depth].setup};
  }

  /// Free of allocation. The level has had its `setup`.
  [[nodiscard]] metering solve(std::size_t depth) const {
    if (!shared_) return {};
    return {shared_->team, shared_->levels[depth].solve};
  }

  /// For a rank that waits while others work on levels that it lacks. No level is charged.
  [[nodiscard]] metering waiting() const {
    if (!shared_) return {};
    return {shared_->team, shared_->unread};
  }

  void count_cycle() const {
    if (shared_) ++shared_->cycles;
  }

  struct pair {
    meter setup;
    meter solve;
  };

  struct state {
    any_team team;
    std::deque<pair> levels{};  // a running meter must not move
    std::int64_t cycles = 0;
    meter unread{};
  };

  /// Null unless it is on.
  [[nodiscard]] const state* readings() const { return shared_.get(); }

 private:
  std::shared_ptr<state> shared_;
};

}  // namespace sparloom::detail
