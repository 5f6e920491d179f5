#pragma once

// What the jobs `gemm` and `spmm` need from a library. A worker that has the job links one
// definition. Every call is collective.

#include <cstdint>
#include <functional>
#include <span>

#include <sparloom/core/detail/hash.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"
#include "worker/problem.hpp"

namespace bench {

/// Entry (i, j) of a fixed dense matrix that is uniform between -1 and 1.
inline double dense_entry(int matrix, std::int64_t i, std::int64_t j) {
  return 2 * sparloom::detail::uniform((i << 32U) + (j << 2U) + matrix) - 1;
}

/// Three square matrices in ScaLAPACK's layout, on a grid that the ranks fill row by row.
struct gemm_operands {
  int n;
  int block;
  int grid_rows;
  int grid_cols;
  int local_rows;
  std::span<const double> a;
  std::span<const double> b;
  std::span<double> c;
};

/// C = A B.
work dense_product(const gemm_operands& on, const json& options);

/// Y = A X, where a rank has one tile of each of X and Y, row by row.
struct block_product {
  struct tile {
    share rows;
    share cols;
  };
  tile input;
  tile output;
  std::function<void(std::span<const double> x, std::span<double> y)> multiply;
};

block_product make_block_product(const problem& a, int width, const json& options);

}  // namespace bench
