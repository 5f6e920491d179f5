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

/// x = A⁻¹b from finished factors. They leave each xᵢ on the rank that holds its pivot, and a fold
/// takes it to its owner.
template <Scalar T>
class factored_inverse final : public operator_state<T> {
  using wide = wide_t<T>;

 public:
  /// Collective.
  factored_inverse(const setup_matrix<T>& a, std::shared_ptr<factorisation<wide>> factors,
                   int refinement)
      : operator_state<T>(a.team(), a.local_rows()),
        factors_(std::move(factors)),
        b_(a.local_rows()),
        refinement_(refinement) {
    // A trial solve shows where the solution lands, and how good it is.
    for (local_index i = 0; i < a.local_rows(); ++i) b_[i] = row_times_probe(a, i);
    const std::span<const wide> solution = factors_->solve(b_);
    plan_fold(a.row_owners());
    std::vector<T> x(a.local_rows());
    sync_errors(a.team());
    add(solution, x.data());
    backward_error_ = backward_error_of(a, a.with_ghosts(x));
    if (refinement == 0) return;
    a_ = a.matrix();
    product_.resize(a.local_rows());
  }

  void apply(const T* b, T* x, double /*norm*/) override {
    std::fill_n(x, this->rows, T{});
    std::copy_n(b, this->rows, b_.begin());
    add(factors_->solve(b_), x);
    for (int step = 0; step < refinement_; ++step) {
      a_->apply(std::span<const T>(x, this->rows), std::span(product_), unchecked);
      std::transform(b, b + this->rows, product_.begin(), b_.begin(), std::minus<>());
      add(factors_->solve(b_), x);
    }
  }

  /// That of the trial solve.
  [[nodiscard]] double backward_error() const { return backward_error_; }

 private:
  void plan_fold(const ownership& owners) {
    index_map all{owners, this->team.rank()};
    index_set foreign;
    for (const int row : factors_->solution_rows()) {
      if (!all.owns(row - 1)) foreign.insert(row - 1);
    }
    all.adopt(foreign);
    for (const int row : factors_->solution_rows()) slots_.push_back(all.local(row - 1, foreign));
    const network net(this->team);
    fold_.emplace(net, halo_route(net, owners, all.ghosts), direction::fold);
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

  void add(std::span<const wide> solution, T* x) {
    for (std::size_t k = 0; k < slots_.size(); ++k) {
      if (slots_[k] < this->rows) {
        x[slots_[k]] += static_cast<T>(solution[k]);
      } else {
        fold_->wanted()[slots_[k] - this->rows] = static_cast<T>(solution[k]);
      }
    }
    fold_->start();
    fold_->finish_fold([&](std::size_t i, T value) { x[i] += value; });
  }

  std::shared_ptr<factorisation<wide>> factors_;
  std::vector<wide> b_;
  std::vector<local_index> slots_;  // of the solution's entries: the owned rows, then the fold's
  std::optional<exchange<T>> fold_;
  double backward_error_ = 0;
  int refinement_;
  std::optional<basic_matrix<T>> a_;
  std::vector<T> product_;
};

}  // namespace sparloom::detail
