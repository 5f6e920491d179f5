#pragma once

#include <concepts>
#include <limits>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace sparloom {

/// What the library throws. A collective function throws the same message on every rank.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

/// The parts written one after another, whatever the program's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw error(text(parts...));
}

/// `value` as a narrower integer, or an error that says what did not fit.
template <std::integral To, std::integral From>
To narrow(From value, std::string_view what) {
  if (!std::in_range<To>(value)) {
    fail(what, " is ", value, ", above the limit of ", std::numeric_limits<To>::max());
  }
  return static_cast<To>(value);
}

}  // namespace detail
}  // namespace sparloom
