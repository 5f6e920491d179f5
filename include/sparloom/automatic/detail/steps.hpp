#pragma once

// Choosing the steps of a plan, and building them. Every decision rests on reduced values, so all
// ranks make it alike.

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/automatic/detail/report.hpp>
#include <sparloom/pc/amg.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/detail/surrogates.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/relaxation.hpp>
#include <sparloom/solve/krylov_solver.hpp>

namespace sparloom::detail {

/// One analysis of a matrix, its plan, and the step that is in use. Every function is collective
/// unless it says otherwise.
template <Scalar T>
class step_builder {
 public:
  /// It borrows the `options`. It begins with a step that has `served`, if that was for the same
  /// kind of matrix.
  step_builder(const basic_matrix<T>& a, const solver_options<T>& options,
               const std::optional<std::pair<step, reason>>& served = {})
      : system(a, options), given(options) {
    if (served && served->second == first_reason_) resume_at(served->first, plan);
  }

  /// Takes the first step, unless one is in use.
  void begin(const solve_options& options) {
    if (in_use) return;
    const int first_iterative = plan.steps[0].kind == pc_kind::direct ? 1 : 0;
    take(options.fixed_steps ? decision{action::take, first_iterative} : next_step());
  }

  decision next_step() {
    return analysed([&] { return decide(plan, past); });
  }

  /// Local. Returns false if there is no step to take.
  bool take(const decision& next) {
    if (next.action != action::take) return false;
    const bool keeps_preconditioner =
        in_use && next.step == *in_use + 1 && plan.steps[next.step].when == condition::cg_failed;
    in_use = next.step;
    if (next.why) current().why = *next.why;
    most_work_ = next.most_work;
    method.reset();
    if (!keeps_preconditioner) m = {};
    return true;
  }

  /// Makes `m` and the `method`. Returns why the step cannot be built, if it cannot.
  std::optional<std::string> build() {
    if (method) return std::nullopt;
    step& s = current();
    agree(team(), [&] {
      if (given.progress) given.progress(name_of(s.kind, given.preconditioner_name));
    });
    try {
      agree(team(), [&] {
        if (!m && s.kind == pc_kind::direct && !direct_.factor) analyse();
        lags = lags && m;
        if (!m && s.kind == pc_kind::direct) m = std::exchange(direct_.factor, {})();
        if (!m) m = preconditioner_of(s);
        if (m && s.method == krylov_method::cg && !given.method &&
            !(m.symmetric() && m.traits().fixed))
          s.method = krylov_method::gmres;
        if (!multigrid() && s.kind != pc_kind::direct) engine_of(system.a).fill_storage();
        method.emplace(s.method, system.dirichlet.product(), m);
      });
    } catch (const agreed_error& cause) {
      method.reset();
      if (uses_hints(s.kind)) throw;
      if (s.kind == pc_kind::direct) s.work = infinite_work;
      return cause.what();
    }
    return std::nullopt;
  }

  /// Before a solve, which so many others are known to follow. Returns whether it has moved to the
  /// direct step.
  bool factors_for_reuse(int following) {
    if (!in_use || current().kind == pc_kind::direct || solves == 0) return false;
    const decision next = analysed(
        [&] { return decide_on_reuse(plan, past, std::max(solves, following + 1), latest.work); });
    if (take(next)) return true;
    direct_.factor = {};  // which holds a copy of the matrix
    return false;
  }

  /// Takes `a` as the matrix. Returns whether there is a preconditioner, which it keeps.
  bool replace_matrix(const basic_matrix<T>& a) {
    const bool same_product =
        &engine_of(a) == &engine_of(system.a) && system.dirichlet.count() == 0;
    system.replace(a);
    lags = true;
    solves = 0;
    direct_.factor = {};
    if (!same_product || system.dirichlet.count() > 0) method.reset();
    return in_use && m;
  }

  /// Gives the preconditioner the matrix's values. Returns false if they call for a new one.
  bool update_preconditioner() {
    lags = !can_update() || !state_of(m)->update(system.rows(multigrid().has_value()));
    return !lags;
  }

  /// Local. The step in use, and the kind of matrix that it serves.
  [[nodiscard]] std::optional<std::pair<step, reason>> served() const {
    if (!in_use || has_factored_for_reuse()) return std::nullopt;
    return std::pair(plan.steps[*in_use], first_reason_);
  }

  /// Local. The report's entry for `s`, before it has run.
  [[nodiscard]] solve_attempt attempt_of(const step& s) const {
    return {std::string(to_string(s.method)),
            std::string(name_of(s.kind, given.preconditioner_name)),
            sentence_for(s, direct_.cost.factor_entries)};
  }

  /// These four are local.
  [[nodiscard]] bool can_update() const {
    return m && state_of(m)->info.updates && !has_factored_for_reuse();
  }
  [[nodiscard]] const any_team& team() const { return system.a.team(); }
  [[nodiscard]] step& current() { return plan.steps[*in_use]; }
  [[nodiscard]] std::optional<amg<T>> multigrid() const { return amg<T>::held_by(m); }

  analysed_system<T> system;
  const solver_options<T>& given;
  resources means = resources_of(team(), system.profile, given);
  solve_plan plan = make_plan(system.profile, means);

  std::optional<int> in_use;
  any_operator<T> m;
  bool lags = false;  ///< whether that was made of earlier values
  std::optional<krylov<T>> method;

  // What the solves so far have shown.
  int solves = 0;  ///< with these values
  std::vector<attempt> past;
  attempt_summary latest;
  obstacles met;

 private:
  /// Local. If so, new values have to earn their factors again.
  [[nodiscard]] bool has_factored_for_reuse() const {
    return in_use && plan.steps[*in_use].why == reason::reused;
  }

  /// What `choose` decides, after the analysis that it may ask for.
  template <class Choose>
  decision analysed(const Choose& choose) {
    const decision next = choose();
    if (next.action != action::analyse) return next;
    find_work(plan.steps[next.step]);
    return choose();
  }

  /// It is infinite if the analysis fails, or if the factors do not fit.
  void find_work(step& direct) {
    direct.work = infinite_work;
    sync_errors(team());  // so that no earlier failure is taken for that of the analysis
    try {
      agree(team(), [&] {
        analyse();
        const bool fits = direct_.cost.bytes < 0.8 * team_memory(team());
        if (fits) direct.work = system.profile.products(direct_.cost.factor_work);
        direct.application = system.profile.products(direct_.cost.solve_work);
        if (!fits) met.unmet_bytes = std::exchange(direct_, {}).cost.bytes;
      });
    } catch (const agreed_error&) {
      direct_ = {};
      direct.work = infinite_work;
    }
  }

  /// Later values need not be Hermitian because the first were.
  void analyse() {
    direct_ = analyse_direct(system.rows(false), system.profile.hermitian && !lags);
  }

  /// Local. Whether an error in the step's setup is about what the caller gave, and so is the
  /// solve's.
  [[nodiscard]] bool uses_hints(pc_kind kind) const {
    if (kind == pc_kind::field_split || kind == pc_kind::diagonal_split)
      return system.profile.has_fields || given.context.schur;
    return kind == pc_kind::amg || kind == pc_kind::ams || kind == pc_kind::given;
  }

  /// For any step but the direct one. Threshold ILU throws after `most_work_` products. AMG frees
  /// the rows as soon as it has read them, if it holds their only handle.
  any_operator<T> preconditioner_of(const step& s) {
    setup_matrix<T> rows = system.rows(s.kind == pc_kind::amg || s.kind == pc_kind::flow_amg);
    const matrix_profile& a = system.profile;
    const setup_context<T>& context = given.context;
    pc::amg<T> cycle{given.amg};
    pc::ilu threshold{.drop_tolerance = s.drop_tolerance, .fill = s.fill};
    const auto limit = [&](double cores) -> std::optional<double> {
      if (most_work_ == infinite_work) return std::nullopt;
      return most_work_ / a.products(a.nnz) / elimination_entries * cores / a.cores;
    };
    switch (s.kind) {
      case pc_kind::jacobi: return pc::relaxation{l1_jacobi{}}.build(rows);
      case pc_kind::flow_amg: cycle.options.strength = 0.5; [[fallthrough]];
      case pc_kind::amg:
        // The pipelined recurrences cannot use a float cycle.
        if (s.method == krylov_method::pipelined_cg &&
            given.amg.precision == amg_precision::automatic)
          cycle.options.precision = amg_precision::full;
        return cycle.build(std::move(rows), context);
      case pc_kind::wave_amg: return shifted_laplacian(rows, a.wave);
      case pc_kind::penalty_amg: return around_penalties(rows, cycle, context);
      case pc_kind::ilu: return pc::ilu{.block_size = a.block_size}.build(rows);
      case pc_kind::threshold_ilu:
        threshold.overlap = 1;
        threshold.most_work = limit(a.cores);
        return threshold.build(rows);
      case pc_kind::gathered_ilu:
        threshold.ranks = 1;
        threshold.most_work = limit(1);
        return threshold.build(rows);
      case pc_kind::cpr: return pc::cpr<T>{.block_size = a.block_size}.build(rows, context);
      case pc_kind::field_split: return pc::field_split<T>{}.build(rows, context);
      case pc_kind::diagonal_split:
        return pc::field_split<T>{.kind = pc::split_kind::diagonal}.build(rows, context);
      case pc_kind::ams: return pc::ams<T>{}.build(rows, context);
      case pc_kind::given: return given.preconditioner.build(rows, context);
      default: return {};
    }
  }

  reason first_reason_ = plan.steps.front().why;
  direct_analysis<T> direct_{};
  double most_work_ = infinite_work;  // that the setup of the step in use may take
};

}  // namespace sparloom::detail
