#pragma once

// One row of a table of options: a field of a struct, and how text becomes its value.

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sparloom/core/messages.hpp>
#include <sparloom/core/names.hpp>

namespace sparloom::detail {

/// It borrows the field that it was made from.
struct option_field {
  std::string_view key;
  std::string_view meaning;
  std::string accepts;
  std::string value;
  std::function<void(std::string_view)> set;
};

inline constexpr double unbounded = std::numeric_limits<double>::max();

/// The spelling under which tables list `name`.
inline std::string listed_name(std::string_view name) { return lower_case(printable(name, 80)); }

inline std::string_view without_spaces(std::string_view words) {
  constexpr std::string_view spaces = " \t\r\n";
  words.remove_prefix(std::min(words.find_first_not_of(spaces), words.size()));
  return words.substr(0, words.find_last_not_of(spaces) + 1);
}

template <class Number>
option_field number_field(std::string_view key, Number& field, double least, double most,
                          std::string_view meaning, std::string_view alternative = {}) {
  most = std::min<double>(most, std::numeric_limits<Number>::max());
  const std::string accepts =
      text(std::integral<Number> ? "a whole number from " : "a number from ", least,
           most == unbounded ? " up" : text(" to ", static_cast<Number>(most)),
           alternative.empty() ? "" : ", or ", alternative);
  const auto set = [=, &field](std::string_view given) {
    const char* last = given.data() + given.size();
    double number = 0;  // whole numbers too, so that 1e4 is one
    const auto [end, failure] =
        std::from_chars(given.data() + (given.starts_with('+') ? 1 : 0), last, number);
    const bool in_range = least <= number && number <= most;
    if (failure != std::errc{} || end != last || !in_range ||
        static_cast<Number>(number) != number) {
      fail(key, " must be ", accepts, ", not ", excerpt(given));
    }
    field = static_cast<Number>(number);
  };
  std::array<char, 32> digits{};
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), field).ptr;
  return {key, meaning, accepts, {digits.data(), end}, set};
}

/// A number that the word `empty` leaves open.
template <class Number>
option_field number_field(std::string_view key, std::optional<Number>& field, double least,
                          double most, std::string_view meaning,
                          std::string_view empty = "automatic") {
  Number now = field.value_or(0);
  option_field made = number_field(key, now, least, most, meaning, empty);
  if (!field) made.value = empty;
  made.set = [=, &field](std::string_view given) {
    if (listed_name(given) == empty) return field.reset();
    Number number = 0;
    number_field(key, number, least, most, meaning, empty).set(given);
    field = number;
  };
  return made;
}

/// Numbers separated by commas, or `automatic` for none.
inline option_field series_field(std::string_view key, std::vector<double>& field, double least,
                                 double most, std::string_view meaning) {
  double number = 0;
  option_field made = number_field(key, number, least, most, meaning);
  made.accepts += ", several with commas between them, or automatic";
  made.value = field.empty() ? "automatic" : "";
  for (double each : field) {
    made.value += made.value.empty() ? "" : ",";
    made.value += number_field(key, each, least, most, meaning).value;
  }
  made.set = [=, &field](std::string_view given) {
    if (listed_name(given) == "automatic") return field.clear();
    std::vector<double> series;
    for (std::size_t begin = 0, end = 0; end != std::string_view::npos; begin = end + 1) {
      end = given.find(',', begin);
      number_field(key, series.emplace_back(), least, most, meaning)
          .set(without_spaces(given.substr(begin, end - begin)));
    }
    field = std::move(series);
  };
  return made;
}

template <class Choice>
option_field choice_field(std::string_view key, Choice& field,
                          const std::vector<std::pair<std::string_view, Choice>>& choices,
                          std::string_view meaning) {
  option_field made{key, meaning, {}, {}, [=, &field](std::string_view given) {
                      field = named(listed_name(given), choices, key);
                    }};
  for (const auto& [name, choice] : choices) {
    made.accepts.append(made.accepts.empty() ? "" : ", ").append(name);
    if (choice == field) made.value = name;
  }
  return made;
}

inline void assign(std::string_view assignment, const std::vector<option_field>& fields) {
  std::vector<std::string_view> keys(fields.size());
  std::ranges::transform(fields, keys.begin(), &option_field::key);
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) {
    fail("the option ", excerpt(assignment), " is not of the form key=value");
  }
  const std::string key = listed_name(without_spaces(assignment.substr(0, equals)));
  fields[position_of(key, keys, "option")].set(without_spaces(assignment.substr(equals + 1)));
}

}  // namespace sparloom::detail
