#pragma once

#include <sstream>

#include <sparloom/core/error.hpp>

namespace program {

/// Throws a `sparloom::error` that says the `parts` one after another.
template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw sparloom::error(message.str());
}

}  // namespace program
