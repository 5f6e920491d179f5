#pragma once

// A struct of options lists its fields once, in a static member `list(self, table)`. That one list
// drives the parsing of text, the help, the limits and the comparison between ranks.

#include <functional>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include <sparloom/core/error.hpp>

namespace sparloom {

/// The numbers that an option takes.
struct option_range {
  double least = 0;
  double most = std::numeric_limits<double>::max();
  bool excludes_most = false;

  [[nodiscard]] bool contains(double value) const {
    return least <= value && (excludes_most ? value < most : value <= most);
  }
  [[nodiscard]] bool bounded() const { return most < std::numeric_limits<double>::max(); }
};

namespace detail {

/// Calls `visit(key, value, range)` with each field as a double. An empty optional has no value.
struct numeric_table {
  std::function<void(std::string_view, std::optional<double>, option_range)> visit;

  template <class Number>
  void number(std::string_view key, const Number& field, option_range range,
              std::string_view /*meaning*/) const {
    visit(key, static_cast<double>(field), range);
  }

  template <class Number>
  void number(std::string_view key, const std::optional<Number>& field, option_range range,
              std::string_view /*meaning*/, std::string_view /*empty*/ = {}) const {
    visit(key, std::optional<double>(field), range);
  }

  void number(std::string_view key, const std::vector<double>& series, option_range range,
              std::string_view /*meaning*/) const {
    visit(key, static_cast<double>(series.size()), option_range{});
    for (const double value : series) visit(key, value, range);
  }

  template <class Enum>
  void choice(std::string_view key, const Enum& field,
              std::initializer_list<std::string_view> names, std::string_view /*meaning*/) const {
    visit(key, static_cast<double>(static_cast<int>(field)),
          option_range{0, static_cast<double>(names.size() - 1)});
  }

  void flag(std::string_view key, bool field, std::string_view meaning) const {
    choice(key, field, {"false", "true"}, meaning);
  }
};

inline void check_range(std::string_view key, std::optional<double> value, option_range range) {
  if (!value || range.contains(*value)) return;
  if (range.excludes_most)
    fail(key, " is ", *value, ", not from ", range.least, " up to ", range.most);
  if (range.bounded()) fail(key, " is ", *value, ", outside ", range.least, " to ", range.most);
  if (*value < range.least) fail(key, " is ", *value, ", below ", range.least);
  fail(key, " is ", *value, ", not a number from ", range.least, " up");
}

}  // namespace detail

/// A struct of options that can be set from text. Its `static void list(auto& self, auto& table)`
/// makes one of these calls for each field:
///
///     table.number(key, self.field, {least, most}, meaning);  // also an optional or a vector
///     table.choice(key, self.field, {names...}, meaning);     // an enum that counts from 0
///     table.flag(key, self.field, meaning);
template <class O>
concept TextOptions = requires(O& options, detail::numeric_table& table) {
  O::list(options, table);
};

}  // namespace sparloom
