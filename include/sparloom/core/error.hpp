#pragma once

#include <concepts>
#include <initializer_list>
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

/// Anything that a stream can write, borrowed. It keeps each message from compiling to much code.
struct phrase {
  /// One overload serves the literals of all lengths.
  explicit phrase(const char* words)
      : part(words), write([](std::ostream& out, const void* erased) {
          out << static_cast<const char*>(erased);
        }) {}

  template <class Part>
  explicit phrase(const Part& given)
      : part(&given), write([](std::ostream& out, const void* erased) {
          out << *static_cast<const Part*>(erased);
        }) {}

  const void* part;
  void (*write)(std::ostream&, const void*);
};

[[gnu::noinline]] inline std::string joined(std::initializer_list<phrase> phrases) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.exceptions(std::ios::badbit);  // or else a lack of memory would cut the text short
  for (const auto& [part, write] : phrases) write(out, part);
  return out.str();
}

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_joined(
    std::initializer_list<phrase> phrases) {
  throw error(joined(phrases));
}

/// The parts written one after another, whatever the program's locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  return joined({phrase(parts)...});
}

template <class... Parts>
[[noreturn, gnu::cold]] void fail(const Parts&... parts) {
  throw_joined({phrase(parts)...});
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
