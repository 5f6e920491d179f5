#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/core/detail/lapack.hpp>
#include <sparloom/matrix/detail/spgemm/local_matrix.hpp>
#include <sparloom/partition/detail/halo.hpp>
#include <sparloom/pc/detail/direct/input.hpp>
#include <sparloom/solve/any_operator.hpp>

namespace sparloom::detail {

/// x += A⁻¹b or A⁻ᴴb. The factors leave each xᵢ on the rank that holds its pivot, and a fold takes
/// it to its owner. Its functions are collective.
template <Scalar T>
class factor_solve {
  using wide = wide_t<T>;

 public:
  /// `factors` are borrowed. A solve with `b` shows where the solution lands, and adds it to x.
  factor_solve(const any_team& team, const ownership& owners, factorisation<wide>& factors,
               bool adjoint, std::span<wide> b, T* x)
      : factors_(factors), adjoint_(adjoint), rows_(owners.count(team.rank())) {
    sync_errors(team);
    const std::span<const wide> solution = factors.solve(b, adjoint);
    index_map all{owners, team.rank()};
    index_set foreign;
    for (const int row : factors.solution_rows()) {
      if (!all.owns(row - 1)) foreign.insert(row - 1);
    }
    all.adopt(foreign);
    for (const int row : factors.solution_rows()) slots_.push_back(all.local(row - 1, foreign));
    const network net(team);
    fold_.emplace(net, halo_route(net, owners, all.ghosts), direction::fold);
    sync_errors(team);
    add(solution, x);
  }

  /// It spoils `b`.
  void operator()(std::span<wide> b, T* x) {
    if (adjoint_) std::ranges::transform(b, b.begin(), conjugate<wide>);
    add(factors_.solve(b, adjoint_), x);
  }

 private:
  void add(std::span<const wide> solution, T* x) {
    for (std::size_t k = 0; k < slots_.size(); ++k) {
      const auto value = static_cast<T>(adjoint_ ? conjugate(solution[k]) : solution[k]);
      if (slots_[k] < rows_) {
        x[slots_[k]] += value;
      } else {
        fold_->wanted()[slots_[k] - rows_] = value;
      }
    }
    fold_->start();
    fold_->finish_fold([&](std::size_t i, T value) { x[i] += value; });
  }

  factorisation<wide>& factors_;
  bool adjoint_;
  local_index rows_;
  std::vector<local_index> slots_;  // of the solution's entries: the owned rows, then the fold's
  std::optional<exchange<T>> fold_;
};

/// x = A⁻¹b from finished factors. Its functions are collective.
template <Scalar T>
class factored_inverse final : public operator_state<T> {
  using wide = wide_t<T>;

 public:
  /// The factors took these `bytes` and `pivots`.
  factored_inverse(const setup_matrix<T>& a, std::shared_ptr<factorisation<wide>> factors,
                   int refinement, double bytes, pivoting pivots)
      : operator_state<T>(a.team(), a.local_rows()),
        factors_(std::move(factors)),
        owners_(a.row_owners()),
        b_(a.local_rows()),
        product_(refinement > 0 ? a.local_rows() : 0),
        refinement_(refinement),
        bytes_(bytes),
        pivots_(pivots) {
    this->info.updates = true;
    try_factors(a);
  }

  void apply(const T* b, T* x, double /*norm*/) override { refine(*solve_, a_, b, x); }

  any_operator<T> adjoint() override {
    std::vector<T> unused(this->rows);
    std::ranges::fill(b_, wide{});
    const auto solve =
        std::make_shared<factor_solve<T>>(this->team, owners_, *factors_, true, b_, unused.data());
    return this->adjoint_by(
        [this, solve, a = a_.adjoint()](const T* b, T* x) { refine(*solve, a, b, x); });
  }

  /// It factors again by the old analysis. After a false, it may have no factors.
  bool update(setup_matrix<T>&& a) override {
    coordinate_rows<wide>& old = factors_->a;
    coordinate_rows<wide> rows = coordinates_of(a, old.symmetric);
    if (old.gathered) gather_on_rank_0(this->team, rows);
    if (on_any_rank(this->team, rows.rows != old.rows || rows.columns != old.columns)) return false;
    std::ranges::copy(rows.values, old.values.begin());
    ++this->revision;
    backward_error = std::numeric_limits<double>::infinity();
    try {
      agree(this->team, [&] {
        if (factors_->factor(bytes_, pivots_)) try_factors(a);
      });
    } catch (const agreed_error&) {
      return false;
    }
    return backward_error <= pivots_.tolerable;
  }

  double backward_error = 0;  ///< of a trial solve

 private:
  void try_factors(const setup_matrix<T>& a) {
    for (local_index i = 0; i < a.local_rows(); ++i) b_[i] = row_times_probe(a, i);
    std::vector<T> x(a.local_rows());
    solve_.emplace(this->team, owners_, *factors_, false, b_, x.data());
    backward_error = backward_error_of(a, a.with_ghosts(x));
    if (refinement_ > 0) a_ = a.matrix();
  }

  void refine(factor_solve<T>& solve, const any_operator<T>& a, const T* b, T* x) {
    std::fill_n(x, this->rows, T{});
    std::copy_n(b, this->rows, b_.begin());
    solve(b_, x);
    for (int step = 0; step < refinement_; ++step) {
      a.apply(std::span<const T>(x, this->rows), std::span(product_), unchecked);
      std::transform(b, b + this->rows, product_.begin(), b_.begin(), std::minus<>());
      solve(b_, x);
    }
  }

  /// maxᵢ |b − Ax|ᵢ / (Σⱼ|aᵢⱼ| ‖x‖∞), or infinity if x is not finite.
  [[nodiscard]] double backward_error_of(const setup_matrix<T>& a, const std::vector<T>& x) const {
    double size = 0;
    double error = 0;
    for (local_index i = 0; i < a.local_rows(); ++i) {
      const sparse_row<T> row = a.row(i);
      wide r = b_[i];
      for (std::size_t k = 0; k < row.size(); ++k)
        r -= wide(row.values[k]) * wide(x[row.columns[k]]);
      if (!is_finite(r)) error = std::numeric_limits<double>::infinity();
      if (r != wide{}) error = std::max(error, std::abs(r) / a.l1_norms()[i]);
      if (is_finite(x[i])) size = std::max<double>(size, std::abs(x[i]));
    }
    size = max_all(a.team(), size);
    return max_all(a.team(), error > 0 ? error / size : 0.0);
  }

  std::shared_ptr<factorisation<wide>> factors_;
  ownership owners_;
  std::optional<factor_solve<T>> solve_;
  std::vector<wide> b_;
  std::vector<T> product_;
  any_operator<T> a_;  // for refinement
  int refinement_;
  double bytes_;
  pivoting pivots_;
};

}  // namespace sparloom::detail
