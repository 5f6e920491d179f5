#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <limits>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/io/detail/matrix_market/file.hpp>
#include <sparloom/io/matrix_market_api.hpp>
#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {

namespace detail::market {

template <class>
matrix_market_header read_header(const any_team& team, const std::filesystem::path& path,
                                 formats accepted) {
  return agree(team, [&]() -> matrix_market_header {
    text_reader reader(team, path);
    if (std::error_code unseen; reader.is_pipe() && !std::filesystem::is_directory(path, unseen)) {
      fail(name_of(path), ": this is a pipe or a device, which cannot be read twice; ",
           "save its contents to a file");
    }
    header head = reader.read_head([&](line_stream& in) { return parse_header(in, accepted); });
    while (head.is_table && reader.next_round()) head.rows = reader.total().records;
    return {head.rows, head.cols, head.complex};
  });
}

[[noreturn]] inline void refuse_sum(const std::filesystem::path& path, global_index row,
                                    global_index column) {
  fail(name_of(path), ": the sum of the entries at (", row + 1, ", ", column + 1, ") overflows");
}

/// Collective. Even shares of the rows, if the memory can hold them and `entry_bytes` per entry.
inline ownership share_rows(const any_team& team, const file& source, std::size_t entry_bytes) {
  const header& head = source.head();
  constexpr double row_bytes = 3 * sizeof(entry_index);
  const auto rows = static_cast<double>(head.rows);
  auto entries = static_cast<double>(head.entries);
  if (head.mirror != symmetry::general) entries += std::max(entries - rows, 0.0);
  source.require_memory(rows * row_bytes + entries * static_cast<double>(entry_bytes));
  constexpr global_index most = std::numeric_limits<local_index>::max();
  if (head.rows > most * team.size()) {
    source.refuse(head.rows, " rows are too many: a rank holds at most ", most);
  }
  return ownership::even(head.rows, team.size());
}

/// What may explain why a table does not have the `rows` that are needed.
inline std::string_view table_advice(const header& head, global_index rows) {
  if (!head.is_table) return "";
  if (head.cells.counts_up && head.rows == rows + 1) {
    return "; if the first row numbers the columns, remove it";
  }
  if (head.rows != rows) return "";
  return head.cells.delimiter == ',' ? "; save one column, with decimal points and no row numbers"
                                     : "; save one column, without row numbers";
}

/// Refuses a file that does not have `n` rows, or one row if `transposed`, or is not a `vector`
/// where that is needed.
inline void require_shape(const file& source, global_index n, bool vector, bool transposed) {
  const header& head = source.head();
  const std::string_view advice = table_advice(head, n);
  if (!vector && head.rows != (transposed ? 1 : n)) {
    source.refuse("the matrix is ", head.rows, " x ", head.cols, ", but ", n, " rows are needed",
                  advice);
  }
  if (vector && head.rows != 1 && head.cols != 1) {
    source.refuse("this is a ", head.rows, " x ", head.cols, " matrix, but a vector of length ", n,
                  " is needed", advice);
  }
  if (const global_index length = transposed ? head.cols : head.rows; vector && length != n)
    source.refuse("the vector has length ", length, ", but length ", n, " is needed", advice);
}

/// Collective, inside `agree`. This rank's `rows` of a dense matrix, or of a `vector`.
template <Scalar T>
dense_rows<T> read_values(const any_team& team, const std::filesystem::path& path,
                          const ownership& rows, bool vector) {
  require_shared(team, rows, vector ? "the vector" : "the rows");
  file source(team, path, formats::or_table);
  const header& head = source.head();
  const global_index n = rows.size();
  const bool transposed = head.cols != 1 && (vector || (head.cols == n && head.rows == 1));
  if (!head.is_table) require_shape(source, n, vector, transposed);
  const global_index cols = transposed ? 1 : head.cols;
  source.require_memory(static_cast<double>(n) * static_cast<double>(cols) * sizeof(T));
  if (!std::in_range<local_index>(cols)) source.refuse(cols, " columns are too many");

  const global_index first = rows.begin(team.rank());
  std::vector<T> values(rows.count(team.rank()) * cols);
  source.read<T>(rows, transposed, {}, [&](std::span<const triplet<T>> batch) {
    for (const auto& entry : batch) {
      T& value = values[(entry.row - first) * cols + entry.column];
      value = head.array ? entry.value : value + entry.value;
    }
  });
  source.refuse_mirror_pairs();
  if (const auto bad = std::ranges::find_if_not(values, is_finite<T>); bad != values.end()) {
    const global_index i = first + (bad - values.begin()) / cols;
    const global_index j = (bad - values.begin()) % cols;
    refuse_sum(path, transposed ? j : i, transposed ? i : j);
  }
  require_shape(source, n, vector, transposed);  // a table's is known only now
  return {static_cast<local_index>(cols), std::move(values)};
}

}  // namespace detail::market

template <Scalar T>
csr_rows<T> read_matrix_market(const any_team& team, const std::filesystem::path& path,
                               const read_options& options) {
  namespace market = detail::market;
  return detail::agree(team, [&] {
    market::file source(team, path);
    const market::header& head = source.head();
    const ownership rows =
        market::share_rows(team, source, sizeof(triplet<T>) + sizeof(global_index) + sizeof(T));
    detail::buffer<triplet<T>> entries;
    const entry_index most = head.entries * (head.mirror == market::symmetry::general ? 1 : 2);
    entries.reserve(std::min(most, most / team.size() * 5 / 4));
    source.read<T>(rows, false, options.progress,
                   [&](std::span<const triplet<T>> batch) { market::append(entries, batch); });
    csr_rows<T> a = detail::owned_rows<T>(team, rows, head.cols, entries);
    if (detail::on_any_rank(team, a.values.size() < entries.size())) {
      entries = detail::buffer<triplet<T>>();
      source.refuse_mirror_pairs();
      const auto k = std::ranges::find_if_not(a.values, detail::is_finite<T>) - a.values.begin();
      if (k < std::ssize(a.values)) {
        const auto i = std::ranges::upper_bound(a.offsets, k) - a.offsets.begin() - 1;
        market::refuse_sum(path, rows.begin(team.rank()) + i, a.columns[k]);
      }
    }
    if (options.progress) options.progress(1);
    return a;
  });
}

template <Scalar T>
std::vector<T> read_vector(const any_team& team, const std::filesystem::path& path,
                           const ownership& owners) {
  const auto read = [&] { return detail::market::read_values<T>(team, path, owners, true); };
  return detail::agree(team, read).values;
}

template <Scalar T>
dense_rows<T> read_dense(const any_team& team, const std::filesystem::path& path,
                         const ownership& rows) {
  return detail::agree(team,
                       [&] { return detail::market::read_values<T>(team, path, rows, false); });
}

}  // namespace sparloom
