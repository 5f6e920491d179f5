#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <locale>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/core/error.hpp>

namespace sparloom {
namespace detail {

/// The Levenshtein distance: the insertions, deletions and substitutions that turn `a` into `b`.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t changed = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({changed, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

inline std::string lower_case(std::string words) {
  std::use_facet<std::ctype<char>>(std::locale::classic())
      .tolower(words.data(), words.data() + words.size());
  return words;
}

inline std::string comma_separated(std::span<const std::string_view> names) {
  std::string all;
  for (const std::string_view name : names) all.append(all.empty() ? "" : ", ").append(name);
  return all;
}

/// Throws an error that suggests the nearest of the `names`, and lists them all.
[[noreturn]] inline void refuse_name(std::string_view name,
                                     const std::vector<std::string_view>& names,
                                     std::string_view what) {
  const auto distance = [&](std::string_view known) { return edit_distance(name, known); };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  fail("unknown ", what, " '", name, "'; did you mean '", *nearest,
       "'? The choices are: ", comma_separated(names));
}

/// The position of `name` among `names`, where - and _ count alike.
inline std::size_t position_of(std::string_view name, const std::vector<std::string_view>& names,
                               std::string_view what) {
  const auto plain = [](char c) { return c == '_' ? '-' : c; };
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (std::ranges::equal(name, names[k], {}, plain, plain)) return k;
  }
  refuse_name(name, names, what);
}

/// The value that `table` lists under `name`.
template <class V>
V named(std::string_view name, const std::vector<std::pair<std::string_view, V>>& table,
        std::string_view what) {
  std::vector<std::string_view> names(table.size());
  std::ranges::transform(table, names.begin(), &std::pair<std::string_view, V>::first);
  return table[position_of(name, names, what)].second;
}

}  // namespace detail

/// The value that `table` lists under `name`, where - and _ count alike. `what` says what the names
/// are, such as "solver".
///
/// Not collective. Throws an `error` that suggests the nearest name and lists all. Borrows nothing.
template <std::copyable V>
V choose(std::string_view name, const std::vector<std::pair<std::string_view, V>>& table,
         std::string_view what) {
  return detail::named(name, table, what);
}

/// Throws the `error` of `choose` for a `name` that is not among the `names`, of which there is at
/// least one.
[[noreturn]] inline void refuse_choice(std::string_view name,
                                       const std::vector<std::string_view>& names,
                                       std::string_view what) {
  detail::refuse_name(name, names, what);
}

}  // namespace sparloom
