#pragma once

#include <sparloom/comm/routers.hpp>
#include <sparloom/comm/transport.hpp>

namespace sparloom {

/// Topology-aware exchange: values are gathered on their node, cross to another node in one
/// message, and are scattered there, each step by `Inner`. No value crosses between two nodes
/// twice, and partial sums are added before they cross. It takes the place of the partitioner's own
/// stages, and carries the rows of sparse matrix products too. The team says what the nodes are.
template <Transport Inner>
struct tap {
  using team_type = typename Inner::team_type;
  static constexpr router::node_aware routes{};

  Inner inner{};

  [[nodiscard]] auto open(const team_type& team, const plan& p, element_type element) const {
    return inner.open(team, p, element);
  }
};

template <class Inner>
inline constexpr bool detail::opens_unchecked<tap<Inner>> = detail::opens_unchecked<Inner>;
template <class Inner>
inline constexpr bool detail::is_built_in<tap<Inner>> = detail::is_built_in<Inner>;

}  // namespace sparloom
