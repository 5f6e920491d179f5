#pragma once

#include <vector>

#include <sparloom/core/error.hpp>
#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom {

/// A rank's rows of a dense matrix: entry (i, j) is `values[i * cols + j]`.
template <Scalar T>
struct dense_rows {
  local_index cols = 0;
  std::vector<T> values{};
};

namespace detail {

/// Local. How many rows of `cols` so many `values` make.
inline global_index whole_rows_in(entry_index values, global_index cols, int rank) {
  const global_index rows = cols > 0 ? values / cols : 0;
  if (cols < 0 || rows * cols != values) {
    fail("the ", values, " values on rank ", rank, " are not whole rows of ", cols);
  }
  return rows;
}

}  // namespace detail
}  // namespace sparloom
