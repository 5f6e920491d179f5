#pragma once

// What code outside the library needs to keep the error contract: one rank's exception becomes
// every rank's `error`, and no rank is left waiting. docs/contract.md has the rules.

#include <concepts>
#include <type_traits>

#include <sparloom/comm/detail/collectives.hpp>

namespace sparloom {

/// Returns `body()`, or throws the same `error` on every rank if `body` throws on any. `body` may
/// throw anywhere, as long as it communicates only through the library's collective functions.
///
/// Collective. Borrows `body` until it returns.
template <std::invocable Body>
auto collectively(const any_team& team, const Body& body) {
  return detail::agree(team, body);
}

/// An integer or a floating-point number. Reductions return it as `std::int64_t` or `double`.
template <class V>
concept Number = std::is_arithmetic_v<V>;

/// The sum of the ranks' values. Collective. Inside `collectively`, it throws the `error` of a rank
/// that has failed before it. Borrows nothing.
template <Number V>
auto sum_over_ranks(const any_team& team, V value) {
  return detail::sum_all(team, value);
}

/// The least of the ranks' values. Collective; throws like `sum_over_ranks`.
template <Number V>
auto min_over_ranks(const any_team& team, V value) {
  return detail::min_all(team, value);
}

/// The greatest of the ranks' values. Collective; throws like `sum_over_ranks`.
template <Number V>
auto max_over_ranks(const any_team& team, V value) {
  return detail::max_all(team, value);
}

}  // namespace sparloom
