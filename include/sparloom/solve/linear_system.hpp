#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <functional>
#include <ranges>
#include <span>
#include <string_view>
#include <utility>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/operator.hpp>
#include <sparloom/solve/any_nullspace.hpp>
#include <sparloom/solve/any_operator.hpp>
#include <sparloom/solve/vector/batched_sums.hpp>

namespace sparloom {

namespace detail {

/// An operator without its type, borrowed. It is empty for the identity.
template <Scalar T>
using linear_map = std::function<void(std::span<const T>, std::span<T>)>;

/// The caller's own operator may use the team, as a checked `apply` or an inner solve does. A rank
/// that throws ahead of such a call must vote at once, where the others wait. So the operator runs
/// under `agree` for as long as it holds votes of its own; one that holds none costs nothing more.
template <Scalar T, Operator<T> O>
linear_map<T> map_of(O& a, [[maybe_unused]] const any_team& team) {
  if constexpr (std::same_as<std::remove_const_t<O>, identity>) {
    return {};
  } else if constexpr (requires(std::span<T> v) { a.apply(v, v, unchecked); }) {
    return [&a](std::span<const T> x, std::span<T> y) { a.apply(x, y, unchecked); };
  } else {
    return [&a, &team, votes = true](std::span<const T> x, std::span<T> y) mutable {
      const auto held_a_vote = [&] {
        const auto before = backend_of(team).votes;
        a.apply(x, y);
        return backend_of(team).votes != before;
      };
      votes = votes ? agree(team, held_a_vote) : held_a_vote();
    };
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

/// The operators of a solve and its reductions. A solver branches only on reduced values. An
/// exception from an operator or the monitor waits for the next reduction, where every rank learns
/// of it.
template <Scalar T>
class linear_system {
 public:
  /// The values that every reduction carries after the solver's own.
  static constexpr std::size_t flags = 2;

  /// Local. `singular` may be null, and is borrowed.
  linear_system(any_team team, entry_index size, linear_map<T> a, linear_map<T> m,
                projector<T>* singular)
      : loops(size, team.threads()),
        sums(size, team.threads()),
        team_(std::move(team)),
        a_(std::move(a)),
        m_(std::move(m)),
        singular_(singular) {}

  [[nodiscard]] const any_team& team() const { return team_; }
  [[nodiscard]] bool preconditioned() const { return m_ || singular_ != nullptr; }

  /// These three are collective.
  void multiply(const T* in, T* out) { apply(a_, in, out); }

  void precondition(const T* in, T* out) {
    apply(m_, in, out);
    remove_nullspace(out);
  }

  /// Returns the squared norm of what it has removed.
  double remove_nullspace(T* v) { return singular_ != nullptr ? singular_->remove_from(v) : 0; }

  /// Collective. Sums all but the last `flags` values over the ranks, in one message that travels
  /// while `meanwhile` runs.
  void reduce_in_place(std::span<double> values, const std::function<void()>& meanwhile = {}) {
    double& failures = values[values.size() - flags];
    failures = failure_ ? 1 : 0;
    values.back() = wants_to_stop_ ? 1 : 0;
    if (meanwhile) {
      backend_of(team_).sum_during(values, meanwhile);
    } else {
      team_.reduce(values, reduction::sum);
    }
    if (failures != 0) {
      if (failure_) share(team_, failure_);
      sync_errors(team_);  // meets the vote of the rank that has failed
    }
    must_stop_ = values.back() != 0;
  }

  /// Collective. The sums of `mine` over the ranks.
  template <std::size_t N>
  std::array<double, N> reduce(std::array<double, N> mine,
                               const std::function<void()>& meanwhile = {}) {
    std::array<double, N + flags> values{};
    std::ranges::copy(mine, values.begin());
    reduce_in_place(values, meanwhile);
    std::copy_n(values.begin(), N, mine.begin());
    return mine;
  }

  double reduce(double mine) { return reduce(std::array{mine})[0]; }

  vector_loops loops;
  batched_sums sums;

 protected:
  /// Local. Runs the caller's code, which returns false if it wants the solve to stop.
  template <class F>
  void attempt(const F& f) {
    try {
      wants_to_stop_ |= !f();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  /// Whether any rank wanted to stop, as of the last reduction.
  [[nodiscard]] bool must_stop() const { return must_stop_; }

 private:
  void apply(const linear_map<T>& map, const T* in, T* out) {
    if (!map) return loops.for_each([=](entry_index i) { out[i] = in[i]; });
    const auto size = static_cast<std::size_t>(loops.size());
    attempt([&] {
      map({in, size}, {out, size});
      return true;
    });
  }

  any_team team_;
  linear_map<T> a_;
  linear_map<T> m_;
  projector<T>* singular_;
  bool wants_to_stop_ = false;
  bool must_stop_ = false;
  std::exception_ptr failure_;
};

}  // namespace detail
}  // namespace sparloom
