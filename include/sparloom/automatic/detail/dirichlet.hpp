#pragma once

// Rows that prescribe a value, xᵢ ≈ bᵢ / aᵢᵢ: identity rows, and penalty rows. A solve starts from
// those values, and measures rtol against what they leave of b.
//
// Where an identity row's column is still there, as PETSc's MatZeroRows leaves it, it makes a
// symmetric problem look nonsymmetric, and is eliminated. The reduced system keeps A's numbering
// and A's product, on vectors that are zero in those rows.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/solve/detail/composed.hpp>
#include <sparloom/solve/detail/control/error_measures.hpp>

namespace sparloom::detail {

/// Every function is collective unless it says otherwise.
template <Scalar T>
class dirichlet_rows {
 public:
  /// Local. None.
  explicit dirichlet_rows(const basic_matrix<T>& stored) : a_(stored) {}

  /// `a` has the rows of `stored`.
  dirichlet_rows(const basic_matrix<T>& stored, const setup_matrix<T>& a) : a_(stored) {
    constexpr double penalty = 1.001;  // Σⱼ|aᵢⱼ| / |aᵢᵢ| is at most this
    const auto l1_norms = a.l1_norms();
    for (local_index i = 0; const T diagonal : a.diagonal()) {
      if (diagonal != T{} && l1_norms[i] <= penalty * std::abs(diagonal)) {
        const bool alone =
            std::ranges::count(a.row(i).values, T{}) + 1 == std::ssize(a.row(i).values);
        rows_.push_back({i, diagonal, alone, l1_norms[i] <= (1 + 1e-8) * std::abs(diagonal)});
        if (alone) eliminated_.push_back(i);
      }
      ++i;
    }
    std::array<std::int64_t, 2> counts{std::ssize(eliminated_), std::ssize(rows_)};
    sum_each(a.team(), counts);
    any_ = counts[1] > 0;
    penalties_ = counts[1] > counts[0];
    if (counts[0] > 0 && keeps_columns(a)) count_ = counts[0];
    if (count_ == 0) eliminated_.clear();
  }

  /// These three are local. The count is of the rows that are eliminated on all ranks.
  [[nodiscard]] global_index count() const { return count_; }
  [[nodiscard]] std::span<const local_index> eliminated() const { return eliminated_; }
  [[nodiscard]] bool matter() const { return penalties_ || count_ > 0; }

  /// `a` without the eliminated columns. With `for_amg` the eliminated rows are empty too, so that
  /// they take no part, and A's stored form serves as the product.
  [[nodiscard]] setup_matrix<T> reduced(setup_matrix<T> a, bool for_amg) const {
    if (count_ == 0) return a;
    const std::vector<char> fixed = fixed_columns(a);
    const setup_matrix<T> like = with_same_layout(a, {state_of(a).a.rows, state_of(a).a.rows});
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
    setup_matrix<T> made = with_same_layout(like, std::move(rest));
    if (for_amg && !a_.refillable() && fits_float(made)) state_of(made).stored = a_;
    return made;
  }

  /// Local. A, with the eliminated entries of x taken as zero.
  [[nodiscard]] any_operator<T> product() const {
    if (count_ == 0) return a_;
    const local_index n = a_.local_rows();
    const auto multiply = [a = a_, rows = eliminated_, copy = buffer<T>(n)](const T* x,
                                                                            T* y) mutable {
      if (std::ranges::any_of(rows, [&](local_index i) { return x[i] != T{}; })) {
        std::copy_n(x, copy.size(), copy.begin());
        for (const local_index i : rows) copy[i] = T{};
        x = copy.data();
      }
      engine_of(a).multiply(x, y);
    };
    return operator_by<T>(a_.team(), n, n, {}, multiply, [*this] {
      const any_operator<T> adjoint = a_.adjoint();
      return chained<T>({adjoint, diagonal(false)});
    });
  }

  /// Local. A preconditioner for A, from one for the reduced matrix. It is Hermitian where that is,
  /// on residuals that are zero in the eliminated rows.
  [[nodiscard]] any_operator<T> around(const any_operator<T>& m) const {
    if (count_ == 0) return m;
    const any_operator<T> others = diagonal(false);
    return two_stages<T>(diagonal(true), a_, chained<T>({others, m, others}));
  }

  /// A x = b, where `iterate(b)` starts from the prescribed values and leaves its `result`. After a
  /// failure x goes back to what it was, if that was better, unless A is `singular` and x the
  /// least-squares solution.
  template <class Iterate>
  void solve(std::span<const T> b, std::span<T> x, system_facts<T>& facts, bool singular,
             solve_result& result, const Iterate& iterate) const {
    const bool prescribes = are_loaded(b, x);
    const std::vector<T> start(x.begin(), prescribes ? x.end() : x.begin());
    if (prescribes) facts.reference = prescribe(b, x);
    iterate(b);
    if (!prescribes || result.succeeded() || result.status == status::stopped ||
        (result.status == status::inconsistent && singular))
      return;
    const double before = norm_of<T>(a_.team(), residual(b, start));
    if (const double relative = before / norm_of(a_.team(), b);
        !(result.relative_residual <= relative)) {
      std::ranges::copy(start, x.begin());
      result.relative_residual = relative;
    }
  }

  /// Aᴴ x = b. Here the eliminated unknowns come last, since no other depends on them.
  template <class Iterate>
  void solve_adjoint(std::span<const T> b, std::span<T> x, solve_result& result,
                     const Iterate& iterate) const {
    if (count_ == 0) return iterate(b);
    std::vector<T> rest(b.begin(), b.end());
    clear_eliminated(rest);
    clear_eliminated(x);
    iterate(rest);
    const std::vector<T> left = residual(b, x, transposition::adjoint);
    for (const row& r : rows_) x[r.index] += r.alone ? left[r.index] / conjugate(r.diagonal) : T{};
    const double whole = norm_of(a_.team(), b);
    if (whole != 0) result.relative_residual *= norm_of<T>(a_.team(), rest) / whole;
    if (!is_finite(whole)) result.status = status::non_finite;
  }

  /// Local.
  void clear_eliminated(std::span<T> v) const {
    for (const local_index i : eliminated_) v[i] = T{};
  }

  /// Whether b or x is nonzero in any of the rows, so that `prescribe` has something to do.
  [[nodiscard]] bool are_loaded(std::span<const T> b, std::span<const T> x) const {
    return any_ && on_any_rank(a_.team(), std::ranges::any_of(rows_, [&](const row& r) {
                                 return !is_zero(b[r.index]) || !is_zero(x[r.index]);
                               }));
  }

  /// Gives x the prescribed values. Returns ‖b − A x_D‖ / ‖b‖ in the other rows, where x_D has
  /// those values alone; or 1, if that is less.
  double prescribe(std::span<const T> b, std::span<T> x) const {
    std::vector<T> values(b.size());
    for (const row& r : rows_) values[r.index] = b[r.index] / r.diagonal;
    const double rest = norm_of<T>(a_.team(), others_of(residual(b, values)));
    if (rest == 0) std::ranges::copy(values, x.begin());
    for (const row& r : rows_) x[r.index] = r.rigid ? values[r.index] : x[r.index];
    if (penalties_) {  // a step of Jacobi, after which an x that was right is so again
      const std::vector<T> left = residual(b, x);
      for (const row& r : rows_) x[r.index] += r.alone ? T{} : left[r.index] / r.diagonal;
    }
    const double share = rest / norm_of(a_.team(), b);
    return 0 < share && share < 1 ? share : 1;
  }

  /// b − A x, or b − Aᴴ x.
  [[nodiscard]] std::vector<T> residual(std::span<const T> b, std::span<const T> x,
                                        transposition trans = {}) const {
    const basic_matrix<T> a = trans == transposition::none ? a_ : a_.adjoint();
    std::vector<T> r(b.size());
    sync_errors(a.team());
    engine_of(a).multiply(x.data(), r.data(), {.omega = -1, .b = b.data()});
    return r;
  }

  /// Local. `v`, with zeros in the rows.
  [[nodiscard]] std::vector<T> others_of(std::vector<T> v) const {
    for (const row& r : rows_) v[r.index] = T{};
    return v;
  }

 private:
  struct row {
    local_index index;
    T diagonal;
    bool alone;  ///< an identity row
    bool rigid;  ///< the rest of the row is at most 10⁻⁸ of it
  };

  /// 1 / aᵢᵢ in the `eliminated` rows, or else 1 in the others.
  [[nodiscard]] any_operator<T> diagonal(bool eliminated) const {
    buffer<T> d(a_.local_rows(), eliminated ? T{} : T{1});
    for (const row& r : rows_) {
      if (r.alone) d[r.index] = eliminated ? T{1} / r.diagonal : T{};
    }
    return diagonal_operator(a_.team(), std::move(d));
  }

  [[nodiscard]] std::vector<char> fixed_columns(const setup_matrix<T>& a) const {
    std::vector<char> fixed(a.local_rows());
    for (const local_index i : eliminated_) fixed[i] = 1;
    return a.with_ghosts(fixed);
  }

  /// Whether another row has an entry in the column of an identity row.
  [[nodiscard]] bool keeps_columns(const setup_matrix<T>& a) const {
    const std::vector<char> fixed = fixed_columns(a);
    bool any = false;
    for (local_index i = 0, n = a.local_rows(); i < n && !any; ++i) {
      const auto [columns, values] = a.row(i);
      for (std::size_t k = 0; k < columns.size(); ++k)
        any |= fixed[i] == 0 && fixed[columns[k]] != 0 && values[k] != T{};
    }
    return on_any_rank(a.team(), any);
  }

  /// Whether a float copy of A, scaled to suit the other rows, cannot overflow in the eliminated
  /// ones.
  [[nodiscard]] bool fits_float(const setup_matrix<T>& rest) const {
    double theirs = 0;
    for (const row& r : rows_)
      theirs = std::max<double>(theirs, r.alone ? std::abs(r.diagonal) : 0);
    const double others =
        max_all(a_.team(), rest.local_rows() == 0 ? 0 : std::ranges::max(rest.l1_norms()));
    return max_all(a_.team(), theirs) <= 1e12 * others;
  }

  basic_matrix<T> a_;
  std::vector<row> rows_;
  std::vector<local_index> eliminated_;
  global_index count_ = 0;
  bool any_ = false;  // on any rank, like the next
  bool penalties_ = false;
};

}  // namespace sparloom::detail
