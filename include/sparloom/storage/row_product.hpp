#pragma once

// The product of two local sparse matrices, row by row.

#include <cstdint>

#include <sparloom/storage/row_builder.hpp>

namespace sparloom::detail {

/// Whether row `i` is made of runs of `run` consecutive columns.
template <Scalar T>
bool has_runs(const local_csr<T>& b, local_index i, int run) {
  if ((b.offsets[i + 1] - b.offsets[i]) % run != 0) return false;
  local_index gaps = 0;
  for (entry_index k = b.offsets[i]; k < b.offsets[i + 1] && gaps == 0; k += run) {
    for (int step = 1; step < run; ++step) gaps |= b.columns[k + step] - b.columns[k] - step;
  }
  return gaps == 0;
}

/// Whether most entries are in such rows, judged from a sample.
template <Scalar T>
bool mostly_runs(const local_csr<T>& b, int run) {
  entry_index balance = 0;
  for (entry_index i = 0; i < b.rows(); i += 1 + b.rows() / 64) {
    const entry_index length = b.offsets[i + 1] - b.offsets[i];
    balance += has_runs(b, static_cast<local_index>(i), run) ? length : -length;
  }
  return balance > 0;
}

/// A B, taking `Run` columns of B at a time in the rows that allow it.
template <int Run, Scalar T>
local_csr<T> product_by_runs(const local_csr<T>& a, const local_csr<T>& b, int threads,
                             column_order order) {
  buffer<std::uint8_t> in_runs(Run > 1 ? b.rows() : 0);
  if constexpr (Run > 1) {
    parallel_for(b.rows(), threads,
                 [&](local_index k) { in_runs[k] = has_runs(b, k, Run) ? 1 : 0; });
  }
  const auto terms = [lefts = a.pointers(), rights = b.pointers(), runs = in_runs.data()](
                         local_index i, row_sum<T>& row) {
    lefts.for_row(i, [&](local_index k, T left) {
      if (Run > 1 && runs[k] != 0) {
        for (entry_index e = rights.offsets[k], end = rights.offsets[k + 1]; e < end; e += Run) {
          row.template add_run<Run>(rights.columns[e], left, rights.values + e);
        }
      } else {
        rights.for_row(k, [&](local_index j, T right) { row.add(j, times(left, right)); });
      }
    });
  };
  return build_rows<T>(a.offsets, b.cols, threads, order, terms);
}

/// A B. The interpolation of a system of equations has its columns in runs, one for each mode: six
/// for a solid, three for a plane body or a flow.
template <Scalar T>
local_csr<T> product_of_rows(const local_csr<T>& a, const local_csr<T>& b, int threads,
                             column_order order) {
  if constexpr (!is_complex<T>) {
    if (mostly_runs(b, 6)) return product_by_runs<6>(a, b, threads, order);
    if (mostly_runs(b, 3)) return product_by_runs<3>(a, b, threads, order);
  }
  return product_by_runs<1>(a, b, threads, order);
}

}  // namespace sparloom::detail
