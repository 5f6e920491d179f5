#pragma once

// Rows that hold only their diagonal prescribe a value: xᵢ = bᵢ / aᵢᵢ. Where their columns are
// still there, as PETSc's MatZeroRows leaves them, they make a symmetric problem look nonsymmetric.
// The reduced system keeps A's numbering and A's product, on vectors that are zero in those rows.

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/solve/any_operator.hpp>

namespace sparloom::detail {

/// Every function is collective unless it says otherwise.
template <Scalar T>
class reduced_system {
 public:
  /// Local. With nothing eliminated.
  explicit reduced_system(const basic_matrix<T>& stored) : a_(stored) {}

  /// `a` has the rows of `stored`.
  reduced_system(const basic_matrix<T>& stored, const setup_matrix<T>& a) : a_(stored) {
    if (!on_any_rank(a.team(), find_rows(a))) return;
    const std::vector<char> fixed = fixed_columns(a);
    const auto coupled = [&](local_index i) {
      const auto [columns, values] = a.row(i);
      bool any = false;
      for (std::size_t k = 0; k < columns.size(); ++k)
        any |= fixed[columns[k]] != 0 && values[k] != T{};
      return any && fixed[i] == 0;
    };
    bool any = false;
    for (local_index i = 0, n = a.local_rows(); i < n && !any; ++i) any = coupled(i);
    if (on_any_rank(a.team(), any)) count_ = sum_all(a.team(), rows_.size());
    if (count_ == 0) rows_.clear();
    if (count_ > 0) l1_norms_.assign(a.l1_norms().begin(), a.l1_norms().end());
  }

  /// Local. The rows that are eliminated, on all ranks.
  [[nodiscard]] global_index count() const { return count_; }

  /// `a` without the prescribed columns. With `for_amg` the prescribed rows are empty too, so that
  /// they take no part, and A's stored form serves as the product.
  [[nodiscard]] setup_matrix<T> reduced(setup_matrix<T> a, bool for_amg) const {
    if (count_ == 0) return a;
    const std::vector<char> fixed = fixed_columns(a);
    const setup_matrix<T> like = sibling(a, {state_of(a).a.rows, state_of(a).a.rows});
    local_matrix<T> rest = release(std::move(a));
    local_csr<T>& e = rest.entries;
    entry_index kept = 0;
    for (local_index i = 0; i < e.rows(); ++i) {
      for (entry_index k = std::exchange(e.offsets[i], kept); k < e.offsets[i + 1]; ++k) {
        const local_index j = e.columns[k];
        e.columns[kept] = j;
        e.values[kept] = e.values[k];
        kept += (fixed[i] | fixed[j]) == 0 || (j == i && !for_amg) ? 1 : 0;
      }
    }
    e.offsets.back() = kept;
    e.columns.resize(kept);
    e.values.resize(kept);
    drop_unused_ghosts(rest);
    setup_matrix<T> made = sibling(like, std::move(rest));
    if (for_amg && !a_.refillable() && fits_float(made)) state_of(made).stored = a_;
    return made;
  }

  /// Local. A, with the prescribed entries of x taken as zero.
  [[nodiscard]] any_operator<T> product() const {
    if (count_ == 0) return a_;
    const auto multiply = [a = a_, rows = rows_, copy = buffer<T>(a_.local_rows())](
                              std::span<const T> x, std::span<T> y) mutable {
      if (std::ranges::any_of(rows, [&](const row& r) { return x[r.index] != T{}; })) {
        std::ranges::copy(x, copy.begin());
        for (const row& r : rows) copy[r.index] = T{};
        x = copy;
      }
      a.apply(x, y, unchecked);
    };
    return {a_.team(), a_.local_rows(), multiply};
  }

  /// b − A x for the x that has only the prescribed values.
  [[nodiscard]] std::vector<T> right_side(std::span<const T> b) const {
    std::vector<T> x(b.size());
    std::vector<T> rest(b.size());
    prescribe(b, x);
    sync_errors(a_.team());
    engine_of(a_).multiply(x.data(), rest.data(), {.omega = -1, .b = b.data()});
    clear(rest);
    return rest;
  }

  /// These two are local.
  void prescribe(std::span<const T> b, std::span<T> x) const {
    for (const auto& [i, diagonal] : rows_) x[i] = b[i] / diagonal;
  }
  void clear(std::span<T> v) const {
    for (const row& r : rows_) v[r.index] = T{};
  }

  /// Local. Σⱼ|aᵢⱼ| |xᵢ|, whose norm times ε is about the residual that rounding x leaves.
  [[nodiscard]] std::vector<T> row_sizes(std::span<const T> x) const {
    std::vector<T> sizes(x.size());
    std::ranges::transform(l1_norms_, x, sizes.begin(), std::multiplies<>{});
    return sizes;
  }

 private:
  struct row {
    local_index index;
    T diagonal;
  };

  bool find_rows(const setup_matrix<T>& a) {
    const auto diagonal = a.diagonal();
    const auto l1_norms = a.l1_norms();
    for (local_index i = 0; i < std::ssize(diagonal); ++i) {
      if (diagonal[i] == T{} || l1_norms[i] > std::abs(diagonal[i])) continue;
      if (std::ranges::count(a.row(i).values, T{}) + 1 == std::ssize(a.row(i).values))
        rows_.push_back({i, diagonal[i]});
    }
    return !rows_.empty();
  }

  [[nodiscard]] std::vector<char> fixed_columns(const setup_matrix<T>& a) const {
    std::vector<char> fixed(a.local_rows());
    for (const row& r : rows_) fixed[r.index] = 1;
    return a.with_ghosts(fixed);
  }

  /// Whether a float copy of A, scaled to suit the other rows, cannot overflow in the prescribed
  /// ones.
  [[nodiscard]] bool fits_float(const setup_matrix<T>& rest) const {
    double theirs = 0;
    for (const row& r : rows_) theirs = std::max<double>(theirs, std::abs(r.diagonal));
    const double others =
        max_all(a_.team(), rest.local_rows() == 0 ? 0 : std::ranges::max(rest.l1_norms()));
    return max_all(a_.team(), theirs) <= 1e12 * others;
  }

  basic_matrix<T> a_;
  std::vector<row> rows_;
  global_index count_ = 0;
  std::vector<real_t<T>> l1_norms_;
};

}  // namespace sparloom::detail
