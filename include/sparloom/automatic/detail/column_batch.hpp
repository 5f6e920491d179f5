#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/automatic/detail/dirichlet.hpp>
#include <sparloom/matrix/detail/spmv/interleaved.hpp>
#include <sparloom/solve/detail/simultaneous_cg.hpp>

namespace sparloom::detail {

/// A matrix and its preconditioner in their forms for several right sides. Its functions are
/// collective.
template <Scalar T>
class column_batch {
 public:
  static constexpr int most_iterations = 200;

  static std::optional<column_batch> of(const basic_matrix<T>& a, const any_operator<T>& m) {
    constexpr local_index most_rows = std::numeric_limits<local_index>::max() / interleaved::width;
    if (on_any_rank(a.team(), a.local_rows() > most_rows) || !gains_from_interleaving(a))
      return std::nullopt;
    const auto wide = state_of(m)->interleaved_form();
    if (!wide) return std::nullopt;
    return column_batch(interleaved_form(a), any_operator<T>(wide));
  }

  /// Improves the `columns` of x. After `most_iterations` iterations it leaves them to a solve that
  /// can change its method, and after a batch in which none has converged it does nothing.
  std::array<column_progress, interleaved::width> advance(const dirichlet_rows<T>& dirichlet,
                                                          std::span<const T> b, std::span<T> x,
                                                          int columns, solve_options options) {
    if (useless_) return {};
    const std::size_t n = b.size() / columns;
    const auto column = [n](auto all, int c) { return all.subspan(c * n, n); };
    std::vector<double> norms;
    bool corrects = false;
    for (int c = 0; c < columns; ++c) {
      norms.push_back(norm_of(a_.team(), column(b, c)));
      if (!is_finite(norms[c]) || !dirichlet.are_loaded(column(b, c), column(x, c))) continue;
      norms[c] *= dirichlet.prescribe(column(b, c), column(x, c));
      corrects = true;
    }
    // Beside prescribed values it solves for a correction, which does not see their rounding.
    std::vector<T> residuals;
    for (int c = 0; corrects && c < columns; ++c) {
      const std::vector<T> r = dirichlet.others_of(dirichlet.residual(column(b, c), column(x, c)));
      residuals.insert(residuals.end(), r.begin(), r.end());
    }
    std::vector<T> d(residuals.size());
    options.max_iterations = std::min(options.max_iterations, most_iterations);
    const auto done = simultaneous_cg<T>(a_, m_, workspace_)
                          .solve(corrects ? residuals : b, corrects ? d : x, norms, options);
    std::ranges::transform(d, x, x.begin(), std::plus<>{});
    useless_ = std::ranges::count(done, most_iterations, &column_progress::iterations) == columns;
    return done;
  }

 private:
  column_batch(any_operator<T> a, any_operator<T> m) : a_(std::move(a)), m_(std::move(m)) {}

  any_operator<T> a_;
  any_operator<T> m_;
  workspace<T> workspace_;
  bool useless_ = false;
};

}  // namespace sparloom::detail
