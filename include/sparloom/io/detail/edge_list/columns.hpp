#pragma once

// The columns of an edge list, and what its heading says of them.

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/core/names.hpp>
#include <sparloom/io/detail/text/fields.hpp>

namespace sparloom::detail::edges {

/// The fields of an edge. An id has no decimal comma, so a comma after the first one shows that
/// commas separate them all. A field may then hold spaces, and in quotes commas too.
inline std::vector<std::string_view> cells_of(std::string_view line) {
  const std::size_t start = std::min(line.find_first_not_of(" \t\","), line.size());
  const std::size_t after = line.find_first_not_of("0123456789\"", start);
  if (after == std::string_view::npos || line[after] != ',') return fields_of(line, 2);

  std::size_t end = 0;
  for (bool quoted = false; end < line.size() && (quoted || !begins_comment(line, end)); ++end) {
    if (line[end] == '"') quoted = !quoted;
  }
  std::vector<std::string_view> cells = delimited_cells(line.substr(0, end), ',');
  cells.erase(cells.begin(), std::ranges::find_if_not(cells, &std::string_view::empty));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

inline constexpr std::array<std::string_view, 4> source_names{"fromnodeid", "from", "source",
                                                              "src"};
inline constexpr std::array<std::string_view, 5> target_names{"tonodeid", "to", "target", "dst",
                                                              "destination"};
inline constexpr std::array<std::string_view, 1> weight_names{"weight"};

/// Where a line has the parts of its edge, counted from 0.
struct columns {
  std::size_t source = 0;
  std::size_t target = 1;
  std::size_t weight = 2;

  bool operator==(const columns&) const = default;
};

/// Whether a `heading` or comment has words for both ends of an edge.
inline bool names_both_ends(const std::string& heading) {
  const std::string lower = lower_case(heading);
  const std::vector<std::string_view> words =
      split(lower, [](char c) { return c < 'a' || c > 'z'; });
  return std::ranges::find_first_of(words, source_names) != words.end() &&
         std::ranges::find_first_of(words, target_names) != words.end();
}

/// The columns under a `heading` or comment, if it has a name for each of the `fields`. Names with
/// only spaces between them may be prose, so they must confirm the usual order. Throws if the names
/// leave open which columns are meant.
inline columns columns_under(std::string heading, std::size_t fields, bool weighted) {
  const std::string as_written = excerpt(heading);
  const bool comment = !is_record(heading);
  heading = lower_case(heading);
  std::erase_if(heading, [](char c) { return c == '"' || is_comment_mark(c); });
  const auto is_delimiter = [](char c) { return c == ',' || c == ';' || c == '\t'; };
  const bool delimited = std::ranges::any_of(heading, is_delimiter);
  std::vector<std::string_view> names = split(heading, delimited ? +is_delimiter : is_separator);
  bool phrases = !delimited;
  for (std::string_view& name : names) {  // "source id" and "source_id" stand for "source"
    name.remove_prefix(std::min(name.find_first_not_of(" _"), name.size()));
    phrases = phrases || name.find(' ') != std::string_view::npos;
    name = name.substr(0, name.find_first_of(" _"));
  }
  std::erase(names, std::string_view{});

  // Data frames save their row numbers in a first column without a name.
  const bool numbered = names.size() + 1 == fields && delimited && is_delimiter(heading.front());
  if (numbered) names.emplace(names.begin());
  if (names.size() != fields) return {};
  const auto place = [&](std::span<const std::string_view> known) -> std::size_t {
    return std::ranges::find_first_of(names, known) - names.begin();
  };
  const std::size_t first = numbered ? 1 : 0;
  columns found{place(source_names), place(target_names), place(weight_names)};
  std::vector<std::size_t> others;
  for (std::size_t k = first; k < fields; ++k) {
    if (k != found.weight) others.push_back(k);
  }
  if (std::max(found.source, found.target) == fields) {
    if (comment && phrases && names.front() != "id") return {};  // prose
    if (others.size() > 2) {
      fail(
          "the columns are named ", as_written,
          ", which leaves open where the edges start and end; ",
          "name those two columns source and target, or write an adjacency table as Matrix Market");
    }
    if (others.size() < 2) return {};
    found.source = others[0];
    found.target = others[1];
  }
  if (found.weight == fields) {
    std::erase_if(others, [&](std::size_t k) { return k == found.source || k == found.target; });
    found.weight = others.empty() ? fields : others.front();
    if (weighted && others.size() > 1 && found.weight < std::max(found.source, found.target))
      fail("the columns are named ", as_written, ", which leaves the weight open; name it weight");
  }
  if (!delimited && found != columns{}) {
    fail("the columns are named ", as_written, ", but the source must come first, the target ",
         "second and any weight third; reorder them, or put commas or tabs between the names");
  }
  return found;
}

}  // namespace sparloom::detail::edges
