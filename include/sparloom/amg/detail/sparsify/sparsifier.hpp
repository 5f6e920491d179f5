#pragma once

// Non-Galerkin, sparse Galerkin and hybrid Galerkin hierarchies, after Falgout and Schroder and
// after Bienz, Falgout, Gropp, Olson and Schroder.

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/setup/hierarchy.hpp>
#include <sparloom/amg/detail/sparsify/lumping.hpp>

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

  /// Collective, once `h` has all its levels. A level's minimal pattern comes from the level above,
  /// which hybrid Galerkin has thinned by then, and sparse Galerkin has not.
  void finish(hierarchy<T>& h, bool solves_last_directly) {
    if (method_ != amg_sparsify::sparse && method_ != amg_sparsify::hybrid) return;
    if (solves_last_directly) spare(h.outline.last_rows);
    series_.resize(h.outline.levels, double{series_.back()});
    saved_.assign(h.outline.levels, nullptr);
    least_.assign(h.outline.levels, std::numeric_limits<double>::infinity());
    h.for_each_level([&](std::size_t depth) {
      const auto thin_out = [&] {
        if (saved_[depth])
          h.levels[depth] = std::make_unique<level<T>>(level_at(depth, series_[depth - 1]));
      };
      if (method_ == amg_sparsify::hybrid) thin_out();
      if (depth < h.transfers.size()) weigh(h, depth + 1);
      if (method_ == amg_sparsify::sparse) thin_out();
    });
    const metering charged = h.charge_last();
    take_from_first_rank(h.team, least_);
  }

  /// Whether any dropped entry can come back.
  [[nodiscard]] bool restorable() const { return finest_lacking() < least_.size(); }

  /// Collective over the whole `team`, if `restorable`. Lowers the tolerance of the finest level
  /// that lacks entries: to a tenth, or to 0 from 0.01 down. `install` gets the new level, on the
  /// ranks of its team.
  void restore(const any_team& team, const level_meters& meters,
               const std::function<void(level<T>&)>& install) {
    constexpr double negligible = 0.005;
    const std::size_t depth = finest_lacking();
    const metering charged = meters.setup(depth);
    const double tenth = std::min(series_[depth - 1], 1.0) / 10;
    const bool all = tenth < negligible || tenth <= least_[depth];
    sync_errors(team);
    if (saved_[depth]) {
      agree(saved_[depth]->like.team(), [&] {
        level<T> fuller = level_at(depth, all ? 0 : tenth);
        install(fuller);
      });
    }
    sync_errors(team);
    series_[depth - 1] = all ? 0 : tenth;
    if (all) saved_[depth] = nullptr;
  }

 private:
  struct saved_galerkin {
    setup_matrix<T> like;  ///< without entries
    bool hermitian;
    weighted_matrix<T> galerkin;
    buffer<real_t<T>> diagonal_scale;
  };

  /// Collective over the team of the level above. Saves the level at `depth` if it has entries to
  /// drop.
  void weigh(const hierarchy<T>& h, std::size_t depth) {
    const level<T>& fine = *h.levels[depth - 1];
    transfer<T>& between = *h.transfers[depth - 1];
    const ownership owners = between.p.cols.owners;
    const double drop = tolerance(static_cast<int>(depth), owners.size());
    if (drop == 0) return;
    const metering charged = h.meters.setup(depth);
    const level<T>* coarse = depth < h.levels.size() ? h.levels[depth].get() : nullptr;
    const index_map none{owners, fine.team().rank()};
    weighted_matrix<T> weighted(
        fine, between,
        coarse != nullptr ? on_team(fine.team(), owners, coarse->a) : local_matrix<T>{none, none},
        drop);
    least_[depth] = weighted.least(fine.team());
    if (coarse == nullptr || drop <= least_[depth]) return;
    const index_map& rows = coarse->a.rows;
    weighted.a = on_team(coarse->team(), rows.owners, std::move(weighted.a));
    saved_[depth] = std::make_shared<const saved_galerkin>(
        saved_galerkin{with_same_layout(coarse->matrix, local_matrix<T>{rows, rows}),
                       coarse->hermitian, std::move(weighted), coarse->diagonal_scale});
  }

  [[nodiscard]] std::size_t finest_lacking() const {
    std::size_t depth = 1;
    while (depth < least_.size() && series_[depth - 1] <= least_[depth]) ++depth;
    return depth;
  }

  [[nodiscard]] level<T> level_at(std::size_t depth, double drop) const {
    const saved_galerkin& from = *saved_[depth];
    return coarse_level(with_same_layout(from.like, lumped(state_of(from.like).net, from.hermitian,
                                                           from.galerkin, drop)),
                        static_cast<int>(depth), from.hermitian, from.diagonal_scale);
  }

  amg_sparsify method_;
  std::vector<double> series_;  // from level 1 on
  global_index minimum_rows_ = 0;
  std::vector<double> least_;  // by level: a tolerance up to this drops nothing
  // By level. Null where no entry is dropped, and on ranks outside the level's team.
  std::vector<std::shared_ptr<const saved_galerkin>> saved_;
};

}  // namespace sparloom::detail
