#pragma once

// The body of a Matrix Market file: from lines to triplets.

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <string_view>
#include <vector>

#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>
#include <sparloom/io/detail/matrix_market/header.hpp>
#include <sparloom/io/detail/text/fields.hpp>
#include <sparloom/io/detail/text/lines.hpp>
#include <sparloom/matrix/rows.hpp>

namespace sparloom::detail::market {

/// Walks the places of an array's values: down each column, from the diagonal if it is mirrored.
class array_walk {
 public:
  /// Starts at value number `skipped`, counted from 0.
  array_walk(const header& head, entry_index skipped) : head_(&head) {
    if (!head.array || skipped >= head.entries) return;
    if (head.mirror == symmetry::general) {
      column = skipped / head.rows;
      skipped %= head.rows;
    }
    while (skipped >= head.rows - top()) {
      skipped -= head.rows - top();
      ++column;
    }
    row = top() + skipped;
  }

  void advance() {
    if (++row < head_->rows) return;
    ++column;
    row = top();
  }

  global_index row = 0;
  global_index column = 0;

 private:
  [[nodiscard]] global_index top() const {
    if (head_->mirror == symmetry::general) return 0;
    return head_->mirror == symmetry::skew ? column + 1 : column;
  }

  const header* head_;
};

/// The fields of one record as written: indices count from 1.
template <class Real>
struct record {
  const header& head;
  std::array<std::uint64_t, 2> index{1, 1};
  std::array<Real, 2> part{1, 0};  // a pattern's entries are 1

  [[gnu::flatten]] const char* read_quickly(const char* at, const char* last) {
    at = skip_blanks(at);
    if (!head.array) {
      at = quick_field(at, last, index[0]);
      if (at == nullptr || index[0] - 1 >= static_cast<std::uint64_t>(head.rows)) return nullptr;
      if (!head.vector) at = quick_field(at, last, index[1]);
      if (at == nullptr || index[1] - 1 >= static_cast<std::uint64_t>(head.cols)) return nullptr;
    }
    for (int k = 0; k < head.numbers && at != nullptr; ++k) at = quick_field(at, last, part[k]);
    return at;
  }

  [[gnu::noinline]] void read_carefully(std::string_view line) {
    const std::vector<std::string_view> fields = fields_of(line, head.fields());
    if (std::ssize(fields) != head.fields()) refuse_field_count(fields.size(), line);
    std::size_t next = 0;
    if (!head.array) {
      index[0] = checked_index(fields[next++], "row index", head.rows);
      if (!head.vector) index[1] = checked_index(fields[next++], "column index", head.cols);
    }
    for (int k = 0; k < head.numbers; ++k) part[k] = real_field<Real>(fields[next++]);
  }

 private:
  [[noreturn]] void refuse_field_count(std::size_t found, std::string_view line) const {
    constexpr std::array<std::string_view, 3> place{"", "row, ", "row, column, "};
    constexpr std::array<std::string_view, 3> value{"and no value", "value",
                                                    "real part, imaginary part"};
    fail(static_cast<int>(found) < head.fields() ? "a field is missing" : "too many fields",
         ": the banner calls for ", head.fields(), " (", place[head.indices()], value[head.numbers],
         "), but found ", found, " in ", excerpt(line));
  }

  [[nodiscard]] global_index checked_index(std::string_view field, std::string_view what,
                                           global_index size) const {
    const global_index i = whole_field(field, what);
    if (i < 1) fail("the ", what, " is ", i, i < 0 ? ", negative" : "", "; indices start at 1");
    if (i > size) {
      fail("the ", what, " ", i, " is out of range for a ", head.rows, " x ", head.cols, " matrix");
    }
    return i;
  }
};

/// Refuses a diagonal entry that differs from its own mirror image by more than rounding.
template <Scalar T>
void check_diagonal(symmetry mirror, T value) {
  if (mirror == symmetry::skew && value != T{}) {
    fail("a diagonal entry is not zero, but the banner says skew-symmetric");
  }
  const real_t<T> rounding = std::sqrt(std::numeric_limits<real_t<T>>::epsilon());
  if (mirror == symmetry::hermitian &&
      std::abs(std::imag(value)) > rounding * std::abs(std::real(value))) {
    fail("a diagonal entry is not real, but the banner says hermitian");
  }
}

template <Scalar T>
triplet<T> mirror_image(symmetry mirror, const triplet<T>& entry) {
  if (mirror == symmetry::skew) return {entry.column, entry.row, -entry.value};
  return {entry.column, entry.row,
          mirror == symmetry::hermitian ? conjugate(entry.value) : entry.value};
}

/// Calls `visit(entry, line_number)` for each entry listed in `lines`, with indices from 0.
template <Scalar T, class Visit>
void for_each_listed(const std::filesystem::path& path, const header& head, const chunk& lines,
                     const Visit& visit) {
  record<real_t<T>> fields{head};
  array_walk place(head, lines.before.records);
  entry_index allowed = head.entries - lines.before.records;
  for_each_record(path, lines, fields, [&](std::int64_t line) {
    if (allowed-- <= 0) fail("more entries than the ", head.entries, " declared");
    triplet<T> entry{place.row, place.column, fields.part[0]};
    if constexpr (is_complex<T>) entry.value.imag(fields.part[1]);
    if (head.array) {
      place.advance();
    } else {
      entry.row = static_cast<global_index>(fields.index[0] - 1);
      entry.column = static_cast<global_index>(fields.index[1] - 1);
    }
    if (entry.row == entry.column) check_diagonal(head.mirror, entry.value);
    visit(entry, line);
  });
}

}  // namespace sparloom::detail::market
