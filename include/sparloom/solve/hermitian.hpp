#pragma once

#include <algorithm>

#include <sparloom/solve/smoother.hpp>

namespace sparloom {

/// Whether A equals its conjugate transpose up to rounding, judged from two products with hashed
/// vectors. A matrix that is not square does not. `diagnose` compares entry by entry instead.
///
/// Collective. Throws `error` if x and y of a square matrix have different owners. Borrows nothing.
template <Scalar T>
bool is_hermitian(const basic_matrix<T>& a) {
  if (a.rows() != a.cols()) return false;
  return detail::agree(a.team(), [&] {
    if (a.row_owners() != a.column_owners()) {
      detail::fail("is_hermitian needs x and y to have the same owners");
    }
    // Rows are weighed by their absolute sums, because the diagonal may be zero.
    const auto sums =
        detail::diagonal_and_l1_norms_of(local_rows_of(a), a.team().threads()).l1_norm;
    const auto largest = static_cast<real_t<T>>(
        detail::max_all(a.team(), sums.empty() ? 0 : std::ranges::max(sums)));
    detail::buffer<T> weights(sums.size());
    std::ranges::transform(sums, weights.begin(),
                           [&](auto sum) { return sum == 0 ? largest : sum; });
    detail::scaled_probe<T> probe(a.team(), detail::product_with(a), weights,
                                  a.row_owners().begin(a.team().rank()));
    return detail::is_hermitian(probe);
  });
}

}  // namespace sparloom
