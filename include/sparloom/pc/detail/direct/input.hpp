#pragma once

// From a `setup_matrix` to what a direct solver takes.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/detail/hash.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/pc/detail/direct/factorisation.hpp>

namespace sparloom::detail {

/// Row i of A times a real random vector, which is the same on any number of ranks.
template <Scalar T>
wide_t<T> row_times_probe(const setup_matrix<T>& a, local_index i) {
  const sparse_row<T> row = a.row(i);
  wide_t<T> sum = 0;
  for (std::size_t k = 0; k < row.size(); ++k) {
    sum += wide_t<T>(row.values[k]) * uniform(a.global_column(row.columns[k]));
  }
  return sum;
}

struct symmetries {
  bool hermitian;  ///< A = Aᴴ
  bool symmetric;  ///< A = Aᵀ
};

/// Collective. Compares A v with Aᴴ v and Aᵀ v for a real random v, row by row and up to rounding.
template <Scalar T>
symmetries symmetries_of(const setup_matrix<T>& a) {
  const setup_matrix<T> adjoint = a.adjoint();
  const std::span<const real_t<T>> norms = a.l1_norms();
  bool unlike_adjoint = false;
  bool unlike_transpose = false;
  for (local_index i = 0; i < a.local_rows(); ++i) {
    const wide_t<T> left = row_times_probe(a, i);
    const wide_t<T> right = row_times_probe(adjoint, i);
    const double rounding = 16 * std::numeric_limits<real_t<T>>::epsilon() * norms[i];
    unlike_adjoint = unlike_adjoint || std::abs(left - right) > rounding;
    unlike_transpose = unlike_transpose || std::abs(left - conjugate(right)) > rounding;
  }
  return {!on_any_rank(a.team(), unlike_adjoint), !on_any_rank(a.team(), unlike_transpose)};
}

/// Local. The nonzero entries, and a zero on the diagonal of each row without any.
template <Scalar T>
coordinate_rows<wide_t<T>> coordinates_of(const setup_matrix<T>& a, bool symmetric) {
  coordinate_rows<wide_t<T>> out{narrow<int>(a.rows(), "the number of rows for a direct solver"),
                                 symmetric, std::vector<int>(a.local_rows())};
  std::iota(out.owned.begin(), out.owned.end(), a.row_owners().begin(a.team().rank()) + 1);
  const auto add = [&](int i, int j, T value) {
    out.rows.push_back(i);
    out.columns.push_back(j);
    out.values.push_back(value);
  };
  for (local_index r = 0; r < a.local_rows(); ++r) {
    const int i = out.owned[r];
    const sparse_row<T> row = a.row(r);
    const std::size_t before = out.values.size();
    for (std::size_t k = 0; k < row.size(); ++k) {
      const int j = static_cast<int>(a.global_column(row.columns[k])) + 1;
      if (!is_finite(row.values[k])) {
        fail("a direct solver cannot factor a matrix whose entry in row ", i - 1, " and column ",
             j - 1, " is not finite");
      }
      if (row.values[k] != T{} && (j <= i || !symmetric)) add(i, j, row.values[k]);
    }
    if (out.values.size() == before) add(i, i, 0);
  }
  return out;
}

/// Collective.
template <Scalar W>
void gather_on_rank_0(const any_team& team, coordinate_rows<W>& a) {
  std::vector<std::int64_t> offsets(team.size() + 1, std::ssize(a.values));
  offsets[0] = 0;
  const auto gather = [&]<class V>(std::vector<V>& items) {
    const rank_buffers<V> all = sparse_all_to_all<V>(team, items, offsets);
    items = std::vector<V>(all.items.begin(), all.items.end());
  };
  gather(a.rows);
  gather(a.columns);
  gather(a.values);
  a.gathered = true;
}

}  // namespace sparloom::detail
