#pragma once

// The definitions of `pc::block_jacobi` and `pc::cpr`.

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/detail/blocks/block_solver.hpp>

namespace sparloom {
namespace detail {

/// Local. Turns the n rows of [A I] into [I A⁻¹] by Gauss-Jordan elimination, with the rows first
/// scaled to a largest entry of 1. Returns false if A is singular.
template <Scalar W>
bool eliminate(std::span<W> augmented, std::size_t n) {
  const auto row = [&](std::size_t i) { return augmented.subspan(2 * n * i, 2 * n); };
  const auto divide = [&](std::size_t i, W by) {
    for (W& value : row(i)) value /= by;
    return by != W{};
  };
  const auto size = [](W value) { return std::abs(value); };
  for (std::size_t i = 0; i < n; ++i) {
    if (!divide(i, std::ranges::max(row(i).first(n), {}, size))) return false;
  }
  for (std::size_t j = 0; j < n; ++j) {
    std::size_t pivot = j;
    for (std::size_t i = j; i < n; ++i) pivot = size(row(i)[j]) > size(row(pivot)[j]) ? i : pivot;
    if (pivot != j) std::ranges::swap_ranges(row(j), row(pivot));
    if (!divide(j, row(j)[j])) return false;
    for (std::size_t i = 0; i < n; ++i) {
      const W factor = i == j ? W{} : row(i)[j];
      for (std::size_t k = j; k < 2 * n; ++k) row(i)[k] -= times(factor, row(j)[k]);
    }
  }
  return std::ranges::all_of(augmented, is_finite<W>);
}

/// Local. This rank's rows of the diagonal blocks, with their zeros.
template <Scalar T>
csr_rows<T> diagonal_blocks(const setup_matrix<T>& a, int size) {
  const std::size_t entries = std::size_t{1} * a.local_rows() * size;
  csr_rows<T> blocks{a.cols(), std::vector<entry_index>(a.local_rows() + 1),
                     std::vector<global_index>(entries), std::vector<T>(entries)};
  parallel_for(a.local_rows(), a.team().threads(), [&](local_index i) {
    const global_index first = a.global_column(i) / size * size;
    const entry_index start = entry_index{i} * size;
    blocks.offsets[i + 1] = start + size;
    for (int k = 0; k < size; ++k) blocks.columns[start + k] = first + k;
    const sparse_row<T> row = a.row(i);
    for (std::size_t k = 0; k < row.size(); ++k) {
      const global_index place = a.global_column(row.columns[k]) - first;
      if (place >= 0 && place < size) blocks.values[start + place] = row.values[k];
    }
  });
  return blocks;
}

/// Collective. The inverse of the block diagonal. Each rank that has a row of a block inverts the
/// whole block.
template <Scalar T>
setup_matrix<T> inverse_diagonal_blocks(const setup_matrix<T>& a, int size) {
  if (a.rows() % size != 0) {
    fail("block_size is ", size, ", which does not divide the ", a.rows(), " rows");
  }
  csr_rows<T> blocks = diagonal_blocks(a, size);
  const setup_matrix<T> d = a.with_rows(blocks);
  const std::vector<T> rows = d.with_ghosts(blocks.values, size);
  const std::size_t n = size;
  parallel_ranges(a.local_rows(), a.team().threads(), [&](local_index begin, local_index end) {
    std::vector<wide_t<T>> work(2 * n * n);
    for (local_index i = begin; i < end; ++i) {
      const std::size_t place = a.global_column(i) % size;
      if (i == begin || place == 0) {
        std::ranges::fill(work, wide_t<T>{});
        for (const local_index j : d.row(i).columns) {
          const std::size_t k = d.global_column(j) % size;
          std::copy_n(&rows[j * n], n, &work[2 * n * k]);
          work[2 * n * k + n + k] = 1;
        }
        if (!eliminate<wide_t<T>>(work, n)) {
          fail("the diagonal block that starts at row ", a.global_column(i) / size * size,
               " (counted from 0) is singular");
        }
      }
      for (std::size_t k = 0; k < n; ++k) {
        blocks.values[i * n + k] = static_cast<T>(work[2 * n * place + n + k]);
      }
    }
  });
  return a.with_rows(blocks);
}

/// CPR on a matrix whose diagonal blocks are the identity. It models `Preconditioner`.
template <Scalar T>
struct pressure_then_all {
  pc::cpr<T> options;

  [[nodiscard]] any_operator<T> build(const setup_matrix<T>& a,
                                      const setup_context<T>& /*context*/) const {
    const int threads = a.team().threads();
    const row_subset all(a.local_rows(), threads, [](local_index) { return true; });
    const row_subset pressures(a.local_rows(), threads, [&](local_index i) {
      return a.global_column(i) % options.block_size == options.pressure;
    });
    const setup_matrix<T> app = a.submatrix(pressures.rows(), pressures.rows());
    const any_operator<T> first = options.pressure_solver ? built(options.pressure_solver, app)
                                                          : multigrid_or_ilu<T>(app, {}).op;
    const factory<T> ilu = pc::ilu{.block_size = options.block_size};
    const any_operator<T> second = built(options.second_stage ? options.second_stage : ilu, a);

    const any_operator<T> pick = pressures.selection<T>(a.team(), a.local_rows());
    const any_operator<T> columns = a.submatrix(all.rows(), pressures.rows()).matrix();
    return two_stages(chained<T>({pick, first, pick.adjoint()}), chained<T>({pick, columns}),
                      second);
  }
};

}  // namespace detail

template <Scalar T>
any_operator<T> pc::block_jacobi<T>::build(const setup_matrix<T>& a,
                                           const setup_context<T>& context) const {
  return collectively(a.team(), [&]() -> any_operator<T> {
    check_options(a.team(), *this);
    detail::check_square_owners(a, "block Jacobi");
    const setup_matrix<T> inverse = detail::inverse_diagonal_blocks(a, block_size);
    if (!inner) return inverse.matrix();
    const any_operator<T> then = detail::built(inner, inverse.times(a), context);
    return detail::chained<T>({inverse.matrix(), then});
  });
}

template <Scalar T>
any_operator<T> pc::cpr<T>::build(const setup_matrix<T>& a, const setup_context<T>& context) const {
  return collectively(a.team(), [&] {
    check_options(a.team(), *this);
    if (pressure >= block_size) {
      detail::fail("pressure is ", pressure, ", outside a cell's 0 to ", block_size - 1);
    }
    return block_jacobi<T>{block_size, detail::pressure_then_all<T>{*this}}.build(a, context);
  });
}

}  // namespace sparloom
