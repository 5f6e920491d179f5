#pragma once

// Block ILU(k) is scalar ILU(k) on a pattern of whole blocks. Multiplying each node's rows by the
// inverse of its diagonal block first does the pivoting inside the nodes.

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/ilu/transformed.hpp>

namespace sparloom::detail {

/// The inverse of the n × n `a`, both by rows, by Gauss-Jordan with scaled partial pivoting. It is
/// the identity if `a` is singular.
template <Scalar T>
std::vector<T> inverse_or_identity(std::vector<T> a, int n) {
  std::vector<T> identity(a.size());
  std::vector<real_t<T>> largest(n, std::numeric_limits<real_t<T>>::min());
  for (int i = 0; i < n; ++i) identity[i * n + i] = 1;
  for (int k = 0; k < n * n; ++k) largest[k / n] = std::max(largest[k / n], abs1(a[k]));
  std::vector<T> inverse = identity;
  for (int k = 0; k < n; ++k) {
    int p = k;
    for (int i = k; i < n; ++i) {
      if (abs1(a[i * n + k]) / largest[i] > abs1(a[p * n + k]) / largest[p]) p = i;
    }
    if (!is_usable_pivot(abs1(a[p * n + k]), largest[p])) return identity;
    std::swap(largest[k], largest[p]);
    const T scale = T{1} / a[p * n + k];
    for (int j = 0; j < n; ++j) {
      a[k * n + j] = times(scale, std::exchange(a[p * n + j], a[k * n + j]));
      inverse[k * n + j] = times(scale, std::exchange(inverse[p * n + j], inverse[k * n + j]));
    }
    for (int i = 0; i < n; ++i) {
      const T multiplier = i == k ? T{} : a[i * n + k];
      for (int j = 0; j < n; ++j) {
        a[i * n + j] -= times(multiplier, a[k * n + j]);
        inverse[i * n + j] -= times(multiplier, inverse[k * n + j]);
      }
    }
  }
  return inverse;
}

/// Applies those inverses to `t`, which is still a plain restriction, and fills its blocks with
/// explicit zeros. `node` has each row's node, and is sorted; nodes may be incomplete.
template <Scalar T>
void scale_by_node_blocks(transformed_matrix<T>& t, std::span<const global_index> node) {
  const local_index n = t.b.rows();
  local_csr<T> b{n};
  local_csr<T> r{t.r.cols};
  std::vector<local_index> columns;
  std::vector<local_index> place(n, -1);
  std::vector<T> row;
  const auto take_node_of = [&](local_index j, T /*value*/) {
    if (place[j] >= 0) return;
    while (j > 0 && node[j - 1] == node[j]) --j;
    for (const global_index its = node[j]; j < n && node[j] == its; ++j) {
      place[j] = 0;
      columns.push_back(j);
    }
  };
  for (local_index first = 0, size = 0; first < n; first += size) {
    take_node_of(first, T{});
    size = static_cast<local_index>(columns.size());
    std::vector<T> diagonal(size * size);
    for (local_index i = 0; i < size; ++i) {
      t.b.for_row(first + i, [&](local_index j, T value) {
        take_node_of(j, value);
        if (node[j] == node[first]) diagonal[i * size + j - first] = value;
      });
    }
    const std::vector<T> inverse = inverse_or_identity(std::move(diagonal), size);
    std::ranges::sort(columns);
    for (local_index k = 0; k < std::ssize(columns); ++k) place[columns[k]] = k;
    for (local_index i = 0; i < size; ++i) {
      row.assign(columns.size(), T{});
      for (local_index k = 0; k < size; ++k) {
        const T weight = inverse[i * size + k];
        append_entry(r, t.r.columns[first + k], weight);
        t.b.for_row(first + k,
                    [&](local_index j, T value) { row[place[j]] += times(weight, value); });
      }
      b.columns.insert(b.columns.end(), columns.begin(), columns.end());
      b.values.insert(b.values.end(), row.begin(), row.end());
      end_row(b);
      end_row(r);
    }
    for (const local_index j : columns) place[j] = -1;
    columns.clear();
  }
  t.b = std::move(b);
  t.r = std::move(r);
}

}  // namespace sparloom::detail
