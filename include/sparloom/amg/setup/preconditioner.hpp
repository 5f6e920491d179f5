#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sparloom/amg/defaults/modes.hpp>
#include <sparloom/amg/setup/method.hpp>
#include <sparloom/amg/sparsify/sparsifier.hpp>

namespace sparloom::detail {

/// Collective.
inline void check_options(const any_team& team, const amg_options& o) {
  constexpr int largest_dense = 4096;
  if (o.max_levels < 1) fail("max_levels is ", o.max_levels, ", below 1");
  if (o.coarsest_rows.value_or(1) < 1 || o.coarsest_rows.value_or(1) > largest_dense) {
    fail("coarsest_rows is ", *o.coarsest_rows, ", outside 1 to ", largest_dense);
  }
  require_same(team, static_cast<int>(o.family), "the AMG family");
  require_same(team, static_cast<int>(o.smoother), "the AMG smoother");
  require_same(team, static_cast<int>(o.precision), "the AMG precision");
  require_same(team, o.block_size.value_or(0), "block_size");
  require_same(team, o.coarsest_rows.value_or(0), "coarsest_rows");
  require_same(team, o.max_levels, "max_levels");
  require_same(team, o.profile, "profile");
}

/// Collective.
inline void require_same_text(const any_team& team, const std::string& mine) {
  const auto code = static_cast<std::int64_t>(std::hash<std::string>{}(mine) >> 1U);
  if (max_all(team, code) != code) {
    fail("the ranks disagree on the AMG method; rank ", team.rank(), " has ", mine);
  }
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

/// A finished AMG: its cycle, and what a refresh needs.
template <Scalar T>
class amg_preconditioner {
 public:
  /// Collective.
  amg_preconditioner(const basic_matrix<T>& a, level<T> finest, amg_method<T> method,
                     const amg_options& options, level_meters costs)
      : meters(std::move(costs)),
        smoothing_(std::move(method.smoothing)),
        precision_(options.precision),
        owners_(a.row_owners()),
        pattern_(pattern_hash(finest.a, a.team().threads())),
        sparsifier_(a.team(), options, std::max(options.coarsest_rows.value_or(0), most_rows)) {
    report.coarsening = method.coarsening.description;
    report.smoother = smoothing_.description;
    report.block_size = finest.shape.block_size;
    report.modes = std::max(finest.shape.modes.cols, 1);
    require_same_text(a.team(), report.coarsening + "; " + report.smoother);

    // Inverting n rows should cost no more than some dozens of products.
    const auto affordable =
        static_cast<int>(std::clamp<double>(std::cbrt(20.0 * a.nnz()), 24.0, most_rows));
    const int small_enough = options.coarsest_rows.value_or(affordable);
    hierarchy<T> h = hierarchy_from(std::move(finest));
    h.coarsen(method.coarsening.coarsen, small_enough, options);
    report.direct_coarse_solve =
        h.levels.back().a.rows.owners.size() <= std::max(small_enough, most_rows);
    finish(a, h);
    transfers_ = std::move(h.transfers);
  }

  /// Collective. Keeps the transfers, and makes everything else anew. If it throws, the
  /// preconditioner stays as it was.
  void refresh(const basic_matrix<T>& a) {
    if (a.row_owners() != owners_)
      fail("the new matrix has other rows, or other owners, than the old one");
    const metering charged = meters.setup(0);
    hierarchy<T> h = hierarchy_from(finest_level(a));
    if (pattern_hash(h.levels.front().a, a.team().threads()) != pattern_) {
      fail("the new matrix has another pattern on rank ", a.team().rank(),
           "; build a new AMG for it");
    }
    const auto take_back = [&](hierarchy<T>* from) { transfers_ = std::move(from->transfers); };
    h.transfers = std::move(transfers_);
    const std::unique_ptr<hierarchy<T>, decltype(take_back)> loan(&h, take_back);
    h.follow_transfers();
    finish(a, h);
  }

  void apply(const T* r, T* z) { single_ ? single_->apply(r, z) : full_->apply(r, z); }

  [[nodiscard]] bool restorable() const { return sparsifier_.restorable(); }

  /// Collective, if `restorable`.
  void restore() {
    sparsifier_.restore(meters, [&](level<T>& fuller) {
      single_ ? single_->replace(fuller, smoothing_.single)
              : full_->replace(fuller, smoothing_.full);
    });
    std::vector<amg_level> levels = single_ ? single_->describe() : full_->describe();
    levels.front() = report.levels.front();
    report_levels(std::move(levels));
  }

  level_meters meters;
  amg_report report;
  bool hermitian = true;

 private:
  template <Scalar L>
  using cycle = std::unique_ptr<v_cycle<T, L>>;

  static constexpr int most_rows = 300;  // that are inverted unasked

  [[nodiscard]] hierarchy<T> hierarchy_from(level<T> finest) const {
    hierarchy<T> h{.levels = {}, .meters = meters};
    h.levels.push_back(std::move(finest));
    sparsifier_.prepare(h);
    return h;
  }

  void finish(const basic_matrix<T>& a, hierarchy<T>& h) {
    sparsifier<T> thinner = sparsifier_;
    thinner.finish(h);
    if (report.direct_coarse_solve) {
      const metering charged = meters.setup(h.levels.back().depth);
      h.inverse = inverse_of(h.levels.back());
    }
    const std::optional<real_t<T>> scale = single_precision_scale(h);
    cycle<T> full;
    cycle<single_t<T>> single;
    if (scale) {
      single = make_cycle(a, h, *scale, smoothing_.single, single_);
    } else {
      full = make_cycle(a, h, 1, smoothing_.full, full_);
    }
    std::vector<amg_level> levels = single ? single->describe() : full->describe();
    levels.front().traffic = a.traffic();

    full_ = std::move(full);
    single_ = std::move(single);
    sparsifier_ = std::move(thinner);
    hermitian = h.levels.front().hermitian;
    report.single_precision = scale.has_value() || std::is_same_v<real_t<T>, float>;
    report_levels(std::move(levels));
  }

  void report_levels(std::vector<amg_level> levels) {
    report.levels = std::move(levels);
    entry_index entries = 0;
    for (int depth = 0; amg_level & l : report.levels) {
      entries += l.nnz;
      l.drop_tolerance = sparsifier_.tolerance(depth++, l.rows);
    }
    const auto finest = static_cast<double>(report.levels.front().nnz);
    report.operator_complexity = finest == 0 ? 1 : static_cast<double>(entries) / finest;
  }

  template <Scalar L>
  static cycle<L> make_cycle(const basic_matrix<T>& a, hierarchy<T>& h, real_t<T> scale,
                             const smoother_factory<L>& smoother, const cycle<L>& before) {
    return std::make_unique<v_cycle<T, L>>(
        a, h, scale, smoother, before ? before->transfers() : std::vector<transfer_operators<L>>{});
  }

  /// Collective. The factor that centres the matrices in float's range, if the cycle is to run in
  /// float: where they fit that range, and where its rounding errors are not amplified into view.
  [[nodiscard]] std::optional<real_t<T>> single_precision_scale(const hierarchy<T>& h) const {
    if (std::is_same_v<real_t<T>, float> || precision_ == amg_precision::full || !smoothing_.single)
      return {};
    const level<T>& finest = h.levels.front();
    double least = std::numeric_limits<double>::max();
    double most = 0;
    for (const double mass : finest.mass) {
      least = mass > 0 ? std::min(least, mass) : least;
      most = std::max(most, mass);
    }
    least = min_all(finest.team(), least);
    most = max_all(finest.team(), most);
    constexpr double widest_range = 1e24;
    constexpr double harmless = 1e6;
    if (most / least > widest_range) {
      if (precision_ == amg_precision::automatic) return {};
      fail("the diagonal runs from ", least, " to ", most,
           ", too wide a range for single precision");
    }
    if (precision_ == amg_precision::automatic && h.amplification() > harmless) return {};
    return normaliser<real_t<T>>(std::sqrt(least) * std::sqrt(most));
  }

  amg_smoothing<T> smoothing_;
  amg_precision precision_;
  ownership owners_;
  std::uint64_t pattern_;
  sparsifier<T> sparsifier_;
  std::vector<transfer<T>> transfers_;
  cycle<T> full_;
  cycle<single_t<T>> single_;
};

}  // namespace sparloom::detail
