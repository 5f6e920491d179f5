#pragma once

// The rows of a table: from lines to triplets.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <sparloom/core/scalar.hpp>
#include <sparloom/io/detail/table/layout.hpp>
#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/lines.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom::detail::table {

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
    const std::size_t first = form.indent + (form.labelled ? 1 : 0);
    if (cells.size() != first + form.cols || empty_at_left(cells) < form.indent) {
      fail("the first row has ", form.cols, form.cols == 1 ? " column" : " columns",
           ", but this one is ", excerpt(line),
           form.delimiter == ',' && line.find('.') == std::string_view::npos
               ? "; if the commas are decimal commas or group digits, write plain numbers"
               : "; a file without a Matrix Market banner is a table, with rows of one length");
    }
    for (std::size_t j = 0; j < form.cols; ++j) {
      if (cells[first + j].empty()) fail("column ", first + j + 1, " is empty in ", excerpt(line));
      values[j] = number_in(cells[first + j], j);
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

/// Calls `visit(entry)` for each number in `lines`, row by row. Returns `row::in_doubt`.
template <Scalar T, class Visit>
bool for_each_cell(const std::filesystem::path& path, const layout& form, const chunk& lines,
                   const Visit& visit) {
  row<T> next{form};
  global_index i = lines.before.records;
  for_each_record(path, lines, next, [&](std::int64_t /*line*/) {
    for (global_index j = 0; j < std::ssize(next.values); ++j)
      visit(triplet<T>{i, j, next.values[j]});
    ++i;
  });
  return next.in_doubt;
}

}  // namespace sparloom::detail::table
