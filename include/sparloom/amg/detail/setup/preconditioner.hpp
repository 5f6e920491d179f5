#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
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
  std::atomic<std::uint64_t> sums = 0;
  const auto add = [&](const auto& list) {
    parallel_ranges(std::ssize(list), threads,
                    [&, in = list.data()](entry_index k, entry_index end) {
                      std::uint64_t sum = 0;
                      for (; k < end; ++k) {
                        const std::uint64_t spread =
                            (in[k] + (std::uint64_t{1} << 32U) * k) * 0x9e3779b97f4a7c15U;
                        sum += spread ^ (spread >> 29U);
                      }
                      sums += sum;
                    });
  };
  add(a.entries.offsets);
  add(a.entries.columns);
  std::uint64_t all = sums;
  for (const global_index ghost : a.cols.ghosts) all = hash(all + ghost);
  return all;
}

/// A hierarchy that has become a cycle, and what an update needs of it. Copies share the cycle.
template <Scalar T>
class amg_setup {
 public:
  /// Collective. `colours` is what `suits_colours` has said.
  amg_setup(setup_matrix<T> a, near_nullspace<T> unknowns, const amg_parts<T>& given,
            const amg_options& options, level_meters meters, bool colours = false)
      : parts_(given),
        precision_(options.precision),
        keeps_patterns_(options.sparsify == amg_sparsify::none),
        meters_(std::move(meters)),
        sparsifier_(options) {
    forms_.single_scale = single_precision_scale(a);
    if (colours && set_up_coloured(a, options)) return;
    finest_order_ = nullptr;
    if (const auto& stored = state_of(a).stored) engine_of(*stored).fill_storage();
    level<T> finest = finest_level(std::move(a), forms_);
    finest.unknowns = std::move(unknowns);
    parts_ = completed(given, finest, options);
    report.coarsening = parts_.coarsening_name;
    report.smoother = parts_.smoother_name;
    report.block_size = finest.unknowns.block_size;
    report.modes = std::max(finest.unknowns.modes.cols, 1);
    if (!parts_.all_built_in) {
      require_same_method(
          finest.team(),
          text(report.coarsening, "; ", report.smoother, parts_.coarse ? "; a coarse solver" : ""),
          parts_.smoother.type);
    }
    hierarchy<T> h(std::move(finest), meters_, forms_);
    coarsen(h, coarsener_of(parts_.coarsen), options);
    uninterpolated_ = uninterpolated_fraction(h, report.direct_coarse_solve);
    finish(h, options);
  }

  /// Collective. A coloured hierarchy keeps its finest order and its threshold. Any other keeps its
  /// transfers, and gives nothing if a level's fraction of non-dominant rows with no entry in P
  /// grows by over 0.05.
  [[nodiscard]] std::optional<amg_setup> updated(setup_matrix<T> a,
                                                 const amg_options& options) const {
    amg_setup next = *this;
    next.forms_.single_scale = single_precision_scale(a);
    if (finest_order_) return next.set_up_coloured(a, options) ? std::optional(next) : std::nullopt;
    hierarchy<T> h(finest_level(std::move(a), next.forms_), meters_, next.forms_);
    h.inverted_rows = inverted_rows_;
    h.follow(transfers_, sparsifier_.while_coarsening());
    if (uninterpolated_fraction(h, report.direct_coarse_solve) > uninterpolated_ + 0.05)
      return std::nullopt;
    next.finish(h, options);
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

  /// Returns false if single precision will not do.
  bool set_up_coloured([[maybe_unused]] const setup_matrix<T>& a,
                       [[maybe_unused]] const amg_options& options) {
    if constexpr (std::is_same_v<T, double>) {
      if (!forms_.single_scale) return false;
      const bool cancels = matrix_analysis(a).rows().positive_off_diagonals();
      const bool is_first = !finest_order_;
      if (is_first) finest_order_ = finest_order_of(a);
      stored_forms<T> forms = forms_;
      forms.colour = [this](const setup_matrix<T>& rows, int depth) {
        return coloured_form(rows, *forms_.single_scale, depth == 0 ? finest_order_ : nullptr);
      };
      hierarchy<T> h(finest_level(a, forms), meters_, forms);
      if (is_first) threshold_ = options.strength ? *options.strength : coloured_strength(h.last());
      coarsen(h, coloured_coarsener<T>(threshold_), options);
      // Row sums spare only the constant from the rounding of the Galerkin product. Where entries
      // cancel, other vectors may have less energy than that rounding.
      if (!fits_float(h) || (cancels && h.outline.condition_estimate > largest_float_condition))
        return false;
      report.coarsening = aggregation{threshold_, true}.describe();
      report.smoother = "coloured Gauss-Seidel, 1 sweep";
      finish(h, options);
      return true;
    }
    return false;
  }

  void coarsen(hierarchy<T>& h, const level_coarsener<T>& method, const amg_options& options) {
    // Inverting n rows should cost no more than some dozens of products.
    const auto nnz = static_cast<double>(state_of(h.last().matrix).nnz());
    const auto affordable =
        static_cast<int>(std::clamp<double>(std::cbrt(20 * nnz), 24, most_rows));
    const int small_enough = options.coarsest_rows.value_or(affordable);
    if (!parts_.coarse) inverted_rows_ = std::max(small_enough, most_rows);
    h.uses_sub_teams = parts_.all_built_in;
    h.inverted_rows = inverted_rows_;
    sparsifier_.spare(small_enough);
    h.coarsen(method, small_enough, options, sparsifier_.while_coarsening());
    report.direct_coarse_solve = parts_.coarse || h.outline.last_rows <= inverted_rows_;
  }

  /// A float cycle errs by about ε √κ in the energy norm, which is 0.006 at κ = 10¹⁰.
  [[nodiscard]] bool fits_float(const hierarchy<T>& h) const {
    return forms_.single_scale &&
           (precision_ == amg_precision::single || h.outline.condition_estimate <= 1e10);
  }

  void finish(hierarchy<T>& h, const amg_options& options) {
    const auto announced = std::ranges::count_if(
        h.levels, [&](const auto& l) { return l->team().size() == h.team.size(); });
    sparsifier_.finish(h, report.direct_coarse_solve);
    const bool single = fits_float(h);
    forms_.earlier.clear();
    for (std::size_t depth = 0; keeps_patterns_ && !finest_order_ && depth < h.levels.size();
         ++depth) {
      const level<T>& l = *h.levels[depth];
      forms_.earlier.push_back({l.halo, state_of(l.matrix).nnz(), std::nullopt});
      if (single && !state_of(l.matrix).stored) forms_.earlier.back().single = l.single->matrix;
    }
    single ? build_cycle<single_t<T>>(h, *forms_.single_scale) : build_cycle<T>(h, 1);
    if (!finest_order_) transfers_ = std::move(h.transfers);
    report_levels();
    for (auto l = static_cast<int>(announced); options.progress && l < std::ssize(report.levels);
         ++l)
      options.progress(l, report.levels[l].rows);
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
  std::shared_ptr<const sweep_order> finest_order_;  // these two of a coloured hierarchy
  double threshold_ = 0;
  level_meters meters_;
  sparsifier<T> sparsifier_;
  std::vector<std::shared_ptr<transfer<T>>> transfers_;
  std::shared_ptr<amg_cycle<T>> cycle_;
};

}  // namespace sparloom::detail
