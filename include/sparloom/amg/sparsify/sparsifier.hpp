#pragma once

// Non-Galerkin, sparse Galerkin and hybrid Galerkin hierarchies, after Falgout and Schroder and
// after Bienz, Falgout, Gropp, Olson and Schroder.

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/amg/sparsify/lumping.hpp>

namespace sparloom::detail {

/// Copies are cheap, and share the Galerkin matrices that are kept for `restore`.
template <Scalar T>
class sparsifier {
 public:
  /// Local.
  explicit sparsifier(const amg_options& options)
      : method_(options.sparsify), series_(options.drop_tolerances) {
    if (series_.empty()) series_ = {0.01, 0.1};
  }

  /// Local. A level of at most so many `rows` is solved directly, and so is left alone.
  void spare(global_index rows) { minimum_rows_ = std::max(minimum_rows_, rows); }

  /// The tolerance in force on a level of so many rows.
  [[nodiscard]] double tolerance(int depth, global_index rows) const {
    if (method_ == amg_sparsify::none || depth == 0 || rows <= minimum_rows_) return 0;
    return series_[std::min<std::size_t>(depth, series_.size()) - 1];
  }

  /// Local. What non-Galerkin does to each level as it is formed. It borrows the sparsifier.
  [[nodiscard]] typename hierarchy<T>::sparsification while_coarsening() const {
    if (method_ != amg_sparsify::non_galerkin) return {};
    return [this](const level<T>& fine, transfer<T>& between, local_matrix<T>& coarse) {
      const double drop = tolerance(fine.depth + 1, coarse.rows.owners.size());
      if (drop == 0) return;
      const weighted_matrix<T> weighted(fine, between, std::move(coarse), drop);
      coarse = lumped_on_neighbours(fine.net, fine.hermitian, weighted, drop);
    };
  }

  /// Collective, once `h` has all its levels. A level's minimal pattern comes from the level above.
  /// Hybrid Galerkin goes downwards, and so finds that one thinned; sparse Galerkin goes upwards.
  void finish(hierarchy<T>& h, bool solves_last_directly) {
    saved_.clear();
    if (method_ != amg_sparsify::sparse && method_ != amg_sparsify::hybrid) return;
    if (solves_last_directly) spare(h.last().matrix.rows());
    const auto count = static_cast<int>(h.levels.size());
    series_.resize(count, double{series_.back()});
    saved_.resize(count);
    for (int step = 1; step < count; ++step) {
      const int depth = method_ == amg_sparsify::hybrid ? step : count - step;
      level<T>& coarse = *h.levels[depth];
      const double drop = tolerance(depth, coarse.a.rows.owners.size());
      if (drop == 0) continue;
      const metering charged = h.meters.setup(depth);
      weighted_matrix<T> weighted(*h.levels[depth - 1], *h.transfers[depth - 1], coarse.a, drop);
      const double least = weighted.least(coarse.team());
      if (drop <= least) continue;
      saved_[depth] = std::make_shared<const saved_galerkin>(
          saved_galerkin{sibling(coarse.matrix, local_matrix<T>{coarse.a.rows, coarse.a.rows}),
                         coarse.hermitian, std::move(weighted), coarse.diagonal_scale, least});
      h.levels[depth] = std::make_unique<level<T>>(level_at(depth, drop));
    }
  }

  /// Whether any dropped entry can come back.
  [[nodiscard]] bool restorable() const { return finest_saved() < std::ssize(saved_); }

  /// Collective, if `restorable`. Lowers the tolerance of the finest level that lacks entries: to a
  /// tenth, or to 0 from 0.01 down. `install` gets the new level.
  void restore(const level_meters& meters, const std::function<void(level<T>&)>& install) {
    constexpr double negligible = 0.005;
    const int depth = finest_saved();
    const metering charged = meters.setup(depth);
    const double tenth = std::min(series_[depth - 1], 1.0) / 10;
    const bool all = tenth < negligible || tenth <= saved_[depth]->least;
    level<T> fuller = level_at(depth, all ? 0 : tenth);
    install(fuller);
    series_[depth - 1] = all ? 0 : tenth;
    if (all) saved_[depth] = nullptr;
  }

 private:
  struct saved_galerkin {
    setup_matrix<T> like;  ///< without entries
    bool hermitian;
    weighted_matrix<T> galerkin;
    buffer<real_t<T>> diagonal_scale;
    double least;  ///< of the drop weights
  };

  [[nodiscard]] int finest_saved() const {
    int depth = 0;
    while (depth < std::ssize(saved_) && !saved_[depth]) ++depth;
    return depth;
  }

  [[nodiscard]] level<T> level_at(int depth, double drop) const {
    const saved_galerkin& from = *saved_[depth];
    return coarse_level(
        sibling(from.like, lumped(state_of(from.like).net, from.hermitian, from.galerkin, drop)),
        depth, from.hermitian, from.diagonal_scale);
  }

  amg_sparsify method_;
  std::vector<double> series_;  // from level 1 on
  global_index minimum_rows_ = 0;
  std::vector<std::shared_ptr<const saved_galerkin>>
      saved_;  // by level; null where nothing is lacking
};

}  // namespace sparloom::detail
