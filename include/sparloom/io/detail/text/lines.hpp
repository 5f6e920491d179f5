#pragma once

// Lines of text in memory. A line ends in LF, CR LF or CR. A *record* is a line that is neither
// empty nor a comment.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include <sparloom/core/detail/vectorised.hpp>
#include <sparloom/core/error.hpp>
#include <sparloom/core/messages.hpp>

namespace sparloom::detail {

inline constexpr std::ptrdiff_t longest_line = std::ptrdiff_t{16} << 20U;

constexpr bool is_line_end(char c) { return c == '\n' || c == '\r'; }
constexpr bool is_comment_mark(char c) { return c == '%' || c == '#'; }
constexpr bool is_digit(char c) { return '0' <= c && c <= '9'; }

/// DOS tools end a file with Ctrl-Z. For commas, see `fields_of`.
constexpr bool is_separator(char c) {
  return c == ' ' || c == '\t' || c == ';' || c == '"' || c == '\x1a';
}

/// The first place at or after `from` > 0 that follows a line end, or `npos`. A CR at the very end
/// of `bytes` does not count, since its LF may be yet to come.
inline std::size_t line_start(std::string_view bytes, std::size_t from) {
  for (std::size_t k = from; k <= bytes.size(); ++k) {
    if (bytes[k - 1] == '\n') return k;
    if (bytes[k - 1] == '\r' && k < bytes.size() && bytes[k] != '\n') return k;
  }
  return std::string_view::npos;
}

/// Removes the first line from `rest`, and returns it without its line end.
inline std::string_view take_line(std::string_view& rest) {
  const std::string_view line(rest.begin(), std::ranges::find_if(rest, is_line_end));
  rest.remove_prefix(line.size());
  rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest.size(), 1));
  return line;
}

/// `line` without the no-break spaces, minus signs and byte-order marks that pasted text brings.
/// The result borrows from `line` or from `scratch`.
inline std::string_view plain(std::string_view line, std::string& scratch) {
  if (std::ranges::all_of(line, [](unsigned char c) { return c < 0x80; })) return line;
  constexpr std::array<std::pair<std::string_view, char>, 3> typeset{
      {{"\xc2\xa0", ' '}, {"\xe2\x88\x92", '-'}, {"\xef\xbb\xbf", ' '}}};
  scratch.clear();
  for (const char c : line) {
    scratch += c;
    for (const auto& [fancy, simple] : typeset) {
      if (!scratch.ends_with(fancy)) continue;
      scratch.resize(scratch.size() - fancy.size());
      scratch += simple;
    }
  }
  return scratch;
}

/// For a `plain` line. A spreadsheet saves an empty row as separators alone.
inline bool is_record(std::string_view line) {
  for (const char c : line) {
    if (!is_separator(c) && c != ',') return !is_comment_mark(c);
  }
  return false;
}

/// Whether a comment begins at `line[k]`. None does in 1.#INF, as Windows prints infinity, or at a
/// percent sign: one in a record that no word follows.
inline bool begins_comment(std::string_view line, std::size_t k) {
  if (!is_comment_mark(line[k])) return false;
  if (!is_record(line.substr(0, k))) return true;
  if (line[k] == '#') return line[k - 1] != '.';
  const std::size_t next = line.find_first_not_of(' ', k + 1);
  return next != std::string_view::npos && !is_separator(line[next]) &&
         std::string_view("0123456789+-.,").find(line[next]) == std::string_view::npos;
}

inline std::string_view without_comment(std::string_view line) {
  std::size_t k = 0;
  while (k < line.size() && !begins_comment(line, k)) ++k;
  return line.substr(0, k);
}

struct line_count {
  std::int64_t lines = 0;
  std::int64_t records = 0;

  line_count& operator+=(const line_count& more) {
    lines += more.lines;
    records += more.records;
    return *this;
  }
};

/// Counts whole lines. Where each begins as a number does, that takes one vectorised pass.
inline line_count count_lines(std::string_view bytes) {
  if (bytes.empty()) return {};
  const auto flag = [](bool fact) { return static_cast<std::uint8_t>(fact); };
  const auto starts_line = [=, c = bytes.data()](std::int64_t i) -> std::uint8_t {
    return flag(c[i - 1] == '\n') | (flag(c[i - 1] == '\r') & flag(c[i] != '\n'));
  };
  const auto starts_number = [=, c = bytes.data()](std::int64_t i) -> std::uint8_t {
    return starts_line(i) & (flag(is_digit(c[i])) | flag(c[i] == '-'));
  };
  constexpr std::int64_t stride = 192;  // few enough for 8-bit counters
  std::int64_t lines = 1;
  bool all_records = is_digit(bytes[0]) || bytes[0] == '-';
  for (std::int64_t k = 1; k < std::ssize(bytes) && all_records; k += stride) {
    const std::int64_t stop = std::min(k + stride, std::ssize(bytes));
    const auto starts = vectorised_sum<std::uint8_t>(k, stop, starts_line);
    lines += starts;
    all_records = starts == vectorised_sum<std::uint8_t>(k, stop, starts_number);
  }
  if (all_records) return {lines, lines};
  line_count count;
  std::string scratch;
  while (!bytes.empty()) count += {1, is_record(plain(take_line(bytes), scratch)) ? 1 : 0};
  return count;
}

/// Whole lines from somewhere in a file. The last one, too, has a line end.
struct chunk {
  std::string_view bytes;
  line_count count;
  line_count before;  ///< what the file holds ahead of them
};

/// Calls `accept(line_number)` for each record, once `record` has read it: by
/// `read_quickly(first, last)`, which returns where the last field ends or null for anything
/// unusual, or else by `read_carefully(line)`. An `error` gains the file's name and the line.
template <class Record, class Accept>
void for_each_record(const std::filesystem::path& path, const chunk& lines, Record& record,
                     const Accept& accept) {
  std::string_view rest = lines.bytes;
  std::int64_t number = lines.before.lines;
  std::string scratch;
  try {
    while (!rest.empty()) {
      ++number;
      const char* end = record.read_quickly(rest.data(), rest.data() + rest.size());
      if (end != nullptr && is_line_end(*end) && end - rest.data() <= longest_line) {
        rest.remove_prefix(end - rest.data());
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
      } else {
        std::string_view line = take_line(rest);
        if (std::ssize(line) > longest_line) fail("the line is over ", longest_line, " bytes long");
        line = plain(line, scratch);
        if (!is_record(line)) continue;
        record.read_carefully(line);
      }
      accept(number);
    }
  } catch (const error& cause) {
    fail_at(path, number, cause.what());
  }
}

}  // namespace sparloom::detail
