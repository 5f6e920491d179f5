#pragma once

// The head of a Matrix Market file: its banner and its size line. A table of numbers reads as an
// array whose head is its first row.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sparloom/core/index.hpp>
#include <sparloom/core/names.hpp>
#include <sparloom/io/detail/table.hpp>
#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/line_stream.hpp>
#include <sparloom/io/matrix_market_api.hpp>

namespace sparloom::detail::market {

enum class symmetry { general, symmetric, skew, hermitian };

struct header : matrix_market_header {
  bool array = false;
  bool vector = false;  ///< whether the column index is left out
  int numbers = 1;      ///< in a value: 0 for a pattern, 2 if complex
  symmetry mirror = symmetry::general;
  entry_index entries = 0;  ///< as listed in the file
  std::int64_t size_line = 0;
  bool is_table = false;  ///< if so, `rows` is 1 for a single row, and else 0 until all are read
  table::layout cells;

  [[nodiscard]] int indices() const { return array ? 0 : (vector ? 1 : 2); }
  [[nodiscard]] int fields() const { return indices() + numbers; }
};

/// The words of a banner after "%%MatrixMarket", in lower case, or nothing for another line.
inline std::optional<std::vector<std::string>> banner_words(std::string_view line) {
  const std::string lower = lower_case(std::string(line));
  const std::vector<std::string_view> words =
      split(lower, [](char c) { return is_separator(c) || c == ',' || c == '%'; });
  if (words.empty() || words[0] != "matrixmarket") return std::nullopt;
  return std::vector<std::string>(words.begin() + 1, words.end());
}

template <class V>
V keyword(std::string_view word, std::string_view what,
          std::initializer_list<std::pair<std::string_view, V>> meanings) {
  std::string known;
  for (const auto& [name, meaning] : meanings) {
    if (name == word) return meaning;
    known.append(known.empty() ? "" : ", ").append(name);
  }
  fail("the banner's ", what, " is ", excerpt(word), "; expected one of: ", known);
}

inline header parse_banner(const std::vector<std::string>& words) {
  if (words.size() < 4) {
    fail("the banner is incomplete; it needs object, format, field and symmetry, as in ",
         "\"%%MatrixMarket matrix coordinate real general\"");
  }
  header head;
  head.vector = keyword<bool>(words[0], "object", {{"matrix", false}, {"vector", true}});
  head.array = keyword<bool>(words[1], "format", {{"coordinate", false}, {"array", true}});
  head.numbers = keyword<int>(words[2], "field",
                              {{"real", 1},
                               {"double", 1},
                               {"integer", 1},
                               {"unsigned-integer", 1},
                               {"complex", 2},
                               {"pattern", 0}});
  head.mirror = keyword<symmetry>(words[3], "symmetry",
                                  {{"general", symmetry::general},
                                   {"symmetric", symmetry::symmetric},
                                   {"skew-symmetric", symmetry::skew},
                                   {"hermitian", symmetry::hermitian}});
  head.complex = head.numbers == 2;
  if (head.fields() == 0) fail("an array has values, so its field cannot be pattern");
  return head;
}

/// How many values an array lists.
inline entry_index array_entries(const header& head) {
  if (head.cols > 0 && head.rows > std::numeric_limits<entry_index>::max() / head.cols) {
    fail("the number of entries in a ", head.rows, " x ", head.cols,
         " array does not fit in 64 bits");
  }
  if (head.mirror == symmetry::general) return head.rows * head.cols;
  return head.rows * (head.rows - 1) / 2 + (head.mirror == symmetry::skew ? 0 : head.rows);
}

inline void parse_sizes(std::string_view line, header& head) {
  const std::size_t expected = (head.array ? 2 : 3) - (head.vector ? 1 : 0);
  const std::vector<std::string_view> fields = fields_of(line, expected);
  if (fields.size() != expected) {
    fail("the size line must give ",
         head.vector
             ? (head.array ? "a vector's length" : "a vector's length and the entry count")
             : (head.array ? "an array's rows and columns" : "rows, columns and the entry count"),
         ", but is ", excerpt(line));
  }
  const auto size = [&](std::size_t k, std::string_view what) {
    const std::int64_t value = whole_field(fields[k], what);
    if (value < 0) fail("the ", what, " is negative: ", value);
    return value;
  };
  head.rows = size(0, "number of rows");
  head.cols = head.vector ? 1 : size(1, "number of columns");
  if (head.mirror != symmetry::general && head.rows != head.cols) {
    fail("the banner declares a symmetric kind of matrix, but ", head.rows, " x ", head.cols,
         " is not square");
  }
  head.entries = head.array ? array_entries(head) : size(expected - 1, "number of entries");
}

inline constexpr std::int64_t most_titles = 20;

/// Reads up to the banner, which a few title lines may precede.
inline header read_banner(line_stream& in) {
  header head;
  bool found = false;
  std::int64_t titles = 0;
  std::string first;
  std::int64_t first_line = 0;
  in.read_until([&](std::string_view line) {
    const auto words = banner_words(line);
    found = words.has_value();
    if (found) head = parse_banner(*words);
    if (!trimmed(line).empty() && titles++ == 0) {
      first = excerpt(line);
      first_line = in.line_number();
    }
    return found || titles > most_titles;
  });
  if (found) return head;
  if (first.empty()) fail_at(in.path(), 1, "the file is empty");
  fail_at(in.path(), first_line, "not a Matrix Market file: expected a banner such as ",
          "\"%%MatrixMarket matrix coordinate real general\", but found ", first);
}

inline header parse_market_header(line_stream& in) {
  header head = read_banner(in);
  const bool sized = in.read_until([&](std::string_view line) {
    if (is_record(line)) parse_sizes(line, head);
    return is_record(line);
  });
  head.size_line = in.line_number();
  if (!sized) fail_at(in.path(), head.size_line, "the file ends before its size line");
  return head;
}

/// Whether a banner is among the first lines, which are left unread.
inline bool banner_is_near(const line_stream& in) {
  std::string_view rest = in.buffered();
  std::string scratch;
  for (std::int64_t titles = 0; titles <= most_titles && !rest.empty();) {
    const std::string_view line = plain(take_line(rest), scratch);
    if (banner_words(line)) return true;
    if (!trimmed(line).empty()) ++titles;
  }
  return false;
}

inline header parse_header(line_stream& in, formats accepted) {
  if (accepted == formats::matrix_market || in.buffered().empty() || banner_is_near(in)) {
    return parse_market_header(in);
  }
  header head;
  head.is_table = head.array = true;
  head.cells = table::find_layout(in);
  head.rows = in.has_two_records() ? 0 : 1;
  head.cols = static_cast<global_index>(head.cells.cols);
  head.complex = head.cells.complex;
  head.size_line = in.line_number() + 1;
  return head;
}

}  // namespace sparloom::detail::market
