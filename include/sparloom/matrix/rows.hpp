#pragma once

#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom {

/// A rank's rows in the caller's own CSR arrays, which are borrowed. Rank 0 has the first rows of
/// the matrix, rank 1 the next, and so on. Columns are global. Within a row they may come in any
/// order, and repeats are summed.
template <Scalar T, std::integral Offset = entry_index, std::integral Index = global_index>
struct csr_arrays {
  global_index cols = 0;            ///< columns of the whole matrix
  std::span<const Offset> offsets;  ///< row i is from `offsets[i]` up to `offsets[i + 1]`
  std::span<const Index> columns;
  std::span<const T> values;
  /// How many entries of x this rank owns. By default: as many as it has rows if the matrix is
  /// square, else an even share.
  std::optional<local_index> owned_cols{};
  /// What the offsets and the columns count from: 0, or 1 as in Fortran.
  int index_base = 0;
};

/// The same as `csr_arrays`, owning its memory.
template <Scalar T>
struct csr_rows {
  global_index cols = 0;
  std::vector<entry_index> offsets{0};
  std::vector<global_index> columns{};
  std::vector<T> values{};
  std::optional<local_index> owned_cols{};

  /// The rows on this rank.
  [[nodiscard]] local_index size() const { return static_cast<local_index>(offsets.size()) - 1; }

  /// Borrows from this object.
  [[nodiscard]] csr_arrays<T> view() const { return {cols, offsets, columns, values, owned_cols}; }
};

/// One entry of a matrix, by global row and column, counted from 0.
template <Scalar T>
struct triplet {
  global_index row;
  global_index column;
  T value;
};

}  // namespace sparloom
