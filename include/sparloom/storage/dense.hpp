#pragma once

#include <vector>

#include <sparloom/core/index.hpp>
#include <sparloom/core/scalar.hpp>

namespace sparloom {

/// A rank's rows of a dense matrix: entry (i, j) is `values[i * cols + j]`.
template <Scalar T>
struct dense_rows {
  local_index cols = 0;
  std::vector<T> values{};
};

}  // namespace sparloom
