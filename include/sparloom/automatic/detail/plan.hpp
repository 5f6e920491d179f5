#pragma once

// The choice of methods as data: from what is known of a matrix to a sequence of steps. All is
// local, and rests on numbers that are the same on every rank.

#include <algorithm>
#include <optional>
#include <vector>

#include <sparloom/automatic/detail/work.hpp>
#include <sparloom/pc/ilu.hpp>

namespace sparloom::detail {

/// What the caller has settled, and what the machine offers.
struct resources {
  std::optional<krylov_method> method{};
  bool given_preconditioner = false;
  bool tuned_amg = false;  ///< its options are given, and it applies
  bool has_modes = false;  ///< or coordinates
  bool has_gradient = false;
  bool direct_allowed = false;
  bool direct_present = false;
  double copies = 1e3;  ///< how many times A's entries fit in one rank's memory

  [[nodiscard]] bool preconditioner_named() const { return given_preconditioner || tuned_amg; }
  [[nodiscard]] bool may_factor() const {
    return direct_allowed && direct_present && !method && !preconditioner_named();
  }
};

enum class pc_kind {
  none,
  jacobi,
  amg,
  flow_amg,     ///< classical, with coarse points that follow only the main direction of the flow
  penalty_amg,  ///< on softened links, between exact solves for their rows
  wave_amg,     ///< on the shifted Laplacian, down to the last level that resolves the wave
  ilu,
  threshold_ilu,  ///< with matching and pivoting, on each rank's overlapping subdomain
  gathered_ilu,   ///< the same on one rank, with no coupling left out
  cpr,
  field_split,
  diagonal_split,  ///< which is definite
  ams,
  direct,
  given
};

enum class reason {
  named,
  tuned,
  gradient,
  wave,
  penalties,
  expander,
  definite,
  nearly_definite,
  cg_failed,
  fields,
  saddle_point,
  not_definite,
  cells,
  wide_graph,
  no_structure,
  whole_matrix,
  nothing_definite,
  small,
  cheaper,
  reused,
  last_resort,
  least_slow
};

enum class condition {
  always,
  cg_failed,  ///< the step before has found that CG does not apply; its preconditioner stays
  cheaper     ///< than any way of iterating
};

/// Whether a method's last stretch shows the error. A preconditioner may be blind to a few modes.
enum class trust { if_multigrid, always, never };

struct step {
  pc_kind kind;
  krylov_method method;
  reason why;
  /// Expected for its setup and solve, in products with A. The direct solver's needs an analysis.
  std::optional<double> work;
  double application = 1;  ///< of the preconditioner, likewise, unless that tells
  int restart = 30;
  condition when = condition::always;
  double drop_tolerance = 0;
  double fill = 10;
  trust trusted = trust::if_multigrid;
  bool suits_gmres = true;  ///< whether GMRES should go on with its preconditioner if CG fails

  /// Whether a direct step is taken before any iteration was seen to be slow.
  [[nodiscard]] bool is_by_choice() const { return why == reason::small || why == reason::reused; }

  // In these two, `multigrid` tells whether its preconditioner has turned out to be an `amg`.

  [[nodiscard]] bool is_trusted(bool multigrid) const {
    return trusted == trust::if_multigrid ? multigrid : trusted == trust::always;
  }

  /// An AMG that is named restarts as the plan's own does.
  [[nodiscard]] int restart_for(bool multigrid) const {
    return why == reason::named && multigrid ? 30 : restart;
  }
};

struct solve_plan {
  std::vector<step> steps;
  double analysis = 0;    ///< the work of learning the direct solver's, in products with A
  double negligible = 0;  ///< work that no user would notice, likewise
  bool resumed = false;   ///< whether its first step has served a matrix of this kind
};

/// For a matrix that is `nearly_definite`.
inline void add_steps_for_diffusion(const matrix_profile& a, const resources& given,
                                    std::vector<step>& steps) {
  using enum krylov_method;
  if (a.expander) {
    steps.push_back({pc_kind::jacobi, cg, reason::expander, 100, 0.2});
    steps.back().trusted = trust::always;
    steps.back().suits_gmres = false;
  }
  if (a.penalties) {
    steps.push_back({pc_kind::penalty_amg, cg, reason::penalties, 400, 9});
    steps.back().suits_gmres = false;
  }
  const bool lacks_modes = (a.block_size > 2 || a.curl_like) && a.hermitian && !given.has_modes;
  double work = lacks_modes || a.wave > 0 ? 600 : 300;
  if (a.penalties) work = 2500;
  steps.push_back({pc_kind::amg, a.hermitian ? cg : gmres,
                   a.hermitian ? reason::definite : reason::nearly_definite, work, 5});
}

/// For a matrix that has a diagonal but is not definite, by rising expected work. ILU's iterations
/// grow with the radius of the graph.
inline void add_steps_for_convection(const matrix_profile& a, std::vector<step>& steps) {
  using enum krylov_method;
  const auto add = [&steps, first = std::ssize(steps)](const step& s) {
    steps.insert(
        std::ranges::upper_bound(steps.begin() + first, steps.end(), s.work, {}, &step::work), s);
  };
  add({pc_kind::ilu, a.hermitian ? gmres : bicgstab, reason::not_definite, 100 + 4 * a.radius});
  if (a.block_size > 1 && !a.hermitian) add({pc_kind::cpr, gmres, reason::cells, 400, 5});
  if (!a.weak_diagonal && !a.hermitian && !a.nearly_definite())
    add({pc_kind::flow_amg, bicgstab, reason::wide_graph, 500, 5});
}

/// It goes before AMG where that would take the fields for the components of nodes.
inline void add_field_split(const matrix_profile& a, const resources& given,
                            std::vector<step>& steps) {
  using enum krylov_method;
  steps.insert(a.unlike_fields && !given.has_gradient ? steps.begin() : steps.end(),
               {given.method == minres ? pc_kind::diagonal_split : pc_kind::field_split, gmres,
                a.has_fields ? reason::fields : reason::saddle_point,
                600 + std::min(100 * a.schur_terms / a.nnz, 2e4), 6, 100});
}

/// The steps that assume no structure.
inline void add_threshold_ilus(const matrix_profile& a, const resources& given,
                               std::vector<step>& steps) {
  using enum krylov_method;
  const auto gathered = [&](double drop_tolerance, double fill) {
    steps.push_back(
        {pc_kind::gathered_ilu, gmres, reason::whole_matrix,
         1.6 * threshold_ilu_work(a, fill, given.may_factor()) * std::max(a.cores / 2, 1.0), 1, 100,
         condition::always, drop_tolerance, fill});
  };
  const bool gathers = a.nnz <= pc::ilu::most_gathered_entries && given.copies >= 10;
  if (!gathers || !a.weak_diagonal || a.nnz > 2e6) {
    steps.push_back({pc_kind::threshold_ilu, gmres, reason::no_structure,
                     threshold_ilu_work(a, 10, given.may_factor()), 1, 100, condition::always,
                     1e-4});
  }
  if (gathers) gathered(1e-5, 10);
  if (gathers && given.copies >= 20) gathered(1e-9, 20);
}

/// From the most promising to the strongest.
inline std::vector<step> iterative_steps(const matrix_profile& a, const resources& given) {
  using enum krylov_method;
  const krylov_method usual = a.hermitian ? cg : gmres;
  if (given.tuned_amg) return {{pc_kind::amg, usual, reason::tuned, 300, 5}};
  if (given.given_preconditioner) {
    const bool definite = !a.mixed_signs && !a.zero_diagonal;
    return {{pc_kind::given, definite ? usual : gmres, reason::named, 300, 1, 100}};
  }
  std::vector<step> steps;
  const bool is_wave = a.wave > 0 && a.complex;
  if (given.has_gradient) {
    steps.push_back({pc_kind::ams, usual, reason::gradient, 600, 10, 100});
    steps.back().trusted = trust::always;
  } else if (is_wave) {
    steps.push_back({pc_kind::wave_amg, gmres, reason::wave, 2000, 8, 100});
    steps.back().trusted = trust::never;
  } else if (a.nearly_definite()) {
    add_steps_for_diffusion(a, given, steps);
  }
  if ((a.saddle_point && !is_wave) || a.unlike_fields || (a.has_fields && !a.nearly_definite())) {
    add_field_split(a, given, steps);
  }
  // A wave converges slowly at first, which is no reason to try what suits a flow.
  if (!given.has_gradient && !is_wave && !a.zero_diagonal &&
      (!a.hermitian || (a.mixed_signs && !a.weak_diagonal)))
    add_steps_for_convection(a, steps);
  add_threshold_ilus(a, given, steps);
  return steps;
}

/// The steps whose preconditioner suits the `method`, with that method.
inline void impose(krylov_method method, bool keeps_all, std::vector<step>& steps) {
  using enum krylov_method;
  if (needs_hermitian(method) && !keeps_all) {
    std::erase_if(
        steps, [](const step& s) { return s.method != cg && s.kind != pc_kind::diagonal_split; });
    if (steps.empty()) steps = {{pc_kind::none, cg, reason::nothing_definite, 100, 0}};
  }
  for (step& s : steps) s.method = method;
}

inline solve_plan make_plan(const matrix_profile& a, const resources& given) {
  solve_plan plan{.steps = iterative_steps(a, given),
                  .analysis = a.products(a.cores * ordering_entries(a)),  // the other cores wait
                  .negligible = a.products(5e7)};
  std::vector<step>& steps = plan.steps;
  if (given.method) {
    impose(*given.method, given.preconditioner_named(), steps);
    return plan;
  }
  const auto with_cg = std::ranges::find_if(
      steps, [](const step& s) { return s.method == krylov_method::cg && s.suits_gmres; });
  if (with_cg != steps.end()) {
    step& retry = *steps.insert(with_cg + 1, step(*with_cg));
    retry.method = krylov_method::gmres;
    retry.why = reason::cg_failed;
    retry.restart = 100;
    retry.when = condition::cg_failed;
  }
  constexpr double fills_entirely = 1e5;  // rows, from which a random graph is not worth ordering
  if (given.may_factor() && !(a.expander && a.rows > fills_entirely)) {
    steps.push_back({pc_kind::direct, krylov_method::gmres, reason::cheaper, std::nullopt, 1, 10,
                     condition::cheaper});
    // Hints are checked only by the methods that use them.
    if (is_small(a) && !given.has_modes && !given.has_gradient && !a.has_fields) {
      steps.back().why = reason::small;
      steps.back().when = condition::always;
      std::rotate(steps.begin(), steps.end() - 1, steps.end());
    }
  }
  return plan;
}

/// Whether a first step is known to suit without a trial.
inline bool is_sure(const step& s, const matrix_profile& a, const resources& given) {
  if (given.preconditioner_named() || s.kind == pc_kind::direct) return true;
  if (!a.hermitian || a.wave > 0) return false;
  return s.kind == pc_kind::ams ||
         (s.kind == pc_kind::amg && (given.has_modes || (a.block_size == 1 && !a.curl_like)));
}

/// For a matrix of the same kind as an earlier one: the plan begins at the step that served that.
inline void resume_at(const step& served, solve_plan& plan) {
  std::vector<step>& steps = plan.steps;
  const auto same = std::ranges::find_if(steps, [&](const step& s) {
    return s.kind == served.kind && s.drop_tolerance == served.drop_tolerance;
  });
  if (same == steps.end()) return;
  plan.resumed = true;
  same->when = condition::always;
  if (same->kind == pc_kind::direct) {
    std::rotate(steps.begin(), same, same + 1);
  } else {
    steps.erase(steps.begin(), same);
  }
}

}  // namespace sparloom::detail
