#pragma once

// The permutation that maximises the product of the diagonal, as in Duff and Koster's MC64: an
// assignment problem with costs cᵢⱼ = −log|aᵢⱼ|, solved by shortest augmenting paths. Its duals
// have uᵢ + vⱼ ≤ cᵢⱼ, with equality on the matching, so exp(uᵢ)·|aᵢⱼ|·exp(vⱼ) is at most 1.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <tuple>
#include <utility>
#include <vector>

#include <sparloom/pc/detail/ilu/factors.hpp>

namespace sparloom::detail {

struct weighted_matching {
  std::vector<local_index> row_of;  ///< by column
  std::vector<double> u;            ///< by row
  std::vector<double> v;            ///< by column
};

class assignment_solver {
 public:
  /// A `step` other than 0 rounds the costs to its multiples.
  template <Scalar T>
  explicit assignment_solver(const local_csr<T>& a, double step = 0)
      : n_(a.rows()),
        m_{std::vector(n_, none), std::vector(n_, 0.0), std::vector(n_, 0.0)},
        column_of_(n_, none),
        distance_(n_, far),
        from_(n_),
        closed_(n_, false) {
    for (local_index i = 0; i < n_; ++i) {
      a.for_row(i, [&](local_index j, T value) {
        if (value == T{}) return;
        const double cost = -std::log(static_cast<double>(std::abs(value)));
        append_entry(cost_, j, step == 0 ? cost : step * std::floor(cost / step + 0.01));
      });
      end_row(cost_);
    }
  }

  /// If the matrix is structurally singular, the rows and columns left over are paired in order.
  weighted_matching solve() && {
    match_greedily();
    for (local_index i = 0; i < n_; ++i) {
      if (column_of_[i] == none) augment_from(i);
    }
    local_index free = 0;
    for (local_index i = 0; i < n_; ++i) {
      if (column_of_[i] != none) continue;
      while (m_.row_of[free] != none) ++free;
      m_.row_of[free] = i;
    }
    tighten_columns();
    return std::move(m_);
  }

 private:
  static constexpr local_index none = -1;
  static constexpr double far = std::numeric_limits<double>::max();

  /// vⱼ = minᵢ (cᵢⱼ − uᵢ).
  void tighten_columns() {
    std::ranges::fill(m_.v, far);
    cost_.visit(
        [&](local_index i, local_index j, double c) { m_.v[j] = std::min(m_.v[j], c - m_.u[i]); });
    std::ranges::replace(m_.v, far, 0.0);
  }

  /// Matches entries without slack, those of the diagonal first.
  void match_greedily() {
    for (local_index i = 0; i < n_; ++i) {
      double least = far;
      cost_.for_row(i, [&](local_index, double c) { least = std::min(least, c); });
      m_.u[i] = least == far ? 0 : least;
    }
    tighten_columns();
    for (const bool anywhere : {false, true}) {
      cost_.visit([&](local_index i, local_index j, double c) {
        if (column_of_[i] != none || m_.row_of[j] != none || slack(i, j, c) > 0) return;
        if (!anywhere && i != j) return;
        column_of_[i] = j;
        m_.row_of[j] = i;
      });
    }
  }

  /// Rounding must not turn ties into long searches.
  [[nodiscard]] double slack(local_index i, local_index j, double c) const {
    const double left = c - m_.u[i] - m_.v[j];
    return left < 1e-10 ? 0 : left;
  }

  /// Dijkstra's search from `root` to the nearest free column. Returns that, or `none`.
  local_index search(local_index root) {
    local_index end = none;
    double shortest = far;
    const auto scan = [&](local_index i, double so_far) {
      cost_.for_row(i, [&](local_index j, double c) {
        const double d = so_far + slack(i, j, c);
        if (closed_[j] || d >= std::min(distance_[j], shortest)) return;
        if (std::exchange(distance_[j], d) == far) reached_.push_back(j);
        from_[j] = i;
        if (m_.row_of[j] == none) {
          end = j;
          shortest = d;
          return;
        }
        heap_.emplace_back(d, ++pushed_, j);
        std::ranges::push_heap(heap_, std::greater<>());
      });
    };
    scan(root, 0);
    while (!heap_.empty() && std::get<0>(heap_.front()) < shortest) {
      std::ranges::pop_heap(heap_, std::greater<>());
      const local_index j = std::get<2>(heap_.back());
      heap_.pop_back();
      if (closed_[j]) continue;
      closed_[j] = true;
      scan(m_.row_of[j], distance_[j]);
    }
    heap_.clear();
    return end;
  }

  void augment_from(local_index root) {
    reached_.clear();
    const local_index end = search(root);
    if (end == none) return;  // what it reached leads to no free column, and stays closed for good
    const double shortest = distance_[end];
    m_.u[root] += shortest;
    for (const local_index j : reached_) {
      if (closed_[j]) {
        m_.u[m_.row_of[j]] += shortest - distance_[j];
        m_.v[j] -= shortest - distance_[j];
      }
      closed_[j] = false;
      distance_[j] = far;
    }
    for (local_index j = end; j != none; j = std::exchange(column_of_[from_[j]], j))
      m_.row_of[j] = from_[j];
  }

  local_index n_;
  local_csr<double> cost_;
  weighted_matching m_;
  std::vector<local_index> column_of_;
  std::vector<double> distance_;
  std::vector<local_index> from_;  // the row before each column on its path
  std::vector<bool> closed_;
  std::vector<local_index> reached_;
  // Of (distance, arrival, column), so that ties go breadth first.
  std::vector<std::tuple<double, entry_index, local_index>> heap_;
  entry_index pushed_ = 0;
};

}  // namespace sparloom::detail
