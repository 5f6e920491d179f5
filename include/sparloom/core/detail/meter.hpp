#pragma once

// Counting messages and seconds, for AMG's profile and for the phases of a product.

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace sparloom::detail {

class stopwatch {
 public:
  /// Seconds since the last call, or since construction.
  double lap() {
    const auto before = std::exchange(last_, std::chrono::steady_clock::now());
    return std::chrono::duration<double>(last_ - before).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// What one rank has spent on some piece of work.
struct meter {
  std::array<std::int64_t, 2> messages{};  ///< sent within its node, and to other nodes
  std::array<std::int64_t, 2> bytes{};
  std::int64_t collectives = 0;
  double seconds = 0;
  double communicating = 0;  ///< the part of `seconds` spent in communication, waits included
  std::size_t depth = 0;     ///< of the multigrid level that it is for
};

/// Adds its lifetime to one field of a `meter` or of `phase_times`, or to several in turn. With a
/// null `Record` it does nothing, and reads no clock.
template <class Record>
class scoped_timer {
 public:
  scoped_timer(Record* record, double Record::*field) : record_(record), field_(field) {
    if (record_ != nullptr) clock_.emplace();
  }
  scoped_timer(const scoped_timer&) = delete;
  scoped_timer& operator=(const scoped_timer&) = delete;
  ~scoped_timer() { switch_to(field_); }

  /// The time from now on goes to `field`.
  void switch_to(double Record::*field) {
    if (clock_) record_->*std::exchange(field_, field) += clock_->lap();
  }

 private:
  Record* record_;
  double Record::*field_;
  std::optional<stopwatch> clock_;
};

}  // namespace sparloom::detail
