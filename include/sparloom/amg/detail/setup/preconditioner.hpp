#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/defaults/defaults.hpp>
#include <sparloom/amg/detail/setup/cycle.hpp>
#include <sparloom/amg/detail/setup/suitability.hpp>
#include <sparloom/amg/detail/sparsify/sparsifier.hpp>

namespace sparloom::detail {

/// Collective. `mine` describes this rank's method, whose smoother has that type.
inline void require_same_method(const any_team& team, const std::string& mine,
                                std::uint64_t smoother) {
  const std::uint64_t code = std::hash<std::string>{}(mine) >> 1U;
  if (same_on_all_ranks(team, hash(code) + smoother)) return;
  if (max_all(team, code) != static_cast<std::int64_t>(code)) {
    fail("the ranks disagree on the AMG method; rank ", team.rank(), " has ", mine);
  }
  require_same_smoother(team, smoother);
}

/// Local. A fingerprint of where the entries are.
template <Scalar T>
std::uint64_t pattern_hash(const local_matrix<T>& a, int threads) {
  const int used = threads_for(a.entries.offsets.back(), threads);
  std::vector<std::uint64_t> sums(used);
  on_threads(used, [&](int t) {
    std::uint64_t sum = 0;
    for (auto [i, end] = balanced_range(a.entries.offsets, used, t); i < end; ++i) {
      std::uint64_t row = i;
      a.entries.for_row(
          i, [&](local_index j, T) { row += (j + std::uint64_t{1}) * (j ^ 0x9e3779b97f4a7c15U); });
      sum += hash(hash(row) + i);
    }
    sums[t] = sum;
  });
  std::uint64_t all = std::accumulate(sums.begin(), sums.end(), std::uint64_t{0});
  for (const global_index ghost : a.cols.ghosts) all = hash(all + ghost);
  return all;
}

/// A hierarchy that has become a cycle, and what an update needs of it. Copies share the cycle.
template <Scalar T>
class amg_setup {
 public:
  /// Collective.
  amg_setup(setup_matrix<T> a, near_nullspace<T> unknowns, const amg_parts<T>& given,
            const amg_options& options, level_meters meters)
      : parts_(given),
        precision_(options.precision),
        keeps_patterns_(options.sparsify == amg_sparsify::none),
        meters_(std::move(meters)),
        sparsifier_(options) {
    forms_.single_scale = single_precision_scale(a);
    level<T> finest = finest_level(std::move(a), forms_);
    finest.unknowns = std::move(unknowns);
    parts_ = completed(given, finest, options);
    const any_team team = finest.team();
    report.coarsening = parts_.coarsening_name;
    report.smoother = parts_.smoother_name;
    report.block_size = finest.unknowns.block_size;
    report.modes = std::max(finest.unknowns.modes.cols, 1);
    if (!parts_.all_built_in) {
      require_same_method(
          team,
          text(report.coarsening, "; ", report.smoother, parts_.coarse ? "; a coarse solver" : ""),
          parts_.smoother.type);
    }
    // Inverting n rows should cost no more than some dozens of products.
    const auto nnz = static_cast<double>(state_of(finest.matrix).nnz());
    const auto affordable =
        static_cast<int>(std::clamp<double>(std::cbrt(20 * nnz), 24, most_rows));
    const int small_enough = options.coarsest_rows.value_or(affordable);
    if (!parts_.coarse) inverted_rows_ = std::max(small_enough, most_rows);
    hierarchy<T> h(std::move(finest), meters_, forms_);
    h.uses_sub_teams = parts_.all_built_in;
    h.inverted_rows = inverted_rows_;
    sparsifier_.spare(small_enough);
    h.coarsen(parts_.coarsen, small_enough, options, sparsifier_.while_coarsening());
    const auto announced = std::ranges::count_if(
        h.levels, [&](const auto& l) { return l->team().size() == team.size(); });
    report.direct_coarse_solve = parts_.coarse || h.outline.last_rows <= inverted_rows_;
    uninterpolated_ = uninterpolated_fraction(h, report.direct_coarse_solve);
    finish(h);
    for (auto l = static_cast<int>(announced); options.progress && l < std::ssize(report.levels);
         ++l)
      options.progress(l, report.levels[l].rows);
  }

  /// Collective. The same transfers, with everything else made anew from `a`; or nothing, if
  /// a level's fraction of non-dominant rows with no entry in P grows by over 0.05.
  [[nodiscard]] std::optional<amg_setup> updated(setup_matrix<T> a) const {
    amg_setup next = *this;
    next.forms_.single_scale = single_precision_scale(a);
    hierarchy<T> h(finest_level(std::move(a), next.forms_), meters_, next.forms_);
    h.inverted_rows = inverted_rows_;
    h.follow(transfers_, sparsifier_.while_coarsening());
    if (uninterpolated_fraction(h, report.direct_coarse_solve) > uninterpolated_ + 0.05)
      return std::nullopt;
    next.finish(h);
    return next;
  }

  [[nodiscard]] const any_operator<T>& cycle() const { return cycle_->apply; }
  [[nodiscard]] bool restorable() const { return sparsifier_.restorable(); }

  /// Collective, if `restorable`.
  void restore() {
    sparsifier_.restore(cycle().team(), meters_,
                        [&](level<T>& fuller) { cycle_->replace(fuller); });
    cycle_->share_report();
    report_levels();
  }

  amg_report report;

 private:
  static constexpr int most_rows = 300;  // that are inverted unasked

  void finish(hierarchy<T>& h) {
    sparsifier_.finish(h, report.direct_coarse_solve);
    // A float cycle errs by about ε √κ in the energy norm, which is 0.006 at this κ.
    constexpr double harmless = 1e10;
    const bool single = forms_.single_scale && (precision_ == amg_precision::single ||
                                                h.outline.condition_estimate <= harmless);
    forms_.earlier.clear();
    for (std::size_t depth = 0; keeps_patterns_ && depth < h.levels.size(); ++depth) {
      const level<T>& l = *h.levels[depth];
      forms_.earlier.push_back({l.halo, state_of(l.matrix).nnz(), std::nullopt});
      if (single && !state_of(l.matrix).stored) forms_.earlier.back().single = l.single->matrix;
    }
    single ? build_cycle<single_t<T>>(h, *forms_.single_scale) : build_cycle<T>(h, 1);
    transfers_ = std::move(h.transfers);
    report_levels();
  }

  template <Scalar L>
  void build_cycle(hierarchy<T>& h, real_t<T> scale) {
    constexpr bool single = std::is_same_v<real_t<L>, float>;
    const bool alike = std::exchange(report.single_precision, single) == single;
    cycle_ = std::make_shared<amg_cycle_in<T, L>>(
        h, scale, parts_, alike ? static_cast<const amg_cycle_in<T, L>*>(cycle_.get()) : nullptr);
  }

  void report_levels() {
    report.levels = cycle_->levels;
    entry_index entries = 0;
    for (int depth = 0; amg_level & l : report.levels) {
      entries += l.nnz;
      l.drop_tolerance = sparsifier_.tolerance(depth++, l.rows);
    }
    const auto finest = static_cast<double>(report.levels.front().nnz);
    report.operator_complexity = finest == 0 ? 1 : static_cast<double>(entries) / finest;
    report.notes.clear();
    if (!cycle_->fallen_back) return;
    report.notes.push_back(text("AMG's smoother diverges on level ", *cycle_->fallen_back,
                                ", so l1-Jacobi smooths from there on."));
  }

  /// Collective. The factor that centres the matrices in float's range, if they fit it and the
  /// smoother and the storage have a form for it.
  [[nodiscard]] std::optional<real_t<T>> single_precision_scale(const setup_matrix<T>& a) const {
    if (std::is_same_v<real_t<T>, float> || precision_ == amg_precision::full) return {};
    const bool asked = precision_ == amg_precision::single;
    if (!asked && !state_of(a).format.store_single) return {};
    const bool lacks_form =
        !parts_.single_smoother.prepare && (parts_.smoother.prepare || parts_.smoothing_step);
    double least = std::numeric_limits<double>::max();
    double most = 0;
    for (const T d : a.diagonal()) {
      const double size = std::abs(d);
      least = size > 0 ? std::min(least, size) : least;
      most = std::max(most, size);
    }
    const reduction_payload range = checked_reduce(
        a.team(),
        {.least = {to_key(least)}, .greatest = {to_key(most)}, .counts = {lacks_form ? 1 : 0}});
    if (range.counts[0] > 0) {
      if (asked) fail("precision is single, but the smoother has no form for float");
      return {};
    }
    least = from_key(range.least[0]);
    most = from_key(range.greatest[0]);
    constexpr double widest_range = 1e24;
    if (most / least > widest_range) {
      if (!asked) return {};
      fail("the diagonal runs from ", least, " to ", most,
           ", too wide a range for single precision");
    }
    return normaliser<real_t<T>>(std::sqrt(least) * std::sqrt(most));
  }

  amg_parts<T> parts_;
  amg_precision precision_;
  bool keeps_patterns_;
  stored_forms<T> forms_;
  global_index inverted_rows_ = -1;
  double uninterpolated_ = 0;
  level_meters meters_;
  sparsifier<T> sparsifier_;
  std::vector<std::shared_ptr<transfer<T>>> transfers_;
  std::shared_ptr<amg_cycle<T>> cycle_;
};

}  // namespace sparloom::detail
