#pragma once

// The definition of `multigrid`.

#include <memory>
#include <vector>

#include <sparloom/solve/detail/multigrid/v_cycle.hpp>
#include <sparloom/solve/detail/smoother.hpp>

namespace sparloom {
namespace detail {

/// Local.
template <Scalar T>
void check_levels(const std::vector<mg_level<T>>& levels, const any_operator<T>& coarse) {
  for (std::size_t l = 0; l < levels.size(); ++l) {
    const local_index fine = levels[l].a.local_rows();
    const local_index below =
        l + 1 < levels.size() ? levels[l + 1].a.local_rows() : coarse.local_rows();
    const auto check = [&](const basic_matrix<T>& m, const char* name, local_index rows,
                           local_index cols) {
      if (m.local_rows() == rows && m.local_cols() == cols) return;
      fail(name, " of level ", l, " is ", m.local_rows(), " x ", m.local_cols(), " on rank ",
           coarse.team().rank(), ", not ", rows, " x ", cols);
    };
    check(levels[l].a, "A", fine, fine);
    check(levels[l].p, "P", fine, below);
    check(levels[l].r, "R", below, fine);
  }
}

}  // namespace detail

template <Scalar T>
multigrid<T>::multigrid(const std::vector<mg_level<T>>& levels, const any_operator<T>& coarse) {
  if (!coarse) detail::fail("a multigrid needs a coarse solver");
  any_operator<T>::operator=(any_operator<T>(detail::agree(coarse.team(), [&] {
    detail::require_same(coarse.team(), levels.size(), "the number of levels");
    detail::check_levels(levels, coarse);
    std::vector<std::shared_ptr<detail::cycle_stage<T>>> stages;
    stages.reserve(levels.size());
    for (const mg_level<T>& level : levels)
      stages.push_back(std::make_shared<detail::smoothed_stage<T>>(level, false));
    return std::make_shared<detail::v_cycle<T>>(std::move(stages), coarse);
  })));
}

}  // namespace sparloom
