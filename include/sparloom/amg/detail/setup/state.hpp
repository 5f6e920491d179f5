#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/amg/detail/scaling/basis.hpp>
#include <sparloom/amg/detail/setup/cycle.hpp>
#include <sparloom/comm/check_options.hpp>

namespace sparloom::detail {

/// What an `amg` holds. Every function is collective unless it says otherwise.
template <Scalar T>
class amg_state final : public operator_state<T> {
 public:
  amg_state(setup_matrix<T> a, amg_options options, amg_parts<T> parts)
      : operator_state<T>(a.team(), a.local_rows()),
        meters(a.team(), options.profile),
        options_(std::move(options)),
        parts_(std::move(parts)),
        owners_(a.row_owners()),
        pattern_(state_of(a).norms().pattern) {
    this->info.multigrid = this->info.updates = true;
    check_options(this->team, options_);
    require_same(this->team, options_.profile, "profile", static_cast<bool>(parts_.coarsen),
                 "whether a coarsening is given");
    const bool gives = parts_.coarsen || parts_.smoother.type != 0 || parts_.smoothing_step ||
                       parts_.coarse || (this->team.size() > 1 && !state_of(a).net.routes.built_in);
    parts_.all_built_in = !on_any_rank(this->team, gives);
    build(std::move(a));
    options_.progress = {};  // which may refer to what the caller no longer has
  }

  void apply(const T* r, T* z, double norm) override {
    const metering charged = meters.solve(0);
    meters.count_cycle();
    apply_nested(*state_of(cycle_), r, z, norm);
  }

  any_operator<T> adjoint() override {
    return this->traits.hermitian && parts_.all_built_in ? this->handle() : cycle_.adjoint();
  }

  bool update(setup_matrix<T>&& a) override {
    return !on_any_rank(this->team, !has_pattern_of(a) || first_zero_diagonal(a) >= 0) &&
           update_if_suited(std::move(a));
  }

  fused_steps<T>* fused() override {
    return options_.profile ? nullptr : state_of(cycle_)->fused();
  }

  /// If it throws, the preconditioner stays as it was.
  void update_or_build(const basic_matrix<T>& stored) {
    if (stored.row_owners() != owners_)
      fail("the new matrix has other rows, or other owners, than the old one");
    setup_matrix<T> a(stored);
    if (!has_pattern_of(a)) {
      fail("the new matrix has another pattern on rank ", this->team.rank(),
           "; build a new AMG for it");
    }
    if (update_if_suited(std::move(a))) return;
    build(stored,
          "The values had changed too much for the old interpolation, so the update was a setup.");
  }

  /// Local.
  [[nodiscard]] bool restorable() const { return built_.cycle->restorable(); }

  /// If `restorable`.
  void restore() {
    ++this->revision;
    built_.cycle->restore();
    const amg_report& fuller = built_.cycle->report;
    report.operator_complexity = fuller.operator_complexity;
    std::copy(fuller.levels.begin() + 1, fuller.levels.end(), report.levels.begin() + 1);
  }

  level_meters meters;
  amg_report report;

 private:
  /// Of the caller's matrix.
  struct facts {
    bool hermitian = false;
    bool convective = false;
    std::optional<traffic> messages;  ///< of this rank
    std::vector<T> weights;
  };

  struct product_of_setup {
    std::unique_ptr<amg_cycle<T>> cycle;
    change_of_basis<T> basis;
    facts first;  ///< of the values for which the interpolation was made
    std::vector<std::string> notes;
  };

  /// Local.
  [[nodiscard]] bool has_pattern_of(const setup_matrix<T>& a) const {
    return state_of(a).norms().pattern == pattern_;
  }

  /// For a matrix that `has_pattern_of` the old one.
  bool update_if_suited(setup_matrix<T> a) {
    constexpr double tolerable = 0.3;
    const metering charged = meters.setup(0);
    const facts given = facts_of(a);
    if (given.convective != built_.first.convective || given.hermitian != built_.first.hermitian ||
        change_of_weights(this->team, given.weights, built_.first.weights) > tolerable)
      return false;
    auto next = std::make_unique<amg_cycle<T>>(*built_.cycle);
    if (!next->update(built_.basis.of(std::move(a)), options_)) return false;
    install({std::move(next), built_.basis, built_.first, built_.notes}, given);
    return true;
  }

  static facts facts_of(const setup_matrix<T>& a) {
    check_relaxable(a, "AMG");
    const auto& stored = state_of(a).stored;
    const matrix_analysis analysis(a);
    return {analysis.hermitian(), analysis.convective(),
            stored ? std::optional(engine_of(*stored).own_traffic()) : std::nullopt,
            sampled_weights(a)};
  }

  void build(setup_matrix<T> a, const char* why = nullptr) {
    const metering charged = meters.setup(0);
    const facts given = facts_of(a);
    const bool rescales = options_.rescale && !parts_.coarsen;
    prepared_matrix<T> p = prepare_matrix(std::move(a), options_, rescales);
    const level_form form =
        p.certain ? chosen_form(p.b, p.unknowns, parts_, options_) : level_form::general;
    if (rescales && form == level_form::general) p.improve_locality();
    if (rescales && form == level_form::coloured) p.bring_neighbours_together();
    auto cycle = std::make_unique<amg_cycle<T>>(
        p.certain ? std::move(p.b) : p.b, std::move(p.unknowns), parts_, options_, meters, form);
    product_of_setup made{std::move(cycle), p.basis, given, std::move(p.notes)};
    if (!p.certain) adapt(p, made);
    if (made.basis.scales && on_any_rank(this->team, std::ranges::any_of(made.basis.right, [](T v) {
                                           return v != T{1};
                                         }))) {
      made.notes.emplace_back(
          "AMG has rescaled the unknowns, so that its smooth vector is the constant.");
    }
    install(std::move(made), given, why);
  }

  /// While the cycle converges slowly, it finds a smoother vector, on which another is built.
  void adapt(prepared_matrix<T>& p, product_of_setup& made) {
    const double fast = 0.25;
    cycle_trial<T> best = try_cycle(p.b, made.cycle->apply);
    for (int again = 0; again < 3 && best.rate > fast; ++again) {
      p.scale_by(best.smoother);
      auto next =
          std::make_unique<amg_cycle<T>>(p.b, near_nullspace<T>{}, parts_, options_, meters);
      cycle_trial<T> trial = try_cycle(p.b, next->apply);
      if (!(trial.rate < best.rate)) return;
      made.cycle = std::move(next);
      made.basis = p.basis;
      const double before = std::exchange(best, std::move(trial)).rate;
      if (best.rate > 0.9 * before) return;
    }
  }

  void install(product_of_setup made, const facts& given, const char* note = nullptr) {
    any_operator<T> cycle = made.basis.around(made.cycle->apply);
    amg_report described = made.cycle->report;
    described.notes.insert(described.notes.begin(), made.notes.begin(), made.notes.end());
    if (note != nullptr) described.notes.emplace_back(note);
    const traffic messages = combined(this->team, given.messages.value_or(traffic{}));
    // That was the last checked reduction, so nothing may fail from here on.
    if (given.messages) described.levels.front().traffic = messages;
    this->info.weight = state_of(made.cycle->apply)->info.weight;
    ++this->revision;
    built_ = std::move(made);
    cycle_ = std::move(cycle);
    report = std::move(described);
    this->traits = cycle_.traits();
    this->traits.hermitian &= given.hermitian;
  }

  amg_options options_;
  amg_parts<T> parts_;
  ownership owners_;
  std::uint64_t pattern_;
  product_of_setup built_;
  any_operator<T> cycle_;
};

}  // namespace sparloom::detail
