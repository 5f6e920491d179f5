#pragma once

// Tables of numbers without a banner, one row on each line, as numpy.savetxt, pandas, R, MATLAB and
// spreadsheets write them. The first row decides how all are laid out.

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/core/names.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/line_stream.hpp>
#include <sparloom/io/detail/text/lines.hpp>

namespace sparloom::detail::table {

struct layout {
  char delimiter = ' ';    ///< a comma, a semicolon, or a space for any run of blanks
  std::size_t indent = 0;  ///< empty cells at the left of every row
  std::size_t first = 0;   ///< the cell of the first number: next, or after a data frame's index
  std::size_t cols = 0;    ///< of numbers
  bool complex = false;
  bool unnamed_pair = false;  ///< whether a comma parts two columns that lack a name each
  bool counts_up = false;     ///< whether the first row is 0, 1, 2, …, as pandas names columns
};

/// The cells of a line, up to any comment and without the empty ones at its end.
inline std::vector<std::string_view> cells_of(std::string_view line, char delimiter) {
  line = without_comment(line);
  line = line.substr(0, line.find_last_not_of(" \t\"\x1a,;") + 1);
  return delimiter == ' ' ? split(line, is_separator) : delimited_cells(line, delimiter);
}

/// A comma is the delimiter unless blanks part numbers too, as in "1,5 2,5".
inline char delimiter_of(std::string_view line) {
  if (cells_of(line, ';').size() > 1) return ';';
  const std::vector<std::string_view> cells = cells_of(line, ',');
  const auto is_two_numbers = [](std::string_view cell) {
    return cell.find_first_of(" \t") != std::string_view::npos &&
           cell.find_first_not_of("0123456789+-.eE \t") == std::string_view::npos;
  };
  return cells.size() > 1 && std::ranges::none_of(cells, is_two_numbers) ? ',' : ' ';
}

inline std::size_t empty_at_left(const std::vector<std::string_view>& cells) {
  return std::ranges::find_if_not(cells, &std::string_view::empty) - cells.begin();
}

/// Whether a cell stands where a value would, though it may not be a good one.
inline bool is_like_value(std::string_view cell) {
  cell.remove_prefix(std::min(cell.find_first_not_of("([+-.,"), cell.size()));
  const std::string word = lower_case(std::string(cell.substr(0, 9)));
  return (!word.empty() && is_digit(word[0])) || word == "nan" || word == "na" || word == "inf" ||
         word == "infinity";
}

/// Whether a cell is like 1+2j, (1+2j) or 2i.
inline bool is_complex_cell(std::string_view cell) {
  if (cell.ends_with(')')) cell.remove_suffix(1);
  return cell.ends_with('j') || cell.ends_with('i');
}

/// Whether two cells of a line and the comma between them could be one number: 1,5 or 1,234.5 or
/// 1.234,5.
inline bool could_be_one_number(std::string_view left, std::string_view right) {
  constexpr std::size_t none = std::string_view::npos;
  if (right.data() != left.data() + left.size() + 1 || !is_digit(right.front())) return false;
  if (left.find_first_not_of("0123456789+-.") != none) return false;
  if (const std::size_t point = left.rfind('.'); point != none)
    return point + 4 == left.size() && right.find('.') == none;
  return right.find('.') == none || right.find('.') == 3;
}

inline bool counts_from_zero(const std::vector<std::string_view>& cells, std::size_t first) {
  for (std::size_t k = first; k < cells.size(); ++k) {
    if (cells[k] != std::to_string(k - first)) return false;
  }
  return true;
}

/// Whether a record is a title or the names of the columns.
inline bool is_heading(std::string_view line) {
  const char delimiter = delimiter_of(line);
  const std::vector<std::string_view> cells = cells_of(line, delimiter);
  const std::size_t first = empty_at_left(cells);
  if (first == 1 && counts_from_zero(cells, 1)) return true;  // pandas: ",0,1,2"
  if (delimiter != ' ') return std::ranges::none_of(cells, is_like_value);
  return cells.empty() || !is_like_value(cells[0]);  // a title may have numbers among its words
}

/// Refuses a row that begins with a spreadsheet's error value, and so would pass for a comment.
inline void refuse_error_value(std::string_view line) {
  if (!line.starts_with('#')) return;
  for (const std::string_view value : {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?"}) {
    if (line.starts_with(value)) fail("the value ", excerpt(value), " is not a number");
  }
}

/// The layout of a table whose first row is `line`, below a `heading` that may be empty.
inline layout layout_of(std::string_view line, std::string_view heading) {
  layout form{delimiter_of(line)};
  const std::vector<std::string_view> cells = cells_of(line, form.delimiter);
  const std::vector<std::string_view> names = cells_of(heading, form.delimiter);
  form.indent = empty_at_left(cells);
  const bool labelled = names.size() == cells.size() && empty_at_left(names) == form.indent + 1;
  form.first = form.indent + (labelled ? 1 : 0);
  form.cols = cells.size() - form.first;
  form.complex = std::ranges::any_of(std::span(cells).subspan(form.first), is_complex_cell);
  form.counts_up = counts_from_zero(cells, form.first);
  form.unnamed_pair = form.delimiter == ',' && cells.size() == 2 && names.size() != 2;
  return form;
}

/// Reads up to the first row, which a few headings may precede, and leaves that row unread.
inline layout find_layout(line_stream& in) {
  constexpr int most_headings = 20;
  std::string heading;
  std::string first = "nothing";
  int headings = 0;
  layout form;
  const bool stopped = in.read_until([&](std::string_view line) {
    refuse_error_value(line);
    if (!is_record(line)) return false;
    if (!is_heading(line)) {
      form = layout_of(line, heading);
      return true;
    }
    heading = line;
    if (headings++ == 0) first = excerpt(line);
    return headings > most_headings;
  });
  if (!stopped || headings > most_headings)
    fail_at(in.path(), 1, "expected a Matrix Market banner or rows of numbers, but found ", first);
  in.put_back_line();
  return form;
}

/// A real number, or a complex one such as 1e-3-2j, (1+2j) or 2i.
template <Scalar T>
T value_of(std::string_view cell) {
  if (!is_complex_cell(cell) || !is_like_value(cell)) return real_field<real_t<T>>(cell);
  if constexpr (is_complex<T>) {
    if (cell.starts_with('(') && cell.ends_with(')')) cell = cell.substr(1, cell.size() - 2);
    cell.remove_suffix(1);
    std::size_t sign = cell.find_last_of("+-");
    if (sign != std::string_view::npos && sign > 0 &&
        std::string_view("eEdD").find(cell[sign - 1]) != std::string_view::npos) {
      sign = cell.find_last_of("+-", sign - 1);  // that was the exponent's
    }
    if (sign == std::string_view::npos || sign == 0) return {0, real_field<real_t<T>>(cell)};
    return {real_field<real_t<T>>(cell.substr(0, sign)), real_field<real_t<T>>(cell.substr(sign))};
  } else {
    fail("the value ", excerpt(cell), " is complex, but real ones are needed here");
  }
}

/// The numbers of one line.
template <Scalar T>
struct row {
  layout form;
  std::vector<T> values = std::vector<T>(form.cols);
  bool in_doubt = form.unnamed_pair;  ///< whether each line so far could be one number

  const char* read_quickly(const char* at, const char* last) {
    refuse_error_value({at, last});
    if (form.delimiter != ' ') return nullptr;
    at = skip_blanks(at);
    for (std::size_t j = 0; j < form.cols && at != nullptr; ++j) {
      real_t<T> value = 0;
      at = quick_field(at, last, value);
      values[j] = value;
    }
    return at;
  }

  void read_carefully(std::string_view line) {
    const std::vector<std::string_view> cells = cells_of(line, form.delimiter);
    if (cells.size() != form.first + form.cols || empty_at_left(cells) < form.indent) {
      fail("the first row has ", form.cols, form.cols == 1 ? " column" : " columns",
           ", but this one is ", excerpt(line),
           form.delimiter == ',' && line.find('.') == std::string_view::npos
               ? "; if the commas are decimal commas or group digits, write plain numbers"
               : "; a file without a Matrix Market banner is a table, with rows of one length");
    }
    for (std::size_t j = 0; j < form.cols; ++j) {
      const std::size_t k = form.first + j;
      if (cells[k].empty()) fail("column ", k + 1, " is empty in ", excerpt(line));
      values[j] = number_in(cells[k], j);
    }
    in_doubt = in_doubt && could_be_one_number(cells[0], cells[1]);
  }

 private:
  [[nodiscard]] T number_in(std::string_view cell, std::size_t column) const {
    if (form.delimiter == ',' && column > 0 && cell.size() > 1 && cell[0] == '0' &&
        is_digit(cell[1])) {
      fail("the comma before ", excerpt(cell), " looks like a decimal comma or groups digits; ",
           "write a decimal point, and do not group digits");
    }
    if (form.delimiter != ';' || cell.find('.') != std::string_view::npos) return value_of<T>(cell);
    std::string pointed(cell);  // spreadsheets use semicolons where the comma is decimal
    if (std::ranges::count(pointed, ',') == 1) std::ranges::replace(pointed, ',', '.');
    return value_of<T>(pointed);
  }
};

}  // namespace sparloom::detail::table
