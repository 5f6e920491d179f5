#pragma once

// What to do with a preconditioner when its matrix has new values. All is local, and rests on
// numbers that are the same on every rank.

#include <algorithm>
#include <array>

#include <sparloom/automatic/solve.hpp>

namespace sparloom::detail {

/// The iterations that a kept preconditioner may take, before it is better to do more.
struct iteration_budget {
  double per_digit;
  double spare;

  [[nodiscard]] int for_digits(double digits) const {
    return static_cast<int>(per_digit * digits + spare) + 2;
  }
};

/// It counts the iterations beyond those that a fresh preconditioner would take. The old one is
/// kept until they add up to the cost of an update, and updated until they reach that of a setup.
class reuse_policy {
 public:
  /// For a solve after `action`.
  [[nodiscard]] iteration_budget budget(reuse action) const {
    return {per_digit_, cost_of_next(action)};
  }

  /// The least that is worth trying. What has failed is tried again after 2, 4, 8, ... solves.
  reuse first_action() {
    for (const reuse action : {reuse::kept, reuse::updated}) {
      record& past = of(action);
      if (past.rest > 0) {
        --past.rest;
      } else if (past.wasted < cost_of_next(action) && (action == reuse::kept || can_update_)) {
        return action;
      }
    }
    return reuse::built;
  }

  /// The next action after one that has used up its budget.
  reuse after_failure(reuse action) {
    of(action).rest = of(action).next_rest;
    of(action).next_rest *= of(action).next_rest < 16 ? 2 : 1;
    return action == reuse::kept && can_update_ ? reuse::updated : reuse::built;
  }

  /// After a solve with a kept or an updated preconditioner.
  void note(reuse action, int iterations, double digits) {
    const double excess = std::max(iterations - 1 - per_digit_ * digits, 0.0);
    of(action).next_rest = 2;
    if (action == reuse::updated) of(reuse::kept).wasted = 0;
    of(action).wasted += excess;
  }

  /// After a solve with a fresh one, whose setup costs as much as `setup` iterations.
  void note_fresh(int iterations, double digits, double setup, bool can_update) {
    if (digits >= 1) per_digit_ = (iterations - 1) / digits;
    setup_ = setup;
    can_update_ = can_update;
    for (record& past : records_) past.wasted = 0;
  }

 private:
  struct record {
    double wasted = 0;  ///< iterations
    int rest = 0;       ///< solves for which it is left out
    int next_rest = 2;
  };

  record& of(reuse action) { return records_[action == reuse::kept ? 0 : 1]; }

  /// In iterations. An update takes about 40% of a setup.
  [[nodiscard]] double cost_of_next(reuse action) const {
    if (!can_update_) return setup_;
    return (action == reuse::kept ? 0.4 : 0.6) * setup_;
  }

  double per_digit_ = 2;
  double setup_ = 0;
  bool can_update_ = false;
  std::array<record, 2> records_{};
};

}  // namespace sparloom::detail
