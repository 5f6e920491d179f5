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

/// A step that has been taken. Its work is in products with A.
struct attempt {
  int step;
  ending end;
  double spent = 0;
  double remaining = infinite_work;  ///< as forecast, if it is running or was too slow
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

  std::optional<int> untried;  ///< the first
  std::optional<int> direct;
  int least_slow = 0;  ///< of those that were left once, if `slow_work` is finite
  double slow_work = infinite_work;
  double iterating = infinite_work;  ///< the work of the cheaper of `untried` and `least_slow`
};

/// What to do next. Only the last of the `past` attempts may be running.
///
/// With W the work of the next step, a method is left when spent > W / 3 and remaining > 2 W. The
/// direct solver cuts in wherever it is cheaper than going on, and is analysed only when three
/// times the work of that is at stake. Nothing follows exact factors that fail.
inline decision decide(const solve_plan& plan, std::span<const attempt> past) {
  constexpr double worth_analysing_first = 1000;
  const alternatives open(plan, past);
  const std::optional<double> direct_work =
      open.direct ? plan.steps[*open.direct].work : infinite_work;
  const auto direct_within = [&](double work) -> std::optional<decision> {
    if (!direct_work && 3 * plan.analysis <= work) return decision{action::analyse, *open.direct};
    if (!direct_work || !(*direct_work < work)) return std::nullopt;
    return decision{action::take, *open.direct,
                    open.iterating == infinite_work ? reason::last_resort : reason::cheaper};
  };

  if (!past.empty()) {
    const attempt& last = past.back();
    const bool running = last.end == ending::running;
    if (plan.steps[last.step].kind == pc_kind::direct && last.end != ending::setup_failed)
      return {running && last.remaining < plan.steps[last.step].work ? action::proceed
                                                                     : action::stop};
    if (last.end == ending::not_definite && last.step + 1 < std::ssize(plan.steps) &&
        plan.steps[last.step + 1].when == condition::cg_failed)
      return {action::take, last.step + 1};
    if (running && 3 * last.spent > plan.analysis) {
      if (const auto direct = direct_within(std::min(last.remaining / 1.5, open.iterating)))
        return *direct;
    }
    if (running && (std::ranges::count(past, last.step, &attempt::step) > 1 ||
                    3 * last.spent <= open.iterating || last.remaining / 2 <= open.iterating))
      return {action::proceed};
  }
  if (!past.empty() || open.iterating >= worth_analysing_first) {
    if (const auto direct = direct_within(std::max(open.iterating, plan.negligible)))
      return *direct;
  }
  if (open.iterating == infinite_work) return {action::stop};
  if (open.iterating == open.slow_work) return {action::take, open.least_slow, reason::least_slow};
  return {plan.steps[*open.untried].work ? action::take : action::analyse,
          *open.untried,
          {},
          std::min(open.slow_work, direct_work.value_or(infinite_work))};
}

}  // namespace sparloom::detail
