#pragma once

// One row of a table of options: a field of a struct, and how text becomes its value.

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sparloom/core/messages.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/core/option_table.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom::detail {

/// It borrows the field that it was made from.
struct option_field {
  std::string_view key;
  std::string_view meaning;
  std::string accepts;
  std::string value;
  std::function<void(std::string_view)> set;
};

/// The spelling under which tables list `name`.
inline std::string listed_name(std::string_view name) { return lower_case(printable(name, 80)); }

template <class Number>
option_field number_field(std::string_view key, Number& field, option_range range,
                          std::string_view meaning, std::string_view alternative = {}) {
  range.most = std::min<double>(range.most, std::numeric_limits<Number>::max());
  const std::string accepts =
      text(std::integral<Number> ? "a whole number from " : "a number from ", range.least,
           range.bounded() ? text(" to ", static_cast<Number>(range.most)) : " up",
           alternative.empty() ? "" : ", or ", alternative);
  const auto set = [=, &field](std::string_view given) {
    const char* last = given.data() + given.size();
    double number = 0;  // whole numbers too, so that 1e4 is one
    const auto [end, failure] =
        std::from_chars(given.data() + (given.starts_with('+') ? 1 : 0), last, number);
    const bool in_range = is_finite(number) && range.contains(number);
    if (failure != std::errc{} || end != last || !in_range ||
        static_cast<Number>(number) != number) {
      fail(key, " must be ", accepts, ", not ", excerpt(given),
           range.excludes_most && number == range.most ? ", which is excluded" : "");
    }
    field = static_cast<Number>(number);
  };
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), field).ptr;
  return {key, meaning, accepts, {digits.data(), end}, set};
}

/// A number that the word `empty` leaves open.
template <class Number>
option_field number_field(std::string_view key, std::optional<Number>& field, option_range range,
                          std::string_view meaning, std::string_view empty = "automatic") {
  Number now = field.value_or(0);
  option_field made = number_field(key, now, range, meaning, empty);
  if (!field) made.value = empty;
  made.set = [=, &field](std::string_view given) {
    if (listed_name(given) == empty) return field.reset();
    Number number = 0;
    number_field(key, number, range, meaning, empty).set(given);
    field = number;
  };
  return made;
}

/// Numbers separated by commas, or `automatic` for none.
inline option_field number_field(std::string_view key, std::vector<double>& field,
                                 option_range range, std::string_view meaning) {
  double number = 0;
  option_field made = number_field(key, number, range, meaning);
  made.accepts += ", several with commas between them, or automatic";
  made.value = field.empty() ? "automatic" : "";
  for (double each : field) {
    made.value += made.value.empty() ? "" : ",";
    made.value += number_field(key, each, range, meaning).value;
  }
  made.set = [=, &field](std::string_view given) {
    if (listed_name(given) == "automatic") return field.clear();
    std::vector<double> series;
    for (std::size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
      end = given.find(',', begin);
      number_field(key, series.emplace_back(), range, meaning)
          .set(trimmed(given.substr(begin, end - begin)));
    }
    field = std::move(series);
  };
  return made;
}

/// Collects the fields that a `TextOptions` lists.
struct field_table {
  template <class Field, class... Empty>
  void number(std::string_view key, Field& field, option_range range, std::string_view meaning,
              const Empty&... empty) {
    fields.push_back(number_field(key, field, range, meaning, empty...));
  }

  template <class Enum>
  void choice(std::string_view key, Enum& field, std::initializer_list<std::string_view> listed,
              std::string_view meaning) {
    const std::vector<std::string_view> names(listed);
    const auto set = [key, names, &field](std::string_view given) {
      field = static_cast<Enum>(position_of(listed_name(given), names, key));
    };
    fields.push_back({key, meaning, comma_separated(names),
                      std::string(names.at(static_cast<std::size_t>(field))), set});
  }

  /// It takes PETSc's other spellings too.
  void flag(std::string_view key, bool& field, std::string_view meaning) {
    choice(key, field, {"false", "true"}, meaning);
    fields.back().set = [set = fields.back().set](std::string_view given) {
      const std::string word = listed_name(given);
      if (word == "0" || word == "no" || word == "off") given = "false";
      if (word == "1" || word == "yes" || word == "on") given = "true";
      set(given);
    };
  }

  std::vector<option_field> fields;
};

/// They borrow the `options`.
template <TextOptions... Options>
std::vector<option_field> fields_of(Options&... options) {
  field_table table;
  (Options::list(options, table), ...);
  return std::move(table.fields);
}

/// The key, as tables list it, and the value of "key=value".
inline std::pair<std::string, std::string_view> split_assignment(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos)
    fail("the option ", excerpt(assignment), " is not of the form key=value");
  return {listed_name(trimmed(assignment.substr(0, equals))),
          trimmed(assignment.substr(equals + 1))};
}

inline void assign(std::string_view assignment, const std::vector<option_field>& fields) {
  std::vector<std::string_view> keys(fields.size());
  std::ranges::transform(fields, keys.begin(), &option_field::key);
  const auto [key, value] = split_assignment(assignment);
  fields[position_of(key, keys, "option")].set(value);
}

}  // namespace sparloom::detail
