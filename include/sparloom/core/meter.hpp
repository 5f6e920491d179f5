#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include <sparloom/core/stopwatch.hpp>

namespace sparloom::detail {

/// What one rank has spent on some piece of work.
struct meter {
  std::array<std::int64_t, 2> messages{};  ///< sent within its node, and to other nodes
  std::array<std::int64_t, 2> bytes{};
  std::int64_t collectives = 0;
  double seconds = 0;
  double communicating = 0;  ///< the part of `seconds` spent in communication, waits included
};

/// Its lifetime counts as communication on a meter. Without a meter it does nothing.
class communication {
 public:
  explicit communication(meter* charged) : meter_(charged) {
    if (meter_ != nullptr) clock_.emplace();
  }
  communication(const communication&) = delete;
  communication& operator=(const communication&) = delete;
  ~communication() {
    if (clock_) meter_->communicating += clock_->lap();
  }

 private:
  meter* meter_;
  std::optional<stopwatch> clock_;
};

}  // namespace sparloom::detail
