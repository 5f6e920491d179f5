#pragma once

// Changing who owns the rows of a matrix and the entries of a vector, in the same numbering.

#include <algorithm>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom {

/// A contiguous range of values that can travel as bytes.
template <class R>
concept Entries = std::ranges::contiguous_range<R> && std::ranges::sized_range<R> &&
    std::is_trivially_copyable_v<std::ranges::range_value_t<R>>;

namespace detail {

/// Local. Where the share of each new owner begins among the items that this rank has now.
inline std::vector<std::int64_t> cuts_of(const any_team& team, const ownership& from,
                                         const ownership& to) {
  const global_index first = from.begin(team.rank());
  std::vector<std::int64_t> cuts{0};
  for (int r = 0; r < team.size(); ++r) {
    cuts.push_back(std::clamp(to.end(r), first, from.end(team.rank())) - first);
  }
  return cuts;
}

/// Collective. Refuses a caller's ownership unless it can take the place of `from`.
inline void check_new_owners(const any_team& team, const ownership& from, const ownership& to,
                             std::string_view items) {
  require_shared(team, to, items);
  if (to.size() != from.size()) {
    fail("the new ownership is for ", to.size(), ", but ", items, " number ", from.size());
  }
}

/// Collective. This rank's `values` once `to` owns the items. Those of its k-th item begin at
/// `before(k)` now, and at `after(k)` then. All ranks know who writes to them.
template <class V, class Before, class After>
std::vector<V> shifted(const any_team& team, std::span<const V> values, const ownership& from,
                       const ownership& to, const Before& before, const After& after) {
  std::vector<std::int64_t> leaving = cuts_of(team, from, to);
  std::vector<std::int64_t> arriving = cuts_of(team, to, from);
  std::ranges::transform(leaving, leaving.begin(), before);
  std::ranges::transform(arriving, arriving.begin(), after);
  const rank_buffers<V> in = counted_all_to_all(team, values, leaving, std::move(arriving));
  return {in.items.begin(), in.items.end()};
}

/// The same where each item is `width` values.
template <class V>
std::vector<V> shifted(const any_team& team, std::span<const V> values, const ownership& from,
                       const ownership& to, int width = 1) {
  const auto place = [width](std::int64_t k) { return k * width; };
  return shifted(team, values, from, to, place, place);
}

}  // namespace detail

/// The ownership of the rows under which the ranks have most nearly equal numbers of entries.
///
/// Collective. Throws `error` for arrays that are inconsistent. Borrows nothing.
template <Scalar T>
ownership balanced_by_nonzeros(const any_team& team, const csr_rows<T>& rows);

/// This rank's entries of a vector once `to` owns them, given the `entries` that it has now. Each
/// entry is `width` consecutive values.
///
/// Collective. Throws `error` if the lengths do not fit `width` and `to`. Borrows nothing.
template <Entries R, class V = std::ranges::range_value_t<R>>
std::vector<V> redistribute(const any_team& team, const R& entries, const ownership& to,
                            int width = 1) {
  return detail::agree(team, [&] {
    detail::check_width(team, width, "the width");
    const auto length = std::ssize(entries);
    if (length % width != 0) {
      detail::fail("rank ", team.rank(), " has ", length, " values, no multiple of the width ",
                   width);
    }
    const ownership from = ownership::from_counts(team, length / width);
    detail::check_new_owners(team, from, to, "the entries");
    return detail::shifted<V>(team, entries, from, to, width);
  });
}

/// This rank's rows once `to` owns them, each as it was. The entries of x follow the rows if the
/// matrix is square, and otherwise keep their owners.
///
/// Collective. Throws `error` for arrays that are inconsistent or an ownership that does not fit
/// them. Borrows nothing.
template <Scalar T>
csr_rows<T> redistribute(const any_team& team, const csr_rows<T>& rows, const ownership& to);

}  // namespace sparloom
