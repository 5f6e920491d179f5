#pragma once

// Options from `key=value` text. This header needs no MPI.

#include <string>
#include <string_view>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/core/detail/option_field.hpp>
#include <sparloom/solve/result.hpp>

namespace sparloom {
/// One option, for a help text.
struct option_description {
  std::string key;
  std::string value;    ///< as it is now, spelled so that `set_option` reads it back
  std::string accepts;  ///< such as "a number from 0 to 1, or automatic"
  std::string meaning;
};

namespace detail {

inline std::vector<option_description> described(const std::vector<option_field>& fields) {
  std::vector<option_description> all;
  all.reserve(fields.size());
  for (const option_field& field : fields)
    all.push_back({std::string(field.key), field.value, field.accepts, std::string(field.meaning)});
  return all;
}

}  // namespace detail

/// Applies "key=value" to whichever of the `options` has a field of that name. Keys and named
/// values may be in any letter case, with - for _, and spaces may surround them.
///
/// Local. Throws `error`, and changes nothing, for a value out of range or an unknown key or name;
/// the message suggests the nearest. Borrows nothing.
template <TextOptions First, TextOptions... More>
void set_option(std::string_view assignment, First& options, More&... more) {
  detail::assign(assignment, detail::fields_of(options, more...));
}

/// Every field that `set_option` can set in `options`. Local; borrows nothing.
template <TextOptions O>
std::vector<option_description> describe_options(O options) {
  return detail::described(detail::fields_of(options));
}

}  // namespace sparloom
