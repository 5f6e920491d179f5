#pragma once

// Checks that the suites of distributed matrices share. All are collective.

#include <array>
#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <sparloom/matrix/detail/basic_matrix.hpp>

#include "support/catch.hpp"
#include "support/team.hpp"
#include "support/whole_matrix.hpp"

namespace test {

inline constexpr std::array partitioners{"bra", "bca", "bba", "bba-aligned", "summa"};
inline constexpr std::array transports{"p2p", "collective",     "put",     "get",
                                       "tap", "tap-collective", "tap-put", "tap-get"};

/// All ranks, with this one counted as being on `node`.
inline sparloom::mpi::team on_node(int node) {
  return sparloom::mpi::team(world().communicator(), {.threads = world().threads(), .node = node});
}

/// Multiplies twice, so that anything left over from the first product shows in the second.
template <class T>
void check_product(const sparloom::basic_matrix<T>& a, const whole_matrix<T>& whole) {
  const int rank = a.team().rank();
  for (const int seed : {1, 2}) {
    const auto x = small_numbers<T>(whole.cols, seed);
    auto y = a.make_vector(std::numeric_limits<sparloom::real_t<T>>::quiet_NaN());
    a.apply(part_of(x, a.column_owners(), rank), y);
    REQUIRE(y == part_of(whole.times(x), a.row_owners(), rank));
  }
}

/// The message of the `error` that `action` must throw, alike, on every rank of `team`.
inline std::string refusal(const sparloom::any_team& team, const std::function<void()>& action) {
  std::string message;
  try {
    action();
  } catch (const sparloom::error& refused) {
    message = refused.what();
  }
  REQUIRE_FALSE(message.empty());
  const auto digests = sparloom::detail::gather_each(team, std::hash<std::string>{}(message));
  REQUIRE(digests == std::vector(team.size(), digests.front()));
  return message;
}

}  // namespace test
