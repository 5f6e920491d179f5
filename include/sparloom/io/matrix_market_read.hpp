#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/buffer.hpp>
#include <sparloom/io/matrix_market/file.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {

struct read_options {
  /// Called now and then with the part of the file that has been read, and last with 1. Ranks may
  /// differ in whether they set it. It must not communicate.
  std::function<void(double fraction)> progress{};
};

namespace detail::market {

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

/// Collective. This rank's `rows` of the file, or of its transpose, row by row.
template <Scalar T>
dense_rows<T> read_values(const any_team& team, const std::filesystem::path& path, file& source,
                          const ownership& rows, bool transposed) {
  const header& head = source.head();
  source.require_memory(static_cast<double>(head.rows) * static_cast<double>(head.cols) *
                        sizeof(T));
  const global_index cols = transposed ? head.rows : head.cols;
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
  return {static_cast<local_index>(cols), std::move(values)};
}

}  // namespace detail::market

/// This rank's rows of the matrix in a Matrix Market file, plain or gzip, shared as
/// `ownership::even` shares them. Symmetry is expanded, each row is sorted, repeats are summed in
/// the order of the file, and listed zeros are kept.
///
/// Collective. Throws `error`, naming the file, the line and the cause. Borrows nothing.
template <Scalar T = double>
csr_rows<T> read_matrix_market(const any_team& team, const std::filesystem::path& path,
                               const read_options& options = {}) {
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

/// This rank's entries of the vector in an n x 1 or 1 x n Matrix Market file, array or coordinate.
///
/// Collective. Throws `error` for a bad file, or if n is not `owners.size()`. Borrows nothing.
template <Scalar T = double>
std::vector<T> read_vector(const any_team& team, const std::filesystem::path& path,
                           const ownership& owners) {
  return detail::agree(team, [&] {
    detail::require_shared(team, owners, "the vector");
    detail::market::file source(team, path);
    const matrix_market_header& head = source.head();
    if (head.rows != 1 && head.cols != 1) {
      source.refuse("this is a ", head.rows, " x ", head.cols, " matrix, but a vector of length ",
                    owners.size(), " is needed");
    }
    const bool transposed = head.cols != 1;
    if (const global_index length = transposed ? head.cols : head.rows; length != owners.size()) {
      source.refuse("the vector has length ", length, ", but length ", owners.size(), " is needed");
    }
    return detail::market::read_values<T>(team, path, source, owners, transposed).values;
  });
}

/// This rank's `rows` of the n x k matrix in a Matrix Market file, array or coordinate.
///
/// Collective. Throws `error` for a bad file, or if n is not `rows.size()`. Borrows nothing.
template <Scalar T = double>
dense_rows<T> read_dense(const any_team& team, const std::filesystem::path& path,
                         const ownership& rows) {
  return detail::agree(team, [&] {
    detail::require_shared(team, rows, "the rows");
    detail::market::file source(team, path);
    const matrix_market_header& head = source.head();
    if (head.rows != rows.size()) {
      source.refuse("the matrix is ", head.rows, " x ", head.cols, ", but ", rows.size(),
                    " rows are needed");
    }
    return detail::market::read_values<T>(team, path, source, rows, false);
  });
}

}  // namespace sparloom
