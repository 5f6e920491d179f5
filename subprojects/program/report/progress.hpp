#pragma once

#include <chrono>
#include <string_view>

namespace program {

/// One line on standard error that says what is going on, if that is a terminal. The destructor
/// wipes it. Local.
class progress_line {
 public:
  /// Only one rank should be `enabled`.
  explicit progress_line(bool enabled);
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line();

  /// Whether the line can be seen, and is old enough to be worth replacing.
  [[nodiscard]] bool due() const;
  void show(std::string_view words);

 private:
  using clock = std::chrono::steady_clock;

  void draw(std::string_view line) const;

  int terminal_;  ///< an open descriptor, or -1
  clock::time_point began_ = clock::now();
  clock::time_point shown_;
};

}  // namespace program
