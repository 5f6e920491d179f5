#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sparloom/automatic/advice.hpp>
#include <sparloom/automatic/ladder.hpp>
#include <sparloom/automatic/prescribed.hpp>
#include <sparloom/core/option_field.hpp>
#include <sparloom/solve/api/nullspace.hpp>

namespace sparloom::detail {

/// Local. Whether any option but those that describe the problem or the machine differs from its
/// default.
inline bool is_tuned(amg_options options) {
  amg_options usual{.block_size = options.block_size, .agglomerate = options.agglomerate};
  return !std::ranges::equal(fields_of(options), fields_of(usual), {}, &option_field::value,
                             &option_field::value);
}

/// One examination of a matrix, and the methods that it led to. Every function is collective unless
/// it says otherwise.
template <Scalar T>
class examined_system {
 public:
  /// It borrows `options`.
  examined_system(const basic_matrix<T>& a, const solver_options<T>& options)
      : a_(a), given_(options) {
    stopwatch clock;
    note_circumstances();
    setup_matrix<T> rows(a);
    check_square_owners(rows, "solve");
    scattered_ = find_scattering(rows);
    if (given_.find_nullspace) nullspace_ = find_nullspace(rows);
    system_.emplace(a, rows);
    first_rows_ = system_->reduced(std::move(rows), true);
    profile_ = examine(*first_rows_);
    profile_.has_fields = on_any_rank(
        team(), std::ranges::any_of(given_.context.fields, [](int f) { return f != 0; }));
    const auto later_rows = [this](bool for_amg) {
      std::optional<setup_matrix<T>> first = std::exchange(first_rows_, std::nullopt);
      if (first && (for_amg || system_->count() == 0)) {
        if (!for_amg) first_rows_ = first;
        return std::move(*first);
      }
      first.reset();
      return system_->reduced(a_, for_amg);
    };
    std::vector<candidate<T>> list = candidates();
    ladder_.emplace(system_->product(), later_rows, profile_, std::move(list), given_,
                    facts_.preconditioner_named);
    setup_seconds = clock.lap();
  }

  /// Goes on from the attempts and iterations that are in `so_far`.
  solve_report solve(std::span<const T> b, std::span<T> x, solve_options options,
                     const solve_report& so_far) {
    if (options.nullspace.dimension() == 0) options.nullspace = nullspace_;
    solve_report made = findings();
    made.attempts = so_far.attempts;
    made.iterations = so_far.iterations;
    made.setup_seconds = so_far.setup_seconds + std::exchange(setup_seconds, 0);
    made.nullspace_dimension = options.nullspace.dimension();
    if (system_->count() == 0) {
      ladder_->solve(b, x, options, made);
    } else {
      solve_reduced(b, x, options, made);
    }
    first_rows_.reset();
    conclude(made, options);
    return made;
  }

  /// Takes `a` as the matrix, and keeps the preconditioner. A matrix that had neither a nullspace
  /// nor prescribed rows is not searched for them: if it has any now, the solve is slow and starts
  /// over.
  void replace_matrix(const basic_matrix<T>& a) {
    stopwatch clock;
    const bool refilled = &engine_of(a) == &engine_of(a_);
    a_ = a;
    first_rows_.reset();
    if (nullspace_.dimension() > 0 || system_->count() > 0) {
      const setup_matrix<T> rows(a);
      if (given_.find_nullspace) nullspace_ = find_nullspace(rows);
      system_ = reduced_system<T>(a, rows);
    } else if (refilled) {
      return;
    } else {
      system_ = reduced_system<T>(a);
    }
    ladder_->replace_product(system_->product());
    setup_seconds += clock.lap();
  }

  /// Gives AMG the matrix's values. Returns false if they call for another hierarchy.
  bool update_multigrid() {
    stopwatch clock;
    const bool done = amg<T>(*ladder_->multigrid()).update_if_suited(system_->reduced(a_, true));
    setup_seconds += clock.lap();
    return done;
  }

  /// Runs CG on up to eight columns at once, if the method allows it. Returns each one's
  /// iterations.
  std::array<int, interleaved::width> head_start(std::span<const T> b, std::span<T> x, int columns,
                                                 const solve_options& options) {
    const bool singular = nullspace_.dimension() + options.nullspace.dimension() > 0;
    if (singular || options.fixed_steps || given_.adaptive) return {};
    stopwatch clock;
    column_batch<T>* batch = ladder_->batch(a_, options);
    setup_seconds += clock.lap();
    return batch != nullptr ? batch->advance(*system_, b, x, columns, options)
                            : std::array<int, interleaved::width>{};
  }

  /// What the examination has found, with advice. Local.
  [[nodiscard]] solve_report examined() const {
    solve_report made = findings();
    give_advice(missing_hint(profile_, facts_), scattered_, made);
    return made;
  }

  /// These two are local.
  [[nodiscard]] const any_team& team() const { return a_.team(); }
  [[nodiscard]] ladder<T>& attempts() { return *ladder_; }

  double setup_seconds = 0;  ///< that no report has counted yet

 private:
  /// Local.
  [[nodiscard]] solve_report findings() const {
    solve_report made;
    made.relative_residual = 1;
    made.solver = to_string(ladder_->first().method);
    made.preconditioner = ladder_->first().name;
    made.reason = ladder_->first().reason;
    made.asymmetry = profile_.asymmetry;
    made.prescribed_rows = system_->count();
    made.nullspace_dimension = nullspace_.dimension();
    if (made.prescribed_rows > 0)
      made.notes.push_back(text("The rows that hold only their diagonal, ", made.prescribed_rows,
                                " in all, are solved first and eliminated."));
    if (profile_.zero_diagonal)
      made.notes.emplace_back(
          "The diagonal has zeros, so AMG and relaxation do not apply to the whole matrix.");
    if (profile_.hermitian && profile_.mixed_signs)
      made.notes.emplace_back(
          "The diagonal has both signs, so the matrix is indefinite: GMRES applies, and CG does "
          "not.");
    if (profile_.triangular)
      made.notes.emplace_back(
          "The matrix is triangular. If it is meant to be symmetric, it lacks a triangle: a file's "
          "banner may wrongly say general.");
    return made;
  }

  void note_circumstances() {
    const auto anywhere = [&](const dense_rows<double>& table) {
      return on_any_rank(team(), !table.values.empty());
    };
    facts_.method_named = given_.method.has_value();
    facts_.has_modes = anywhere(given_.context.coordinates) ||
                       anywhere(given_.context.near_nullspace) ||
                       anywhere(given_.amg.coordinates) || anywhere(given_.amg.near_nullspace);
    facts_.has_gradient = given_.context.gradient.has_value();
    facts_.direct_allowed = given_.direct;
    facts_.direct_present = has_direct_solver<T>(team());
  }

  /// The choice, less whatever the caller has settled.
  std::vector<candidate<T>> candidates() {
    using enum krylov_method;
    const methods<T> use{profile_, given_};
    const bool tuned = !given_.preconditioner && !profile_.zero_diagonal && is_tuned(given_.amg);
    facts_.preconditioner_named = tuned || given_.preconditioner;
    std::vector<candidate<T>> list;
    if (tuned) {
      list = {use.amg("its options are given")};
    } else if (given_.preconditioner) {
      list = {use.named()};
    } else {
      constexpr double bytes_of_an_entry = 4 * (sizeof(T) + sizeof(local_index));  // with workspace
      list = choose_methods(
          profile_, given_,
          team_memory(team()) / team().size() / (bytes_of_an_entry * (profile_.nnz + 1)));
    }
    if (facts_.preconditioner_named && list.front().method == cg)
      list.push_back(use.gmres_instead_of_cg());
    if (!given_.method) return list;
    const bool symmetric =
        *given_.method != gmres && *given_.method != bicgstab && *given_.method != richardson;
    if (symmetric && !facts_.preconditioner_named) {
      std::erase_if(list,
                    [](const candidate<T>& c) { return c.method != cg && c.method != minres; });
      if (list.empty()) list = {use.symmetric_resort()};
    }
    std::erase_if(list, [](const candidate<T>& c) { return !c.preconditioner; });
    for (candidate<T>& c : list) c.method = *given_.method;
    return list;
  }

  /// The reduced system must meet rtol against its own right side. If that is the larger one, the
  /// solve goes on to rtol ‖b‖, where rounding allows it.
  void solve_reduced(std::span<const T> b, std::span<T> x, const solve_options& options,
                     solve_report& made) {
    constexpr double epsilon = std::numeric_limits<real_t<T>>::epsilon();
    const std::vector<T> rest = system_->right_side(b);
    const double b_norm = norm_of(team(), b);
    const double rest_norm = norm_of<T>(team(), rest);
    const double strict =
        b_norm < rest_norm ? 0.99 * options.rtol * b_norm / rest_norm : options.rtol;
    const auto iterate = [&](double rtol) {
      solve_options to = options;
      to.rtol = rtol;
      system_->clear(x);
      ladder_->solve(rest, x, to, made);
      system_->prescribe(b, x);
    };
    const bool surely_reachable = strict > 1e4 * epsilon || options.fixed_steps;
    iterate(surely_reachable ? strict : options.rtol);
    const auto floor = [&] { return epsilon * norm_of<T>(team(), system_->row_sizes(x)); };
    if (made.converged() && !surely_reachable &&
        std::max(options.rtol * b_norm, options.atol) > floor() / 100)
      iterate(strict);
    const bool reduced_met =
        made.converged() || (ladder_->at_rounding && made.relative_residual <= options.rtol);
    const solve_result whole = richardson(a_, b, x,
                                          {.rtol = options.rtol,
                                           .max_iterations = 0,
                                           .nullspace = options.nullspace,
                                           .atol = options.atol});
    made.relative_residual = whole.relative_residual;
    if (reduced_met) made.status = whole.converged() ? status::converged : status::rounding_limited;
  }

  void conclude(solve_report& made, const solve_options& options) {
    made.solver = made.attempts.back().solver;
    made.preconditioner = made.attempts.back().preconditioner;
    made.reason = made.attempts.back().reason;
    if (const std::optional<amg<T>>& m = ladder_->multigrid()) {
      made.amg = m->report();
      made.notes.insert(made.notes.end(), made.amg->notes.begin(), made.amg->notes.end());
      if (given_.amg.profile) made.profile = m->profile();
    }
    if (std::string split = description_of_split(ladder_->preconditioner()); !split.empty())
      made.notes.push_back("Field split: " + split + ".");
    facts_.unmet_bytes = ladder_->direct.unmet_bytes();
    facts_.at_rounding = ladder_->at_rounding;
    facts_.rtol = options.rtol;
    made.explanation = explanation_of(made, options.rtol);
    give_advice(advise(profile_, facts_, made), scattered_, made);
  }

  basic_matrix<T> a_;
  const solver_options<T>& given_;
  circumstances facts_;
  any_nullspace nullspace_;
  std::optional<reduced_system<T>> system_;
  std::optional<setup_matrix<T>> first_rows_;  // those that were examined, until AMG takes them
  matrix_profile profile_;
  std::optional<scattering> scattered_;
  std::optional<ladder<T>> ladder_;
};

}  // namespace sparloom::detail
