#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <exception>
#include <functional>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <utility>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/operator.hpp>
#include <sparloom/solve/result.hpp>
#include <sparloom/solve/vectors.hpp>

namespace sparloom {

/// A rank's entries of a vector, such as a `std::vector` or a `std::span`.
template <class R>
concept Vector = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    Scalar<std::ranges::range_value_t<R>>;

/// No preconditioner.
struct identity {
  void apply(const auto& x, auto y) const { std::ranges::copy(x, y.begin()); }
};

namespace detail {

/// An operator without its type, borrowed. It is empty for the identity.
template <Scalar T>
using linear_map = std::function<void(std::span<const T>, std::span<T>)>;

template <Scalar T, Operator<T> O>
linear_map<T> map_of(O& a) {
  if constexpr (std::same_as<std::remove_const_t<O>, identity>) {
    return {};
  } else if constexpr (requires(std::span<T> v) { a.apply(v, v, unchecked); }) {
    return [&a](std::span<const T> x, std::span<T> y) { a.apply(x, y, unchecked); };
  } else {
    return [&a](std::span<const T> x, std::span<T> y) { a.apply(x, y); };
  }
}

template <class O>
any_team team_of([[maybe_unused]] const O& a) {
  if constexpr (requires { a.team(); }) {
    return a.team();
  } else {
    return self{};
  }
}

/// Local. Refuses an operator that knows its size and does not map `length` entries to as many.
template <class O>
void check_square([[maybe_unused]] const O& a, [[maybe_unused]] std::size_t length,
                  [[maybe_unused]] std::string_view name, [[maybe_unused]] int rank) {
  if constexpr (requires { a.rows() != a.cols(); }) {
    if (a.rows() != a.cols()) fail(name, " is ", a.rows(), " x ", a.cols(), ", not square");
  }
  if constexpr (requires { a.local_rows() != a.local_cols(); }) {
    if (std::cmp_not_equal(length, a.local_rows()) || std::cmp_not_equal(length, a.local_cols())) {
      fail("b has ", length, " entries on rank ", rank, ", but ", name, " has ", a.local_rows(),
           " rows and ", a.local_cols(), " columns there");
    }
  }
}

/// What every iterative solver shares: the system, the reductions and the decision to stop.
///
/// Residuals are scaled by a power of two that brings b near 1, so that no norm overflows or
/// underflows. A solver branches only on values from `reduce`. An exception from an operator or the
/// monitor waits for the next reduction, where every rank learns of it.
template <Scalar T>
class solve_session {
 public:
  using real = real_t<T>;

  /// Collective.
  solve_session(any_team team, linear_map<T> a, linear_map<T> m, std::span<const T> b,
                std::span<T> x, const solve_options& options)
      : loops(std::ssize(b), team.threads()),
        team_(std::move(team)),
        a_(std::move(a)),
        m_(std::move(m)),
        b_(b),
        x_(x),
        options_(options) {
    check_arguments();
    scale_ = normaliser<real>(max_all(team_, loops.largest(b.data())));
    const auto square = [b = b.data(), s = scale_](entry_index i) {
      return real_product(s * b[i], s * b[i]);
    };
    b_norm_ = std::sqrt(sum_all(team_, loops.sum(square)));
    if (b_norm_ == 0) std::ranges::fill(x, T{});
    x_is_zero_ = !on_any_rank(team_, std::ranges::any_of(x, [](T v) { return v != T{}; }));
  }

  /// Collective. Call it once the solver has allocated its vectors.
  void begin() const { checkpoint(team_); }

  [[nodiscard]] const solve_options& options() const { return options_; }
  [[nodiscard]] bool preconditioned() const { return static_cast<bool>(m_); }
  [[nodiscard]] bool fixed_steps() const { return options_.fixed_steps.has_value(); }

  /// x, and the factor that turns a correction from scaled residuals into one for x.
  [[nodiscard]] T* x() const { return x_.data(); }
  [[nodiscard]] real unscale() const { return 1 / scale_; }

  void multiply(const T* in, T* out) { apply(a_, in, out); }
  void precondition(const T* in, T* out) { apply(m_, in, out); }

  /// Collective. The sums of `mine` over the ranks, in one message.
  template <class... Doubles>
  std::array<double, sizeof...(Doubles)> reduce(Doubles... mine) {
    std::array<double, sizeof...(Doubles) + 2> values{mine..., failure_ ? 1.0 : 0.0,
                                                      wants_to_stop_ ? 1.0 : 0.0};
    team_.reduce(values, reduction::sum);
    if (values[sizeof...(Doubles)] != 0) {
      if (failure_) std::rethrow_exception(failure_);
      checkpoint(team_);  // meets the vote of the rank that has just thrown
    }
    must_stop_ = values.back() != 0;
    std::array<double, sizeof...(Doubles)> sums{};
    std::copy_n(values.begin(), sums.size(), sums.begin());
    return sums;
  }

  /// Collective. Puts the scaled true residual in `r`, and returns its squared norm.
  double true_residual(T* r) {
    const bool skip_product = x_is_zero_ && iterations_ == 0;
    if (!skip_product) multiply(x(), r);
    const auto [square] = reduce(loops.sum([=, b = b_.data(), s = scale_](entry_index i) {
      r[i] = s * (skip_product ? b[i] : b[i] - r[i]);
      return real_product(r[i], r[i]);
    }));
    true_residual_ = relative(square);
    measured_at_ = iterations_;
    return square;
  }

  /// After `true_residual`: why to stop now, if there is a reason. A solver goes on from a true
  /// residual by restarting, which is worth it only while each round gains something.
  [[nodiscard]] std::optional<status> verdict() {
    constexpr double least_gain = 0.9;
    if (!std::isfinite(true_residual_)) return status::non_finite;
    if (fixed_steps()) return true_residual_ == 0 ? status::converged : interruption();
    if (true_residual_ <= options_.rtol) return status::converged;
    if (const auto reason = interruption()) return reason;
    if (true_residual_ > least_gain * std::exchange(last_round_, true_residual_)) {
      return status::stagnation;
    }
    return std::nullopt;
  }

  /// Counts an iteration that has changed x, and shows the monitor its running squared residual.
  void count_iteration(double square) {
    ++iterations_;
    if (!options_.monitor) return;
    attempt([&] { wants_to_stop_ |= !options_.monitor({iterations_, relative(square)}); });
  }

  /// Whether a running squared residual is small enough to be worth confirming.
  [[nodiscard]] bool looks_converged(double square) const {
    if (fixed_steps()) return square == 0;
    return relative(square) <=
           std::max<double>(options_.rtol, std::numeric_limits<real>::epsilon() / 4);
  }

  /// A limit that has been reached, or a monitor's wish as of the last `reduce`.
  [[nodiscard]] std::optional<status> interruption() const {
    if (must_stop_ || iterations_ == options_.fixed_steps) return status::stopped;
    if (!fixed_steps() && iterations_ >= options_.max_iterations) return status::iteration_limit;
    return std::nullopt;
  }

  /// Collective. The result of stopping for `reason`, unless x turns out to be good enough.
  solve_result conclude(status reason, T* scratch) {
    if (measured_at_ != iterations_) true_residual(scratch);
    return {true_residual_ <= options_.rtol ? status::converged : reason, iterations_,
            true_residual_};
  }

  vector_loops loops;

 private:
  void check_arguments() const {
    if (x_.size() != b_.size()) {
      fail("x has ", x_.size(), " entries on rank ", team_.rank(), ", but b has ", b_.size());
    }
    check_distinct<T>(b_, x_, "b and x", team_.rank());
    if (std::isnan(options_.rtol) || options_.rtol < 0)
      fail("rtol is ", options_.rtol, ", not a number from 0 up");
    if (options_.max_iterations < 0) fail("max_iterations is negative: ", options_.max_iterations);
    if (options_.fixed_steps.value_or(0) < 0) fail("fixed_steps is negative");
    require_same(team_, options_.rtol, "rtol");
    require_same(team_, options_.max_iterations, "max_iterations");
    require_same(team_, options_.fixed_steps.value_or(-1), "fixed_steps");
    require_same(team_, preconditioned(), "whether there is a preconditioner");
  }

  [[nodiscard]] double relative(double square) const {
    return square == 0 ? 0 : std::sqrt(square) / b_norm_;
  }

  void apply(const linear_map<T>& map, const T* in, T* out) {
    if (!map) return loops.for_each([=](entry_index i) { out[i] = in[i]; });
    attempt([&] { map({in, b_.size()}, {out, b_.size()}); });
  }

  template <class F>
  void attempt(const F& f) {
    try {
      f();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  any_team team_;
  linear_map<T> a_;
  linear_map<T> m_;
  std::span<const T> b_;
  std::span<T> x_;
  const solve_options& options_;
  real scale_ = 1;
  double b_norm_ = 0;
  bool x_is_zero_ = false;
  int iterations_ = 0;
  int measured_at_ = -1;
  double true_residual_ = 0;
  double last_round_ = std::numeric_limits<double>::infinity();
  bool wants_to_stop_ = false;
  bool must_stop_ = false;
  std::exception_ptr failure_;
};

/// Collective. Checks the arguments of a solve and runs `method(session)` on them.
template <Scalar T, class A, class M, class Method>
solve_result run_solver(A& a, M& m, std::span<const T> b, std::span<T> x,
                        const solve_options& options, const Method& method) {
  const any_team team = team_of(a);
  return agree(team, [&] {
    check_square(a, b.size(), "the matrix", team.rank());
    check_square(m, b.size(), "the preconditioner", team.rank());
    solve_session<T> session(team, map_of<T>(a), map_of<T>(m), b, x, options);
    return method(session);
  });
}

}  // namespace detail
}  // namespace sparloom
