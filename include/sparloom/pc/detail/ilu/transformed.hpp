#pragma once

// The matrix that is factored is B = R A C, so that M⁻¹ = C (LU)⁻¹ R. R restricts, permutes and
// scales rows, and may mix those of a node. C permutes and scales columns.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/ilu/matching.hpp>

namespace sparloom::detail {

/// A(rows, columns), sorted. If no `columns` are given, they stay.
template <Scalar T>
local_csr<T> picked(const local_csr<T>& a, std::span<const local_index> rows,
                    std::span<const local_index> columns = {}) {
  std::vector<local_index> place(columns.empty() ? 0 : a.cols, -1);
  for (local_index k = 0; k < std::ssize(columns); ++k) place[columns[k]] = k;
  local_csr<T> out{columns.empty() ? a.cols : static_cast<local_index>(columns.size())};
  entry_index most = 0;
  for (const local_index i : rows) most += a.offsets[i + 1] - a.offsets[i];
  out.columns.reserve(most);
  out.values.reserve(most);
  std::vector<std::pair<local_index, T>> row;
  for (const local_index i : rows) {
    row.clear();
    a.for_row(i, [&](local_index j, T value) {
      if (const local_index to = columns.empty() ? j : place[j]; to >= 0)
        row.emplace_back(to, value);
    });
    std::ranges::sort(row, {}, &std::pair<local_index, T>::first);
    for (const auto& [j, value] : row) append_entry(out, j, value);
    end_row(out);
  }
  return out;
}

template <Scalar T>
struct transformed_matrix {
  /// A column of C.
  struct unknown {
    local_index target;
    real_t<T> scale;
  };

  local_csr<T> b;
  local_csr<T> r;
  std::vector<unknown> c;

  /// A(rows, rows).
  transformed_matrix(const local_csr<T>& a, std::span<const local_index> rows)
      : b(picked(a, rows, rows)), r{a.cols} {
    for (const local_index i : rows) {
      append_entry(r, i, T{1});
      end_row(r);
      c.push_back({i, 1});
    }
  }

  /// Row k becomes what row `rows[k]` was, and likewise the columns, which stay if none are given.
  void permute(std::span<const local_index> rows, std::span<const local_index> columns = {}) {
    b = picked(b, rows, columns);
    r = picked(r, rows);
    permute_unknowns(columns);
  }

  void permute_unknowns(std::span<const local_index> columns) {
    const std::vector<unknown> before = c;
    for (std::size_t k = 0; k < columns.size(); ++k) c[k] = before[columns[k]];
  }

  void scale(std::span<const real_t<T>> rows, std::span<const real_t<T>> columns) {
    for (local_index i = 0; i < b.rows(); ++i) {
      for (entry_index k = b.offsets[i]; k < b.offsets[i + 1]; ++k)
        b.values[k] = b.values[k] * rows[i] * columns[b.columns[k]];
      for (entry_index k = r.offsets[i]; k < r.offsets[i + 1]; ++k) r.values[k] *= rows[i];
      c[i].scale *= columns[i];
    }
  }

  /// Scales so that the largest entry of each row and column is about 1. Many scalings do that, but
  /// only one balances the absolute sums, so going there first makes the result independent of
  /// units.
  void equilibrate() {
    balance(std::plus<>(), 1.2);
    balance([](real_t<T> norm, real_t<T> size) { return std::max(norm, size); }, 2);
  }

  /// Ruiz's iteration, until the norms that `add` sums up are `within` that factor of 1. Where the
  /// norms of one side are much the smaller in their geometric mean, the bad units are on that
  /// side, and it takes the whole step.
  template <class Add>
  void balance(const Add& add, double within) {
    using real = real_t<T>;
    bool balanced = false;
    // Less a constant, and to within 0.06: the bits of a double interpolate its binary logarithm.
    const auto mean_logarithm = [&](std::vector<real>& norms) {
      double sum = 0;
      for (real& norm : norms) {
        if (norm < std::numeric_limits<real>::min() || !is_finite(norm)) norm = 1;
        balanced = balanced && within * norm > 1 && norm < within;
        sum += static_cast<double>(std::bit_cast<std::int64_t>(double{norm}));
      }
      return sum * 0x1p-52 * std::numbers::ln2 / std::max(1, b.rows());
    };
    for (int sweep = 0; sweep < 12 && !balanced; ++sweep) {
      std::vector<real> rows(b.rows(), 0);
      std::vector<real> columns(b.rows(), 0);
      b.visit([&](local_index i, local_index j, T value) {
        rows[i] = add(rows[i], abs1(value));
        columns[j] = add(columns[j], abs1(value));
      });
      balanced = true;
      const double excess = mean_logarithm(rows) - mean_logarithm(columns);
      const auto invert = [](std::vector<real>& norms, double mine) {
        for (real& norm : norms) norm = mine > 1 ? 1 : 1 / (mine < -1 ? norm : std::sqrt(norm));
      };
      invert(rows, excess);
      invert(columns, -excess);
      scale(rows, columns);
    }
  }

  /// Puts the maximum-weight matching on the diagonal, scaled to 1 with no entry above that.
  /// Returns whether any row has moved. `step` is that of `assignment_solver`.
  bool match(double step = 0) {
    using real = real_t<T>;
    const weighted_matching m = assignment_solver(b, step).solve();
    // Along a chain the duals add up, and may leave the range of the scalar.
    const double limit = std::log(std::numeric_limits<real>::max()) / 4;
    const auto moderate = [&](double dual) { return std::abs(dual) < limit; };
    const auto exponentials = [](const std::vector<double>& duals) {
      std::vector<real> out(duals.size());
      std::ranges::transform(duals, out.begin(), [](double dual) { return std::exp(dual); });
      return out;
    };
    if (std::ranges::all_of(m.u, moderate) && std::ranges::all_of(m.v, moderate))
      scale(exponentials(m.u), exponentials(m.v));
    if (std::ranges::is_sorted(m.row_of)) return false;
    permute(m.row_of);
    return true;
  }
};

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

/// Block ILU(k) is scalar ILU(k) on a pattern of whole blocks. This fills the blocks of `t`, which
/// is still a plain restriction, with explicit zeros, and multiplies each node's rows by the
/// inverse of its diagonal block, which does the pivoting inside the nodes. `node` has each row's
/// node, and is sorted; nodes may be incomplete.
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
