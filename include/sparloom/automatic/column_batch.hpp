#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/automatic/prescribed.hpp>
#include <sparloom/matrix/spmv/interleaved.hpp>
#include <sparloom/solve/simultaneous_cg.hpp>

namespace sparloom::detail {

/// Collective. ‖v‖₂, safe from overflow.
template <Scalar T>
double norm_of(const any_team& team, std::span<const T> v) {
  vector_loops loops(std::ssize(v), team.threads());
  const auto scale = normaliser<real_t<T>>(max_all(team, loops.largest(v.data())));
  return std::sqrt(sum_all(team, loops.sum([=](entry_index i) {
           return real_product(scale * v[i], scale * v[i]);
         }))) /
         scale;
}

/// A matrix and its preconditioner in their forms for several right sides. Its functions are
/// collective.
template <Scalar T>
class column_batch {
 public:
  static constexpr int patience = 200;

  static std::optional<column_batch> of(const basic_matrix<T>& a, const any_operator<T>& m) {
    constexpr local_index most_rows = std::numeric_limits<local_index>::max() / interleaved::width;
    if (on_any_rank(a.team(), a.local_rows() > most_rows) || !gains_from_interleaving(a))
      return std::nullopt;
    const auto wide = state_of(m)->interleaved_form();
    if (!wide) return std::nullopt;
    return column_batch(interleaved_form(a), any_operator<T>(wide));
  }

  /// Improves the `columns` of x. After `patience` iterations it leaves them to a solve that can
  /// change its method, and after a batch in which none has converged it does nothing.
  std::array<int, interleaved::width> advance(const reduced_system<T>& system, std::span<const T> b,
                                              std::span<T> x, int columns, solve_options options) {
    if (useless_) return {};
    const std::size_t n = b.size() / columns;
    std::vector<double> norms;
    std::vector<T> reduced;
    for (int c = 0; c < columns; ++c) {
      norms.push_back(norm_of(a_.team(), b.subspan(c * n, n)));
      if (system.count() == 0) continue;
      const std::vector<T> rest = system.right_side(b.subspan(c * n, n));
      norms.back() = std::min(0.99 * norms.back(), norm_of<T>(a_.team(), rest));
      reduced.insert(reduced.end(), rest.begin(), rest.end());
      system.clear(x.subspan(c * n, n));
    }
    options.max_iterations = std::min(options.max_iterations, patience);
    const auto iterations = simultaneous_cg<T>(a_, m_, room_)
                                .solve(system.count() == 0 ? b : reduced, x, norms, options);
    useless_ = std::ranges::count(iterations, patience) == columns;
    return iterations;
  }

 private:
  column_batch(any_operator<T> a, any_operator<T> m) : a_(std::move(a)), m_(std::move(m)) {}

  any_operator<T> a_;
  any_operator<T> m_;
  workspace<T> room_;
  bool useless_ = false;
};

}  // namespace sparloom::detail
