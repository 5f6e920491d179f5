#pragma once

// The definition of `pc::ilu::build`.

#include <memory>

#include <sparloom/comm/check_options.hpp>
#include <sparloom/pc/api/ilu.hpp>
#include <sparloom/pc/ilu/gathered.hpp>

namespace sparloom {
namespace detail {

/// Local.
template <Scalar T>
void check_ilu_matrix(const setup_matrix<T>& a) {
  if (a.rows() != a.cols()) fail("ILU needs a square matrix, not ", a.rows(), " by ", a.cols());
  if (a.row_owners() != a.column_owners()) fail("ILU needs x and y to have the same owners");
  const local_csr<T>& mine = state_of(a).a.entries;
  parallel_ranges(a.local_nnz(), a.team().threads(), [&](entry_index begin, entry_index end) {
    const T* values = mine.values.data();
    const T* bad = std::find_if_not(values + begin, values + end, [](T x) { return is_finite(x); });
    if (bad == values + end) return;
    const auto i = std::ranges::upper_bound(mine.offsets, bad - values) - mine.offsets.begin() - 1;
    fail("ILU needs finite entries, but row ", a.row_owners().begin(a.team().rank()) + i,
         " has one that is not, in column ", a.global_column(mine.columns[bad - values]),
         " (counted from 0)");
  });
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
