#pragma once

// The fields of a record, and the numbers in them. Nothing here depends on the locale.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <sparloom/core/error.hpp>
#include <sparloom/core/messages.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/io/detail/text/lines.hpp>

namespace sparloom::detail {

inline const char* skip_blanks(const char* at) {
  while (*at == ' ' || *at == '\t') ++at;
  return at;
}

/// Reads a plainly written finite number and the blanks after it, in text that ends in a line end.
/// Returns where the next field or the line end is, or null for anything else.
template <class Number>
const char* quick_field(const char* at, const char* last, Number& value) {
  if (*at == '+' && is_digit(at[1])) ++at;
  const auto [end, problem] = std::from_chars(at, last, value);
  if (problem != std::errc{}) return nullptr;
  if constexpr (std::floating_point<Number>) {
    if (!is_finite(value)) return nullptr;
  }
  const char* next = skip_blanks(end);
  return next != end || is_line_end(*end) ? next : nullptr;
}

/// The runs of characters between those that `separate`.
template <class Separate>
std::vector<std::string_view> split(std::string_view line, const Separate& separate) {
  std::vector<std::string_view> runs;
  runs.reserve(4);
  for (std::size_t begin = 0, end = 0; begin < line.size(); begin = ++end) {
    while (end < line.size() && !separate(line[end])) ++end;
    if (end > begin) runs.push_back(line.substr(begin, end - begin));
  }
  return runs;
}

/// The cells between `delimiter`s that are not in quotes, without their padding. They may be empty.
inline std::vector<std::string_view> delimited_cells(std::string_view line, char delimiter) {
  std::vector<std::string_view> cells;
  bool quoted = false;
  for (std::size_t begin = 0, k = 0; k <= line.size(); ++k) {
    if (k < line.size() && line[k] == '"') quoted = !quoted;
    if (k < line.size() && (quoted || line[k] != delimiter)) continue;
    cells.push_back(trimmed(line.substr(begin, k - begin), " \t\"\x1a"));
    begin = k + 1;
  }
  return cells;
}

/// The fields of a record, up to any comment, where `expected` are due. A comma separates them only
/// where it cannot be a decimal comma: after a field, or in a line that has no other separator and
/// needs one.
inline std::vector<std::string_view> fields_of(std::string_view line, std::size_t expected) {
  line = without_comment(line);
  std::vector<std::string_view> fields = split(line, is_separator);
  for (std::string_view& field : fields) field = field.substr(0, field.find_last_not_of(',') + 1);
  std::erase(fields, std::string_view{});
  if (fields.size() != 1 || expected == 1) return fields;
  return split(fields[0], [](char c) { return c == ','; });
}

/// A number as `std::from_chars` wants it: no plus sign and no Fortran D.
inline std::string respelled(std::string_view field) {
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  std::string number(field);
  for (char& c : number) c = c == 'd' || c == 'D' || c == 'E' ? 'e' : c;
  return number;
}

/// Whether a respelled number that is out of range is so for being too small.
inline bool underflows(std::string_view number) {
  const std::string_view digits = number.substr(0, number.find('e'));
  const auto point = static_cast<std::int64_t>(std::min(digits.find('.'), digits.size()));
  const auto leading = static_cast<std::int64_t>(digits.find_first_of("123456789"));
  std::string_view power = number.substr(std::min(digits.size() + 1, number.size()));
  if (power.starts_with('+')) power.remove_prefix(1);
  std::int64_t exponent = 0;
  const auto problem = std::from_chars(power.data(), power.data() + power.size(), exponent).ec;
  return problem == std::errc::result_out_of_range ? power.starts_with('-')
                                                   : exponent < leading - point;
}

/// The nearest `Real` to a field. Throws `error` unless that is a finite number.
template <std::floating_point Real>
Real real_field(std::string_view field) {
  const std::string number = respelled(field);
  const char* last = number.data() + number.size();
  Real value = 0;
  const auto [end, problem] = std::from_chars(number.data(), last, value);
  if (end != last || problem == std::errc::invalid_argument) {
    if (field.ends_with('%'))
      fail("the value ", excerpt(field), " has a percent sign; write 5% as 0.05 or as 5");
    fail("the value ", excerpt(field), " is not a number",
         field.find(',') == std::string_view::npos
             ? ""
             : "; write a decimal point, not a decimal comma, and do not group digits");
  }
  if (problem == std::errc::result_out_of_range) {
    if (underflows(number)) return number.starts_with('-') ? -Real{0} : Real{0};
    fail("the value ", excerpt(field), " overflows a ",
         std::same_as<Real, float> ? "float" : "double");
  }
  if (!is_finite(value)) {
    fail("the value ", excerpt(field), is_nan(value) ? " is NaN" : " is infinite",
         "; values must be finite");
  }
  return value;
}

/// A whole number, which may be written as a real one, such as 1.2e+01. `what` names it in errors.
inline std::int64_t whole_field(std::string_view field, std::string_view what) {
  const std::string number = respelled(field);
  const char* last = number.data() + number.size();
  std::int64_t whole = 0;
  if (const auto [end, problem] = std::from_chars(number.data(), last, whole); end == last) {
    if (problem == std::errc{}) return whole;
    if (!number.empty()) fail("the ", what, " ", excerpt(field), " does not fit in 64 bits");
  }
  constexpr double exact_below = 0x1p53;
  double real = 0;
  const auto [end, problem] = std::from_chars(number.data(), last, real);
  if (end != last || problem != std::errc{} || !is_finite(real) || real != std::trunc(real)) {
    fail("the ", what, " ", excerpt(field), " is not a whole number");
  }
  if (std::abs(real) >= exact_below) {
    fail("the ", what, " ", excerpt(field), " is too large to be exact; write all its digits");
  }
  return static_cast<std::int64_t>(real);
}

}  // namespace sparloom::detail
