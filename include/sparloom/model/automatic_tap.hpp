#pragma once

#include <cstddef>
#include <optional>

#include <sparloom/comm/transport.hpp>
#include <sparloom/model/detail/cost.hpp>

namespace sparloom {

/// `Inner` or `tap<Inner>`, whichever is faster. Each matrix chooses for itself when it is built,
/// and so does each level and transfer of an AMG; all ranks choose alike. Setup goes by `Inner`,
/// but for the route that the matrix already has.
///
/// Without a model the choice is a short trial, so it may differ between runs, and with it the
/// order in which partial sums are added.
template <Transport Inner>
struct automatic_tap {
  using team_type = typename Inner::team_type;
  static constexpr routing routes = routing::fastest;

  std::optional<machine> model{};
  Inner inner{};

  [[nodiscard]] auto open(const team_type& team, const plan& p, element_type element) const {
    return inner.open(team, p, element);
  }

  /// For the library's own use.
  [[nodiscard]] detail::route_model price() const {
    if (!model) return {};
    return [m = *model](const any_team& team, const detail::route& one, const detail::route& other,
                        detail::direction towards, std::size_t word) {
      detail::check_machine(m);
      return detail::cost_model(m, team.nodes()).favours(team, one, other, towards, word);
    };
  }
};

template <class Inner>
inline constexpr bool detail::opens_unchecked<automatic_tap<Inner>> =
    detail::opens_unchecked<Inner>;
template <class Inner>
inline constexpr bool detail::is_built_in<automatic_tap<Inner>> = detail::is_built_in<Inner>;

}  // namespace sparloom
