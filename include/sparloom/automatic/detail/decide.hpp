#pragma once

// When to leave a step of the plan, and for which. These are pure functions of the residuals seen.

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/automatic/detail/plan.hpp>

namespace sparloom::detail {

/// Extrapolates the residuals of one pass of a method.
class convergence_forecast {
 public:
  /// With room for so many iterations, since `add` runs between a method's reductions.
  explicit convergence_forecast(int iterations = 0) {
    lowest_.reserve(std::min(iterations, 100'000) + 1);
  }

  void restart() { lowest_.clear(); }

  void add(double residual) {
    lowest_.push_back(lowest_.empty() ? residual : std::min(residual, lowest_.back()));
  }

  /// From the first iteration's residual down to `residual`, or to the lowest.
  [[nodiscard]] double digits(std::optional<double> residual = {}) const {
    if (lowest_.empty()) return 0;
    const double gained =
        std::log10(lowest_.front() / std::max(residual.value_or(lowest_.back()), 1e-16));
    return gained > 0 ? std::min(gained, 32.0) : 0;
  }

  /// The iterations still needed for `goal`, at the mean rate of the later two thirds so far.
  [[nodiscard]] double remaining(double goal) const {
    const std::size_t window = 2 * lowest_.size() / 3;
    if (window == 0) return infinite_work;
    if (lowest_.back() <= goal) return 0;
    const double gained = std::log(lowest_[lowest_.size() - 1 - window] / lowest_.back());
    const double needed = std::log(lowest_.back() / std::max(goal, 1e-16));
    return gained > 0 ? static_cast<double>(window) * needed / gained : infinite_work;
  }

  [[nodiscard]] double lowest() const { return lowest_.empty() ? 1 : lowest_.back(); }

  /// Whether the last third of the iterations has not halved the residual.
  [[nodiscard]] bool stalled() const {
    return lowest_.empty() || 2 * lowest_.back() > lowest_[2 * lowest_.size() / 3];
  }

 private:
  std::vector<double> lowest_;
};

enum class ending { running, setup_failed, not_definite, too_slow, failed };

/// Of an attempt that has ended by itself, with the status `s`.
constexpr ending ending_of(status s) {
  const bool rules_out_cg = s == status::indefinite_matrix ||
                            s == status::indefinite_preconditioner ||
                            s == status::nonhermitian_matrix ||
                            s == status::nonhermitian_preconditioner || s == status::breakdown;
  return rules_out_cg ? ending::not_definite : ending::failed;
}

/// What a solve has met, besides what its report says.
struct obstacles {
  double unmet_bytes = 0;    ///< of factors that do not fit
  bool at_rounding = false;  ///< as in `system_facts`
  bool bad_input = false;    ///< b or the first x is not finite
};

/// Whether no other step could do better than one that has come to this `end` by itself.
inline bool is_final(const solve_result& end, const solve_options& options, const obstacles& met,
                     const resources& given) {
  return end.succeeded() || end.status == status::inconsistent || end.status == status::stopped ||
         end.status == status::iteration_limit || options.fixed_steps || met.at_rounding ||
         met.bad_input || (given.method && ending_of(end.status) == ending::not_definite);
}

/// A step that has been taken. Its work is in products with A.
struct attempt {
  int step;
  ending end;
  double spent = 0;
  double remaining = infinite_work;  ///< as forecast, if it is running or was too slow
};

/// How the latest attempt went.
struct attempt_summary {
  bool final = false;  ///< no other method could have done better
  int iterations = 0;
  double digits = 0;  ///< gained after the first iteration
  double work = 0;    ///< of the iterations, in products with A
  double setup = 0;   ///< the work of building the preconditioner, in iterations
};

enum class action {
  proceed,  ///< with the step that is running
  analyse,  ///< learn the work of the direct `step`, and ask again
  take,     ///< the `step`, in place of any that is running
  stop
};

struct decision {
  detail::action action;
  int step = 0;
  std::optional<reason> why{};  ///< if it is not the step's own
  /// Its setup may take no more: the work of the best alternative whose work is known.
  double most_work = infinite_work;
};

/// The steps that are still open after the `past` attempts.
struct alternatives {
  alternatives(const solve_plan& plan, std::span<const attempt> past) {
    // A threshold ILU that has run out of work rules out the later ones, which drop less.
    const auto refused_ilu = [&](const attempt& made) {
      return made.end == ending::setup_failed && plan.steps[made.step].drop_tolerance > 0;
    };
    for (int k = static_cast<int>(plan.steps.size()) - 1; k >= 0; --k) {
      const step& s = plan.steps[k];
      const auto times = std::ranges::count(past, k, &attempt::step);
      const bool is_open = times == 0 && s.work != infinite_work &&
                           !(s.drop_tolerance > 0 && std::ranges::any_of(past, refused_ilu));
      if (is_open && s.when == condition::always) untried = k;
      if (is_open && s.when == condition::cheaper) direct = k;
      const auto slow = std::ranges::find(past, k, &attempt::step);
      if (times == 1 && slow->end == ending::too_slow && slow->remaining < slow_work) {
        least_slow = k;
        slow_work = slow->remaining;
      }
    }
    iterating =
        std::min(slow_work, untried ? plan.steps[*untried].work.value_or(0) : infinite_work);
  }

  /// The direct solver, if it takes less than `work`, or its analysis if that takes a third.
  [[nodiscard]] std::optional<decision> direct_within(const solve_plan& plan, double work) const {
    if (!direct) return std::nullopt;
    const std::optional<double> price = plan.steps[*direct].work;
    if (!price && 3 * plan.analysis <= work) return decision{action::analyse, *direct};
    if (!price || !(*price < work)) return std::nullopt;
    return decision{action::take, *direct,
                    iterating == infinite_work ? reason::last_resort : reason::cheaper};
  }

  /// The best way of iterating.
  [[nodiscard]] decision iterative(const solve_plan& plan) const {
    if (iterating == infinite_work) return {action::stop};
    if (iterating == slow_work) return {action::take, least_slow, reason::least_slow};
    if (!plan.steps[*untried].work) return {action::analyse, *untried};
    double most_work = slow_work;
    if (direct) most_work = std::min(most_work, plan.steps[*direct].work.value_or(infinite_work));
    // CG is sure to converge, and far sooner than its early residuals suggest.
    if (slow_work < infinite_work && plan.steps[least_slow].method == krylov_method::cg)
      most_work = std::min(most_work, 4 * iterating);
    return {action::take, *untried, {}, most_work};
  }

  std::optional<int> untried;  ///< the first
  std::optional<int> direct;
  int least_slow = 0;  ///< of those that were left once, if `slow_work` is finite
  double slow_work = infinite_work;
  double iterating = infinite_work;  ///< the work of the cheaper of `untried` and `least_slow`
};

/// What to do next. Only the last of the `past` attempts may be running.
///
/// With W the work of the next step, a method is left when spent > W / 3 and remaining > 2 W. The
/// direct solver cuts in wherever it is cheaper than going on. Nothing follows exact factors that
/// fail, unless they came before any iteration was seen to be slow.
inline decision decide(const solve_plan& plan, std::span<const attempt> past) {
  constexpr double dear = 600;        // a first step, in products, before which factors are weighed
  constexpr double very_dear = 1000;  // the same where their analysis is not negligible
  const alternatives open(plan, past);
  const decision next = open.direct_within(plan, std::max(open.iterating, plan.negligible))
                            .value_or(open.iterative(plan));
  // The first step may fail, so where the analysis is negligible, factors may cost twice as much.
  if (past.empty() && (plan.resumed || open.iterating < dear)) return open.iterative(plan);
  if (past.empty() && plan.analysis <= plan.negligible)
    return open.direct_within(plan, 2 * open.iterating).value_or(next);
  if (past.empty()) return open.iterating >= very_dear ? next : open.iterative(plan);

  const attempt& last = past.back();
  const step& taken = plan.steps[last.step];
  const bool running = last.end == ending::running;
  if (taken.kind == pc_kind::direct && last.end != ending::setup_failed) {
    if (running && last.remaining < taken.work) return {action::proceed};
    return taken.is_by_choice() || taken.why == reason::least_slow ? open.iterative(plan)
                                                                   : decision{action::stop};
  }
  if (last.end == ending::not_definite && last.step + 1 < std::ssize(plan.steps) &&
      plan.steps[last.step + 1].when == condition::cg_failed)
    return {action::take, last.step + 1};
  if (!running) return next;
  const auto direct = open.direct_within(plan, std::min(last.remaining / 1.5, open.iterating));
  if (direct && 3 * last.spent > plan.analysis) return *direct;
  const bool returned_to = std::ranges::count(past, last.step, &attempt::step) > 1;
  const bool too_slow = 3 * last.spent > open.iterating && last.remaining / 2 > open.iterating;
  return too_slow && !returned_to ? next : decision{action::proceed};
}

/// Whether to factor a matrix with which the running step makes so many `solves`, of so much `work`
/// each. It does once the factors would have paid for themselves, which at worst doubles the work
/// of a caller who knew the count beforehand. An exact solve takes a second one as its check.
inline decision decide_on_reuse(const solve_plan& plan, std::span<const attempt> past,
                                double solves, double work) {
  const std::optional<int> direct = alternatives(plan, past).direct;
  if (!direct) return {action::proceed};
  const step& exact = plan.steps[*direct];
  // Before the analysis, exact solves are taken to cost 30 products, as on a mesh in 2D.
  const double hoped_for = solves * std::max(work - 30, work / 10);
  if (!exact.work)
    return {3 * plan.analysis <= hoped_for ? action::analyse : action::proceed, *direct};
  const bool pays = solves * (work - 2 * exact.application - 10) > *exact.work;
  return {pays ? action::take : action::proceed, *direct, reason::reused};
}

}  // namespace sparloom::detail
