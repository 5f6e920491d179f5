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
  /// Collective. Levels of at most `spared` rows, which may be inverted, are left alone.
  sparsifier(const any_team& team, const amg_options& options, global_index spared)
      : method_(options.sparsify), series_(options.drop_tolerances), spared_(spared) {
    require_same(team, static_cast<int>(method_), "the sparsification");
    require_same(team, series_.size(), "the number of drop tolerances");
    for (const double tolerance : series_) {
      if (!std::isfinite(tolerance) || tolerance < 0)
        fail("a drop tolerance is ", tolerance, ", not a number from 0 up");
      require_same(team, tolerance, "a drop tolerance");
    }
    if (series_.empty()) series_ = {0.01, 0.1};
  }

  /// The tolerance in force on a level of so many rows.
  [[nodiscard]] double tolerance(int depth, global_index rows) const {
    if (method_ == amg_sparsify::none || depth == 0 || rows <= spared_) return 0;
    return series_[std::min<std::size_t>(depth, series_.size()) - 1];
  }

  /// Local, before `h` gets its coarse levels. It lends itself to `h`.
  void prepare(hierarchy<T>& h) const {
    h.keeps_roots = method_ != amg_sparsify::none;
    if (method_ != amg_sparsify::non_galerkin) return;
    h.thin = [this](const level<T>& fine, transfer<T>& between, local_matrix<T>& coarse) {
      const double drop = tolerance(fine.depth + 1, coarse.rows.owners.size());
      if (drop == 0) return;
      const ranked_matrix<T> ranked(fine, between, std::move(coarse), drop);
      coarse = lumped_on_neighbours(fine.net, fine.hermitian, ranked, drop);
    };
  }

  /// Collective, once `h` has all its levels. A level's minimal pattern comes from the level above.
  /// Hybrid Galerkin goes downwards, and so finds that one thinned; sparse Galerkin goes upwards.
  void finish(hierarchy<T>& h) {
    reserves_.clear();
    if (method_ != amg_sparsify::sparse && method_ != amg_sparsify::hybrid) return;
    const auto count = static_cast<int>(h.levels.size());
    series_.resize(count, double{series_.back()});
    reserves_.resize(count);
    for (int step = 1; step < count; ++step) {
      const int depth = method_ == amg_sparsify::hybrid ? step : count - step;
      level<T>& coarse = h.levels[depth];
      const double drop = tolerance(depth, coarse.a.rows.owners.size());
      if (drop == 0) continue;
      const metering charged = h.meters.setup(depth);
      ranked_matrix<T> ranked(h.levels[depth - 1], h.transfers[depth - 1], coarse.a, drop);
      const double least = ranked.least(coarse.team());
      if (drop <= least) continue;
      reserves_[depth] = std::make_shared<const reserve>(
          reserve{coarse.net, coarse.hermitian, std::move(ranked), coarse.mass, least});
      coarse = level_at(depth, drop);
    }
  }

  /// Whether any dropped entry can come back.
  [[nodiscard]] bool restorable() const { return finest_reserve() < std::ssize(reserves_); }

  /// Collective, if `restorable`. Lowers the tolerance of the finest level that lacks entries: to a
  /// tenth, or to 0 from 0.01 down. `install` gets the new level.
  void restore(const level_meters& meters, const std::function<void(level<T>&)>& install) {
    constexpr double negligible = 0.005;
    const int depth = finest_reserve();
    const metering charged = meters.setup(depth);
    const double tenth = std::min(series_[depth - 1], 1.0) / 10;
    const bool all = tenth < negligible || tenth <= reserves_[depth]->least;
    level<T> fuller = level_at(depth, all ? 0 : tenth);
    install(fuller);
    series_[depth - 1] = all ? 0 : tenth;
    if (all) reserves_[depth] = nullptr;
  }

 private:
  struct reserve {
    network net;
    bool hermitian;
    ranked_matrix<T> galerkin;
    buffer<real_t<T>> mass;
    double least;  ///< significance
  };

  [[nodiscard]] int finest_reserve() const {
    int depth = 0;
    while (depth < std::ssize(reserves_) && !reserves_[depth]) ++depth;
    return depth;
  }

  [[nodiscard]] level<T> level_at(int depth, double drop) const {
    const reserve& from = *reserves_[depth];
    return coarse_level(from.net, depth, from.hermitian,
                        lumped(from.net, from.hermitian, from.galerkin, drop), from.mass);
  }

  amg_sparsify method_;
  std::vector<double> series_;  // from level 1 on
  global_index spared_;
  std::vector<std::shared_ptr<const reserve>> reserves_;  // by level; null where nothing is lacking
};

}  // namespace sparloom::detail
