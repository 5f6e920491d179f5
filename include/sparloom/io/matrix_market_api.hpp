#pragma once

// Matrix Market files, and tables of numbers such as CSV. docs/files.md says what is accepted.

#include <array>
#include <filesystem>
#include <functional>
#include <ranges>
#include <span>
#include <vector>

#include <sparloom/core/operator.hpp>
#include <sparloom/core/team.hpp>
#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>
#include <sparloom/storage/dense.hpp>

namespace sparloom {

/// What a Matrix Market file says of itself.
struct matrix_market_header {
  global_index rows = 0;
  global_index cols = 0;
  bool complex = false;
};

struct read_options {
  /// Called now and then with the part of the file that has been read, and last with 1. Ranks may
  /// differ in whether they set it. It must not communicate.
  std::function<void(double fraction)> progress{};
};

/// A rank's rows of a dense matrix, which are borrowed, and the file that they go to.
template <Scalar T>
struct dense_file {
  std::filesystem::path path;
  local_index cols = 1;
  std::span<const T> values{};  ///< row by row
};

namespace detail::market {

enum class formats { matrix_market, or_table };

// A template only so that libsparloom can hold it: see instances.hpp.
template <class = void>
matrix_market_header read_header(const any_team& team, const std::filesystem::path& path,
                                 formats accepted);

}  // namespace detail::market

/// The sizes and the kind of values in a Matrix Market file, without reading its entries.
///
/// Collective. Throws `error` if the file cannot be read, is a pipe, or its head is malformed.
/// Borrows nothing.
inline matrix_market_header read_matrix_market_header(const any_team& team,
                                                      const std::filesystem::path& path) {
  return detail::market::read_header(team, path, detail::market::formats::matrix_market);
}

/// The same for any file that `read_dense` takes. A table is read through, to count its rows.
inline matrix_market_header read_dense_header(const any_team& team,
                                              const std::filesystem::path& path) {
  return detail::market::read_header(team, path, detail::market::formats::or_table);
}

/// This rank's rows of the matrix in a Matrix Market file, plain or gzip, shared as
/// `ownership::even` shares them. Symmetry is expanded, each row is sorted, repeats are summed in
/// the order of the file, and listed zeros are kept.
///
/// Collective. Throws `error`, naming the file, the line and the cause. Borrows nothing.
template <Scalar T = double>
csr_rows<T> read_matrix_market(const any_team& team, const std::filesystem::path& path,
                               const read_options& options = {});

/// This rank's entries of the n x 1 or 1 x n vector in a Matrix Market file, array or coordinate,
/// or in a table of numbers.
///
/// Collective. Throws `error` for a bad file, or if n is not `owners.size()`. Borrows nothing.
template <Scalar T = double>
std::vector<T> read_vector(const any_team& team, const std::filesystem::path& path,
                           const ownership& owners);

/// This rank's `rows` of the n x k matrix in a Matrix Market file, array or coordinate, or in a
/// table of numbers. A 1 x n file is a vector, and is read as one column.
///
/// Collective. Throws `error` for a bad file, or if n is not `rows.size()`. Borrows nothing.
template <Scalar T = double>
dense_rows<T> read_dense(const any_team& team, const std::filesystem::path& path,
                         const ownership& rows);

// The writers stream through rank 0 in bounded pieces, with the digits that read back exactly. The
// file is written whole or not at all, and compressed if its name ends in .gz.

/// Writes the ranks' rows, in rank order, as a general coordinate file.
///
/// Collective. Throws `error` for malformed rows, a value that is not finite or a failure to write.
/// Borrows nothing.
template <Scalar T>
void write_matrix_market(const any_team& team, const std::filesystem::path& path,
                         const csr_rows<T>& a);

/// Writes arrays that belong together. No file is replaced until all are on the disk.
///
/// Collective. Throws `error` for partial rows, a value that is not finite or a failure to write.
/// Borrows nothing.
template <Scalar T>
void write_dense_files(const any_team& team, std::span<const dense_file<T>> files);

namespace detail::market {

template <Scalar T>
void write_array(const any_team& team, const std::filesystem::path& path, std::span<const T> values,
                 local_index cols) {
  agree(team, [&] { write_dense_files<T>(team, std::array{dense_file<T>{path, cols, values}}); });
}

}  // namespace detail::market

/// Writes the ranks' `entries`, in rank order, as an n x 1 array.
///
/// Collective. Throws `error` for a value that is not finite or a failure to write. Borrows
/// nothing.
template <Vector R>
void write_vector(const any_team& team, const std::filesystem::path& path, const R& entries) {
  detail::market::write_array<std::ranges::range_value_t<R>>(team, path, entries, 1);
}

/// Writes the ranks' rows, in rank order, as an array.
///
/// Collective. Throws `error` for partial rows, a value that is not finite or a failure to write.
/// Borrows nothing.
template <Scalar T>
void write_dense(const any_team& team, const std::filesystem::path& path, const dense_rows<T>& a) {
  detail::market::write_array<T>(team, path, a.values, a.cols);
}

}  // namespace sparloom
