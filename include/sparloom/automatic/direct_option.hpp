#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <utility>

#include <sparloom/automatic/methods.hpp>

namespace sparloom::detail {

/// The direct solver as an alternative that is analysed only when it might pay.
template <Scalar T>
class direct_option {
 public:
  /// Collective. `rows` gives the matrix.
  direct_option(const any_team& team, const matrix_profile& a, bool allowed,
                std::function<setup_matrix<T>()> rows)
      : a_(a),
        rows_(std::move(rows)),
        open_(allowed && has_direct_solver<T>(team)),
        memory_(open_ ? team_memory(team) : 0) {}

  [[nodiscard]] bool open() const { return open_; }

  /// What its factors would have taken, if they do not fit; otherwise 0.
  [[nodiscard]] double unmet_bytes() const { return unmet_bytes_; }

  /// Collective. Whether it takes less than `work`. The analysis must be under a third of that.
  bool cheaper_than(double work) {
    if (!open_ || (!analysis_ && 3 * analysis_work(a_) > work)) return false;
    constexpr double fills_entirely =
        1e5;  // the rows from which a random graph is not worth ordering
    if (a_.expander && a_.rows > fills_entirely) return false;
    if (!analysis_) analyse();
    return open_ && factor_work(a_, analysis_->cost) < work;
  }

  /// Once it is `cheaper_than` something. It can be taken once.
  candidate<T> take(const std::string& instead) {
    struct factored {
      std::function<any_operator<T>()> factor;
      [[nodiscard]] any_operator<T> build(const setup_matrix<T>& /*a*/,
                                          const setup_context<T>& /*context*/) const {
        return factor();
      }
    };
    open_ = false;
    const direct_analysis<T> found = *std::exchange(analysis_, std::nullopt);
    return {krylov_method::gmres,
            "direct",
            factored{found.factor},
            text("factors of ", std::llround(found.cost.factor_entries), " entries are ", instead),
            factor_work(a_, found.cost) / (a_.nnz + a_.rows),
            3 * found.cost.factor_entries / a_.nnz,
            10};
  }

 private:
  void analyse() {
    open_ = false;
    try {
      analysis_ = analyse_direct(rows_(), a_.hermitian);
    } catch (const agreed_error&) {
      return;
    }
    open_ = analysis_->cost.bytes < 0.8 * memory_;
    if (!open_) unmet_bytes_ = std::exchange(analysis_, std::nullopt)->cost.bytes;
  }

  matrix_profile a_;
  std::function<setup_matrix<T>()> rows_;
  bool open_;
  double memory_;
  double unmet_bytes_ = 0;
  std::optional<direct_analysis<T>> analysis_;
};

}  // namespace sparloom::detail
