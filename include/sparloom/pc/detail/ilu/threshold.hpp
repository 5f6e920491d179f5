#pragma once

// Saad's ILUTP: elimination by rows that drops small entries and exchanges columns. As in Li and
// Shao's version, the bound on fill is on all rows so far, so sparse rows save for dense ones.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>
#include <vector>

#include <sparloom/core/error.hpp>
#include <sparloom/pc/detail/ilu/factors.hpp>
#include <sparloom/pc/ilu.hpp>

namespace sparloom::detail {

/// The matrix is scaled so that the largest entry of each row and column is about 1.
template <Scalar T>
class threshold_elimination {
 public:
  threshold_elimination(const local_csr<T>& a, const pc::ilu& options)
      : a_(a),
        options_(options),
        place_(a.rows()),
        row_(a.rows()),
        seen_in_(a.rows(), -1),
        touched_(a.rows() + 1) {
    std::iota(place_.begin(), place_.end(), 0);
    f_.pivot_columns = place_;
    f_.lower.cols = f_.upper.cols = a.rows();
  }

  /// A row that exceeds the bound on fill keeps its largest entries if `truncates`, and otherwise
  /// ends the elimination, whose factors then have only the rows before it.
  lu_factors<T> factors(bool truncates) && {
    const double budget =
        options_.most_work.value_or(1e100) * static_cast<double>(a_.offsets.back());
    for (local_index i = 0; i < a_.rows(); ++i) {
      eliminate(i);
      if (static_cast<double>(f_.multiply_adds) > budget)
        fail("threshold ILU has used up the work that it may take");
      const T pivot = take_pivot(i);
      drop(i, abs1(pivot));
      if (const double allowed = allowance(i); static_cast<double>(kept_.size()) > allowed) {
        if (!truncates) return std::move(f_);
        const auto cut = kept_.begin() + static_cast<local_index>(allowed);
        std::ranges::nth_element(kept_, cut, std::greater<>(), &entry::weight);
        kept_.erase(cut, kept_.end());
      }
      store(i, pivot);
    }
    for (local_index& j : f_.upper.columns) j = place_[j];
    return std::move(f_);
  }

 private:
  using real = real_t<T>;

  struct entry {
    local_index column;  // of A
    real weight;
  };

  /// Leaves the row's values in `row_`, its L in `kept_`, and its other columns in `right_`.
  void eliminate(local_index i) {
    for (; touches_ > 0; --touches_) row_[touched_[touches_ - 1]] = T{};
    kept_.clear();
    right_.assign(1, f_.pivot_columns[i]);
    seen_in_[right_[0]] = i;
    touched_[touches_++] = right_[0];
    add_row(i, T{1}, a_, i);
    while (!waiting_.empty()) {
      const local_index k = waiting_.top();
      waiting_.pop();
      const local_index column = f_.pivot_columns[k];
      const real weight = abs1(row_[column]) * std::max<real>(1, abs1(f_.inverse_diagonal[k]));
      if (weight <= *options_.drop_tolerance) continue;
      kept_.push_back({column, weight});
      add_row(i, -row_[column], f_.upper, k);
    }
  }

  /// Adds `multiplier` times row k of `from` to row i. Fill is noted without a branch.
  void add_row(local_index i, T multiplier, const local_csr<T>& from, local_index k) {
    T* row = row_.data();
    local_index* seen_in = seen_in_.data();
    local_index* touched = touched_.data();
    std::ptrdiff_t end = touches_;
    from.for_row(k, [&](local_index j, T value) {
      row[j] += times(multiplier, value);
      touched[end] = j;
      end += std::exchange(seen_in[j], i) != i ? 1 : 0;
    });
    for (; touches_ < end; ++touches_) {
      const local_index j = touched[touches_];
      place_[j] < i ? waiting_.push(place_[j]) : right_.push_back(j);
    }
    f_.multiply_adds += from.offsets[k + 1] - from.offsets[k];
  }

  /// Moves the pivot's column to place i. A row that has overflowed loses its entries, and one that
  /// has vanished gets the pivot 1.
  T take_pivot(local_index i) {
    const auto finite = [&](local_index j) { return is_finite(abs1(row_[j])); };
    if (!std::ranges::all_of(right_, finite) ||
        !std::ranges::all_of(kept_, finite, &entry::column)) {
      f_.overflowed = true;
      kept_.clear();
      right_.clear();
      return T{1};
    }
    local_index& column = f_.pivot_columns[i];
    const local_index best =
        std::ranges::max(right_, {}, [&](local_index j) { return abs1(row_[j]); });
    const real size = abs1(row_[column]);
    if (size < options_.pivot_threshold * abs1(row_[best])) {
      std::swap(place_[column], place_[best]);
      std::swap(column, f_.pivot_columns[place_[column]]);
    }
    return is_usable_pivot<real>(abs1(row_[column]), 1) ? row_[column] : T{1};
  }

  /// Adds U's entries to `kept_`.
  void drop(local_index i, real pivot) {
    const real scale = 1 / std::min<real>(1, pivot);
    for (const local_index j : right_) {
      const real weight = abs1(row_[j]) * scale;
      if (weight > *options_.drop_tolerance && place_[j] != i) kept_.push_back({j, weight});
    }
  }

  /// What is left of the shares of the rows so far, which may borrow a tenth of the others' fill.
  [[nodiscard]] double allowance(local_index i) const {
    const auto so_far = static_cast<double>(a_.offsets[i + 1]);
    const double later = static_cast<double>(a_.offsets.back()) - so_far;
    const double share = options_.fill * so_far + 0.1 * (options_.fill - 1) * later;
    return std::max(0.0, share - static_cast<double>(f_.entries() + 1));
  }

  void store(local_index i, T pivot) {
    const T inverse = T{1} / pivot;
    for (const auto& [j, weight] : kept_) {
      const T value = times(inverse, row_[j]);
      if (!is_finite(value)) continue;
      f_.largest = std::max<double>(f_.largest, abs1(value));
      place_[j] < i ? append_entry(f_.lower, place_[j], value) : append_entry(f_.upper, j, value);
    }
    end_row(f_.lower);
    end_row(f_.upper);
    f_.inverse_diagonal.push_back(inverse);
  }

  const local_csr<T>& a_;
  pc::ilu options_;
  lu_factors<T> f_;                 // U has A's columns until all have their places
  std::vector<local_index> place_;  // the inverse of `pivot_columns`
  std::vector<T> row_;
  std::vector<local_index> seen_in_;
  std::vector<local_index> touched_;  // the row's columns are the first `touches_`
  std::ptrdiff_t touches_ = 0;
  std::priority_queue<local_index, std::vector<local_index>, std::greater<>> waiting_;
  std::vector<local_index> right_;
  std::vector<entry> kept_;
};

/// Truncating the last rows, which are the densest, harms far more than a looser tolerance for all.
/// So elimination that runs out of room starts again, with a tolerance that rises up to 0.01.
template <Scalar T>
lu_factors<T> threshold_ilu(const local_csr<T>& a, pc::ilu options) {
  constexpr double loosest = 0.01;
  double& tolerance = *options.drop_tolerance;
  const entry_index entries = std::max(a.offsets.back(), entry_index{1});
  for (entry_index spent = 0;;) {
    lu_factors<T> f = threshold_elimination<T>(a, options).factors(tolerance >= loosest);
    if (options.most_work) *options.most_work -= static_cast<double>(f.multiply_adds) / entries;
    spent = f.multiply_adds += spent;
    if (f.lower.rows() == a.rows()) return f;
    // The more rows were left, the larger the step: from 4 with none to 1000 with a quarter.
    const double left = 1 - static_cast<double>(f.lower.rows()) / a.rows();
    const double step = std::min(1000.0, 4 * std::pow(250.0, std::sqrt(4 * left)));
    tolerance = std::min(loosest, step * std::max(tolerance, 1e-10));
  }
}

}  // namespace sparloom::detail
