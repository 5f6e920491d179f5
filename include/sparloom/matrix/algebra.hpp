#pragma once

// Sparse matrices made from others. Each comes as rows, from which any composition can be built.

#include <utility>

#include <sparloom/matrix/detail/basic_matrix.hpp>

namespace sparloom {
namespace detail {

/// Collective. The rows of Aᴴ if it `conjugates`, and else of Aᵀ.
template <Scalar T>
csr_rows<T> transposed_rows(const basic_matrix<T>& a, bool conjugates) {
  return agree(a.team(), [&] {
    const int threads = a.team().threads();
    const local_matrix<T> block = engine_of(a).to_block();
    local_matrix<T> flipped = conjugates ? adjoint(block, threads) : transposed(block, threads);
    return globalised(row_distributed(engine_of(a).net(), std::move(flipped)), threads);
  });
}

}  // namespace detail

/// The rows of Aᵀ that are this rank's columns of A.
///
/// Collective. Throws `error` if memory runs out. Borrows nothing.
template <Scalar T>
csr_rows<T> transpose(const basic_matrix<T>& a) {
  return detail::transposed_rows(a, false);
}

/// The same for Aᴴ.
template <Scalar T>
csr_rows<T> adjoint(const basic_matrix<T>& a) {
  return detail::transposed_rows(a, true);
}

/// The rows of A B that are this rank's rows of A. The matrices are on the same ranks, and may have
/// any compositions and owners. Entries that cancel stay as explicit zeros.
///
/// Collective. Throws `error` if the shapes or the ranks do not match. Borrows nothing.
template <Scalar T>
csr_rows<T> product(const basic_matrix<T>& a, const basic_matrix<T>& b) {
  const any_team& team = a.team();
  return detail::agree(team, [&] {
    if (b.team().size() != team.size() || b.team().rank() != team.rank()) {
      detail::fail("the factors of a product must be on the same ranks, in the same order");
    }
    if (a.cols() != b.rows()) {
      detail::fail("cannot multiply a ", a.rows(), " x ", a.cols(), " matrix by a ", b.rows(),
                   " x ", b.cols(), " one");
    }
    const detail::network& net = engine_of(a).net();
    detail::local_matrix<T> left = local_rows_of(a);
    if (a.column_owners() != b.row_owners()) {
      const csr_rows<T> rows = detail::globalised(left, team.threads());
      left = detail::localised(rows.view(), left.rows, b.row_owners(), team.threads());
    }
    detail::local_matrix<T> right = detail::row_distributed(net, engine_of(b).to_block());
    const detail::route halo = detail::halo_route(net, left.cols.owners, left.cols.ghosts);
    return detail::globalised(
        detail::product_of(team, left, halo, right, detail::column_order::sorted), team.threads());
  });
}

}  // namespace sparloom
