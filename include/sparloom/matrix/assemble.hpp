#pragma once

#include <concepts>
#include <ranges>
#include <span>

#include <sparloom/matrix/rows.hpp>
#include <sparloom/partition/ownership.hpp>

namespace sparloom {
namespace detail {

template <Scalar T>
csr_rows<T> assemble_triplets(const any_team& team, const ownership& rows, global_index cols,
                              std::span<const triplet<T>> given);

template <class R>
using triplet_scalar = decltype(std::ranges::range_value_t<R>::value);

}  // namespace detail

/// A contiguous range of `triplet`s.
template <class R>
concept Triplets = std::ranges::contiguous_range<R> &&
    std::same_as<std::ranges::range_value_t<R>, triplet<detail::triplet_scalar<R>>>;

/// This rank's rows of the matrix with `cols` columns that is the sum of all ranks' `entries`. Any
/// rank may give any entry, in any order; repeats are summed.
///
/// Collective. Throws `error` for an entry outside the matrix or not finite. Borrows nothing.
template <Triplets R, Scalar T = detail::triplet_scalar<R>>
csr_rows<T> assemble(const any_team& team, const ownership& rows, global_index cols,
                     const R& entries) {
  return detail::assemble_triplets<T>(team, rows, cols, entries);
}

/// The same, with the `rows` shared evenly among the ranks.
template <Triplets R>
auto assemble(const any_team& team, global_index rows, global_index cols, const R& entries) {
  return detail::agree(
      team, [&] { return assemble(team, ownership::even(rows, team.size()), cols, entries); });
}

}  // namespace sparloom
