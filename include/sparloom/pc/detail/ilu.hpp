#pragma once

// The definition of `pc::ilu::build`.

#include <algorithm>
#include <memory>
#include <span>
#include <utility>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/pc/detail/ilu/gathered.hpp>
#include <sparloom/pc/ilu.hpp>

namespace sparloom {
namespace detail {

/// Local.
template <Scalar T>
void check_ilu_matrix(const setup_matrix<T>& a) {
  if (a.rows() != a.cols()) fail("ILU needs a square matrix, not ", a.rows(), " by ", a.cols());
  if (a.row_owners() != a.column_owners()) fail("ILU needs x and y to have the same owners");
  const std::span<const real_t<T>> norms = a.l1_norms();
  const auto bad = std::ranges::find_if_not(norms, [](real_t<T> norm) { return is_finite(norm); });
  if (bad == norms.end()) return;
  fail("ILU needs finite entries, but the absolute sum of row ",
       a.row_owners().begin(a.team().rank()) + (bad - norms.begin()), " (counted from 0) is ",
       *bad);
}

}  // namespace detail

template <Scalar T>
any_operator<T> pc::ilu::build(const setup_matrix<T>& a,
                               const setup_context<T>& /*context*/) const {
  return detail::agree(a.team(), [&] {
    check_options(a.team(), *this);
    detail::check_ilu_matrix(a);
    std::shared_ptr<detail::operator_state<T>> made;
    if (ranks && *ranks < a.team().size()) {
      made = std::make_shared<detail::gathered_ilu<T>>(a, detail::group_owners(a, *ranks), *this);
    } else {
      made = std::make_shared<detail::schwarz_ilu<T>>(a, *this);
    }
    return any_operator<T>(std::move(made));
  });
}

}  // namespace sparloom
