#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/scaling/basis.hpp>
#include <sparloom/amg/setup/preconditioner.hpp>
#include <sparloom/amg/setup/profile.hpp>
#include <sparloom/comm/check_options.hpp>

namespace sparloom::detail {

/// What an `amg` holds.
template <Scalar T>
class amg_state final : public operator_state<T> {
 public:
  /// Collective.
  amg_state(setup_matrix<T> a, const amg_options& options, const amg_parts<T>& parts)
      : operator_state<T>(a.team(), a.local_rows()),
        meters(a.team(), options.profile),
        owners_(a.row_owners()),
        pattern_(pattern_hash(state_of(a).a, a.team().threads())) {
    check_options(this->team, options);
    require_same(this->team, options.profile, "profile");
    require_same(this->team, static_cast<bool>(parts.coarsen), "whether a coarsening is given");
    const metering charged = meters.setup(0);
    const facts given = facts_of(a);
    prepared_matrix<T> p = prepare_matrix(std::move(a), options, options.rescale && !parts.coarsen);
    const auto build = [&](setup_matrix<T> b) {
      level<T> finest = finest_level(std::move(b));
      finest.unknowns = std::move(p.unknowns);
      return amg_setup<T>(std::move(finest), parts, options, meters);
    };
    basis_ = p.basis;
    setup_ = build(p.certain ? std::move(p.b) : p.b);
    if (!p.certain) adapt(p, build);
    notes_ = std::move(p.notes);
    if (on_any_rank(this->team, std::ranges::any_of(basis_.right, [](T v) { return v != T{1}; }))) {
      notes_.emplace_back(
          "AMG has rescaled the unknowns, so that its smooth vector is the constant.");
    }
    install(*setup_, given);
  }

  void apply(const T* r, T* z, double norm) override {
    const metering charged = meters.solve(0);
    meters.count_cycle();
    apply_nested(*state_of(cycle_), r, z, norm);
  }

  /// Collective. If it throws, the preconditioner stays as it was.
  void update(const basic_matrix<T>& stored) {
    if (stored.row_owners() != owners_)
      fail("the new matrix has other rows, or other owners, than the old one");
    const metering charged = meters.setup(0);
    setup_matrix<T> a(stored);
    const facts given = facts_of(a);
    if (pattern_hash(state_of(a).a, this->team.threads()) != pattern_) {
      fail("the new matrix has another pattern on rank ", this->team.rank(),
           "; build a new AMG for it");
    }
    install(setup_->updated(finest_level(basis_.of(std::move(a)))), given);
  }

  [[nodiscard]] bool restorable() const { return setup_->restorable(); }

  /// Collective, if `restorable`.
  void restore() {
    setup_->restore();
    report.operator_complexity = setup_->report.operator_complexity;
    std::copy(setup_->report.levels.begin() + 1, setup_->report.levels.end(),
              report.levels.begin() + 1);
  }

  level_meters meters;
  amg_report report;

 private:
  /// Of the caller's matrix.
  struct facts {
    bool hermitian;
    std::optional<traffic> messages;
  };

  static facts facts_of(const setup_matrix<T>& a) {
    check_relaxable(a, "AMG");
    const auto& stored = state_of(a).stored;
    return {asymmetry_of(a) < nearly_hermitian<T>,
            stored ? std::optional(stored->traffic()) : std::nullopt};
  }

  /// While the cycle converges slowly, it finds a smoother vector, on which another is built.
  template <class Build>
  void adapt(prepared_matrix<T>& p, const Build& build) {
    const double fast = 0.25;
    cycle_trial<T> best = try_cycle(p.b, setup_->cycle());
    for (int again = 0; again < 3 && best.rate > fast; ++again) {
      p.scale_by(best.smoother);
      amg_setup<T> next = build(p.b);
      cycle_trial<T> trial = try_cycle(p.b, next.cycle());
      if (!(trial.rate < best.rate)) return;
      setup_ = std::move(next);
      basis_ = p.basis;
      const double before = std::exchange(best, std::move(trial)).rate;
      if (best.rate > 0.9 * before) return;
    }
  }

  void install(amg_setup<T> setup, const facts& given) {
    any_operator<T> cycle = basis_.around(setup.cycle());
    amg_report described = setup.report;
    described.notes.insert(described.notes.begin(), notes_.begin(), notes_.end());
    if (given.messages) described.levels.front().traffic = *given.messages;
    sync_errors(this->team);
    setup_ = std::move(setup);
    cycle_ = std::move(cycle);
    report = std::move(described);
    this->traits = cycle_.traits();
    this->traits.hermitian &= given.hermitian;
  }

  ownership owners_;
  std::uint64_t pattern_;
  change_of_basis<T> basis_;
  std::vector<std::string> notes_;
  std::optional<amg_setup<T>> setup_;
  any_operator<T> cycle_;
};

}  // namespace sparloom::detail
