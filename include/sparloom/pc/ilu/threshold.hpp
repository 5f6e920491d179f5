#pragma once

// Saad's ILUTP: elimination by rows that drops small entries and exchanges columns. As in Li and
// Shao's version, the bound on fill is on all rows so far, and the tolerance rises to meet it.

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>
#include <vector>

#include <sparloom/pc/ilu/factors.hpp>

namespace sparloom::detail {

struct threshold_rule {
  double drop_tolerance;
  double fill;
  double pivot_threshold;
};

/// The matrix is scaled so that the largest entry of each row and column is about 1.
template <Scalar T>
class threshold_ilu {
 public:
  threshold_ilu(const local_csr<T>& a, threshold_rule rule)
      : a_(a),
        rule_(rule),
        tolerance_(rule.drop_tolerance),
        place_(a.rows()),
        row_(a.rows()),
        seen_in_(a.rows(), -1) {
    std::iota(place_.begin(), place_.end(), 0);
    f_.pivot_columns = place_;
    f_.lower.cols = f_.upper.cols = a.rows();
  }

  lu_factors<T> factors() && {
    for (local_index i = 0; i < a_.rows(); ++i) {
      eliminate(i);
      const T pivot = take_pivot(i);
      drop(i, abs1(pivot));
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

  /// Leaves the row's values in `row_`, its part of L in `kept_`, and its other columns in
  /// `right_`.
  void eliminate(local_index i) {
    kept_.clear();
    right_.clear();
    T* row = row_.data();
    local_index* seen_in = seen_in_.data();
    const auto add = [&, row, seen_in, i](local_index j, T value) {
      if (seen_in[j] == i) {
        row[j] += value;
        return;
      }
      seen_in[j] = i;
      row[j] = value;
      place_[j] < i ? waiting_.push(place_[j]) : right_.push_back(j);
    };
    add(f_.pivot_columns[i], T{});
    a_.for_row(i, add);
    for (; !waiting_.empty(); waiting_.pop()) {
      const local_index k = waiting_.top();
      const local_index column = f_.pivot_columns[k];
      const T multiplier = -row[column];
      const real weight = abs1(multiplier) * std::max<real>(1, abs1(f_.inverse_diagonal[k]));
      if (weight <= tolerance_) continue;
      kept_.push_back({column, weight});
      f_.upper.for_row(k, [&](local_index j, T value) { add(j, times(multiplier, value)); });
      f_.multiply_adds += f_.upper.offsets[k + 1] - f_.upper.offsets[k];
    }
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
    if (size < rule_.pivot_threshold * abs1(row_[best])) {
      std::swap(place_[column], place_[best]);
      std::swap(column, f_.pivot_columns[place_[column]]);
    }
    return is_usable_pivot<real>(abs1(row_[column]), 1) ? row_[column] : T{1};
  }

  /// Adds U's entries to `kept_`, and cuts that down to the row's allowance.
  void drop(local_index i, real pivot) {
    const real scale = 1 / std::min<real>(1, pivot);
    for (const local_index j : right_) {
      const real weight = abs1(row_[j]) * scale;
      if (weight > tolerance_ && place_[j] != i) kept_.push_back({j, weight});
    }
    const double allowed = allowance(i);
    if (static_cast<double>(kept_.size()) <= allowed) {
      tolerance_ = std::max(rule_.drop_tolerance, 0.9 * tolerance_);
      return;
    }
    const auto cut = kept_.begin() + static_cast<local_index>(allowed);
    std::ranges::nth_element(kept_, cut, std::greater<>(), &entry::weight);
    tolerance_ = std::max(tolerance_, std::min(0.01, 0.1 * cut->weight));
    kept_.erase(cut, kept_.end());
  }

  /// What earlier rows have left of their shares. The last rows are the densest and matter most, so
  /// no row takes many times the mean of what is left for them.
  [[nodiscard]] double allowance(local_index i) const {
    const auto used = static_cast<double>(f_.entries() + 1);
    const auto share = [&](local_index begin, local_index end) {
      return rule_.fill * static_cast<double>(a_.offsets[end] - a_.offsets[begin]);
    };
    const double mean = (share(0, a_.rows()) - used) / (a_.rows() - i);
    return std::max(0.0, std::min(share(0, i + 1) - used, std::max(share(i, i + 1), 16 * mean)));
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
  threshold_rule rule_;
  double tolerance_;
  lu_factors<T> f_;                 // U has A's columns until all have their places
  std::vector<local_index> place_;  // the inverse of `pivot_columns`
  std::vector<T> row_;
  std::vector<local_index> seen_in_;
  std::priority_queue<local_index, std::vector<local_index>, std::greater<>> waiting_;
  std::vector<local_index> right_;
  std::vector<entry> kept_;
};

}  // namespace sparloom::detail
