#pragma once

// One thread's subdomain: what is done to its matrix, which factorisation follows, and the solve.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/ilu/level_of_fill.hpp>
#include <sparloom/pc/detail/ilu/minimum_degree.hpp>
#include <sparloom/pc/detail/ilu/threshold.hpp>
#include <sparloom/pc/detail/ilu/transformed.hpp>
#include <sparloom/pc/detail/ilu/triangular_solve.hpp>
#include <sparloom/pc/ilu.hpp>

namespace sparloom::detail {

/// Whether the pattern is symmetric, and |aᵢⱼ − conj(aⱼᵢ)| ≤ √ε (|aᵢⱼ| + √|aᵢᵢaⱼⱼ|).
template <Scalar T>
bool is_hermitian_block(const diagonal_block<T>& block) {
  const real_t<T> tolerance = std::sqrt(std::numeric_limits<real_t<T>>::epsilon());
  const auto [offsets, columns, values] = block.a;
  buffer<entry_index> next(block.size);  // each row's first entry that has not met its mirror image
  buffer<real_t<T>> root(block.size);
  entry_index unmet = 0;
  for (local_index i = 0; i < block.size; ++i) {
    const local_index row = block.first + i;
    const auto [begin, end] = block.extent(i);
    next[i] = std::lower_bound(columns + begin, columns + end, row) - columns;
    root[i] = next[i] < end && columns[next[i]] == row ? std::sqrt(abs1(values[next[i]])) : 0;
    unmet += end - next[i];
    for (entry_index k = begin; k < end && columns[k] <= row; ++k, --unmet) {
      const local_index j = columns[k] - block.first;
      const entry_index mirror = next[j]++;
      if (mirror == offsets[columns[k] + 1] || columns[mirror] != row) return false;
      const real_t<T> difference = abs1(values[k] - conjugate(values[mirror]));
      if (difference > tolerance * (abs1(values[k]) + root[i] * root[j])) return false;
    }
  }
  return unmet == 0;
}

/// A rank's rows and then its overlap's, all borrowed. Columns beyond the rows are left out.
template <Scalar T>
struct rank_rows {
  const local_csr<T>& a;
  global_index first;
  std::span<const global_index> overlap;
  bool strong_diagonal = false;  ///< whether `has_weak_diagonal` is known to be false

  [[nodiscard]] local_index owned() const { return a.rows() - std::ssize(overlap); }
  [[nodiscard]] global_index global(local_index i) const {
    return i < owned() ? first + i : overlap[i - owned()];
  }

  /// The rows within `layers` edges of those from `begin` up to `end`, in their global order.
  [[nodiscard]] std::vector<local_index> around(local_index begin, local_index end,
                                                int layers) const {
    std::vector<local_index> rows(end - begin);
    std::iota(rows.begin(), rows.end(), begin);
    std::vector<bool> taken(a.rows(), false);
    std::fill(taken.begin() + begin, taken.begin() + end, true);
    for (std::size_t k = 0; layers > 0; --layers) {
      for (const std::size_t known = rows.size(); k < known; ++k) {
        a.for_row(rows[k], [&](local_index j, T) {
          if (j >= a.rows() || taken[j]) return;
          taken[j] = true;
          rows.push_back(j);
        });
      }
    }
    const auto in_order = [&](local_index i) { return global(i); };
    const auto others = rows.begin() + (end - begin);
    std::ranges::sort(others, rows.end(), {}, in_order);
    std::rotate(rows.begin(), others,
                std::ranges::lower_bound(others, rows.end(), first + begin, {}, in_order));
    return rows;
  }
};

template <Scalar T>
class subdomain_ilu {
 public:
  /// For the rows from `begin` up to `end`.
  subdomain_ilu(const rank_rows<T>& rows, local_index begin, local_index end,
                const pc::ilu& options)
      : begin_(begin), end_(end) {
    const diagonal_block<T> own(rows.a, begin, end);
    const bool threshold = options.drop_tolerance.has_value();
    const bool reorders = options.ordering == pc::ilu_ordering::automatic
                              ? threshold
                              : options.ordering == pc::ilu_ordering::minimum_degree;
    const bool single = chosen(options.single_precision, [&] { return !threshold; });
    hermitian = !threshold && is_hermitian_block(own);
    if (!threshold && !reorders && options.overlap == 0 && options.block_size == 1 &&
        !chosen(options.matching,
                [&] { return !rows.strong_diagonal && has_weak_diagonal(own); })) {
      keep(level_of_fill_ilu(own, options.levels), single);
      return;
    }

    transformed_matrix<T> t = prepared(rows, options);
    if (reorders) {
      const std::vector<local_index> order = minimum_degree(t.b).order();
      t.permute(order, order);
      hermitian = hermitian && options.block_size == 1;  // the order may split a node
    }
    lu_factors<T> f = threshold ? threshold_ilu(t.b, options)
                                : level_of_fill_ilu(diagonal_block<T>(t.b), options.levels);
    t.b = {};
    t.permute_unknowns(f.pivot_columns);
    keep(std::move(f), single);
    work_.resize(t.c.size());
    transform_ = std::move(t);
  }

  /// Writes its own rows of y. x has the rank's entries and then its overlap's.
  void apply(const T* x, T* y) {
    if (!transform_) return solver_->solve(x + begin_, y + begin_);
    const auto size = static_cast<local_index>(work_.size());
    for (local_index k = 0; k < size; ++k) {
      T sum{};
      transform_->r.for_row(k, [&](local_index j, T weight) { sum += times(weight, x[j]); });
      work_[k] = sum;
    }
    solver_->solve(work_.data(), work_.data());
    for (local_index k = 0; k < size; ++k) {
      const auto [i, scale] = transform_->c[k];
      if (begin_ <= i && i < end_) y[i] = scale * work_[k];
    }
  }

  /// The adjoint reads its own rows of x. It leaves its result for `add_adjoint`, unless that has
  /// only its own rows of y.
  void apply_adjoint(const T* x, T* y) {
    if (!transform_)
      return solver_->solve_adjoint(std::copy_backward(x + begin_, x + end_, y + end_));
    for (std::size_t k = 0; k < work_.size(); ++k) {
      const auto [i, scale] = transform_->c[k];
      work_[k] = begin_ <= i && i < end_ ? scale * x[i] : T{};
    }
    solver_->solve_adjoint(work_.data());
  }

  /// y has the rank's entries and then its overlap's, to which other subdomains add too.
  void add_adjoint(T* y) const {
    if (!transform_) return;
    transform_->r.visit([&](local_index k, local_index j, T weight) {
      y[j] += times(conjugate(weight), work_[k]);
    });
  }

  [[nodiscard]] bool rounded() const { return solver_->rounded(); }

  operator_info info;
  bool hermitian;

 private:
  template <class Automatic>
  static bool chosen(pc::ilu_switch choice, const Automatic& automatic) {
    return choice == pc::ilu_switch::automatic ? automatic() : choice == pc::ilu_switch::on;
  }

  /// The subdomain's matrix, scaled and matched.
  transformed_matrix<T> prepared(const rank_rows<T>& rows, const pc::ilu& options) {
    const std::vector<local_index> mine = rows.around(begin_, end_, options.overlap);
    transformed_matrix<T> t(rows.a, mine);
    if (options.block_size > 1) {
      std::vector<global_index> nodes(mine.size());
      std::ranges::transform(mine, nodes.begin(),
                             [&](local_index i) { return rows.global(i) / options.block_size; });
      scale_by_node_blocks<T>(t, nodes);
    }
    t.equilibrate();
    const bool moved =
        chosen(options.matching, [&] { return has_weak_diagonal(diagonal_block<T>(t.b)); }) &&
        t.match();
    hermitian = hermitian && !moved && std::ssize(mine) == end_ - begin_;
    return t;
  }

  void keep(lu_factors<T> f, bool single) {
    info = {f.entries(), f.multiply_adds};
    hermitian = hermitian && !f.overflowed;
    solver_.emplace(std::move(f), single);
  }

  local_index begin_;
  local_index end_;
  std::optional<triangular_solver<T>> solver_;
  std::optional<transformed_matrix<T>> transform_;  // none if the factors are of A's own block
  buffer<T> work_;
};

}  // namespace sparloom::detail
