#pragma once

// The matrix that is factored is B = R A C, so that M⁻¹ = C (LU)⁻¹ R. R restricts, permutes and
// scales rows, and may mix those of a node. C permutes and scales columns.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/ilu/matching.hpp>

namespace sparloom::detail {

/// Row i is row `rows[i]` of `a`, with column j as `renumbered(j)` unless that is negative. Sorted.
template <Scalar T, class Renumbered>
local_csr<T> picked(const local_csr<T>& a, std::span<const local_index> rows, local_index cols,
                    const Renumbered& renumbered) {
  local_csr<T> out{cols};
  entry_index most = 0;
  for (const local_index i : rows) most += a.offsets[i + 1] - a.offsets[i];
  out.columns.reserve(most);
  out.values.reserve(most);
  std::vector<std::pair<local_index, T>> row;
  for (const local_index i : rows) {
    row.clear();
    a.for_row(i, [&](local_index j, T value) {
      if (const local_index to = renumbered(j); to >= 0) row.emplace_back(to, value);
    });
    std::ranges::sort(row, {}, &std::pair<local_index, T>::first);
    for (const auto& [j, value] : row) append_entry(out, j, value);
    end_row(out);
  }
  return out;
}

/// Each of `size` numbers' place in `order`, or -1.
inline std::vector<local_index> places_in(std::span<const local_index> order, local_index size) {
  std::vector<local_index> place(size, -1);
  for (local_index k = 0; k < std::ssize(order); ++k) place[order[k]] = k;
  return place;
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
  transformed_matrix(const local_csr<T>& a, std::span<const local_index> rows) : r{a.cols} {
    const std::vector<local_index> place = places_in(rows, a.cols);
    b = picked(a, rows, std::ssize(rows), [&](local_index j) { return place[j]; });
    for (const local_index i : rows) {
      append_entry(r, i, T{1});
      end_row(r);
      c.push_back({i, 1});
    }
  }

  /// Row k becomes what row `rows[k]` was, and likewise the columns, which stay if none are given.
  void permute(std::span<const local_index> rows, std::span<const local_index> columns = {}) {
    const std::vector<local_index> place = places_in(columns, b.cols);
    b = picked(b, rows, b.cols, [&](local_index j) { return columns.empty() ? j : place[j]; });
    r = picked(r, rows, r.cols, [](local_index j) { return j; });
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
    const auto mean_logarithm = [&](std::vector<real>& norms) {
      double sum = 0;
      for (real& norm : norms) {
        if (norm < std::numeric_limits<real>::min() || !is_finite(norm)) norm = 1;
        balanced = balanced && within * norm > 1 && norm < within;
        sum += std::log(norm);
      }
      return sum / std::max(1, b.rows());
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
  /// Returns whether any row has moved.
  bool match() {
    using real = real_t<T>;
    const weighted_matching m = assignment_solver(b).solve();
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

}  // namespace sparloom::detail
