#pragma once

#include <concepts>
#include <ranges>
#include <vector>

#include <sparloom/matrix/assemble.hpp>

namespace sparloom {

/// One entry of a vector, by its global row, counted from 0.
template <Scalar T>
struct vector_entry {
  global_index row;
  T value;
};

/// A range of `vector_entry`s.
template <class R>
concept VectorEntries = std::ranges::input_range<R> &&
    std::same_as<std::ranges::range_value_t<R>, vector_entry<detail::triplet_scalar<R>>>;

/// This rank's part of the vector that is the sum of all ranks' `entries`, and zero where there are
/// none. Any rank may give any entry, in any order.
///
/// Collective. Throws `error` as `assemble` does for a matrix of one column. Borrows nothing.
template <VectorEntries R, Scalar T = detail::triplet_scalar<R>>
std::vector<T> assemble_vector(const any_team& team, const ownership& owners, const R& entries) {
  return detail::agree(team, [&] {
    std::vector<triplet<T>> triplets;
    if constexpr (std::ranges::sized_range<R>) triplets.reserve(std::ranges::size(entries));
    for (const auto& [row, value] : entries) triplets.push_back({row, 0, value});
    const csr_rows<T> column = assemble(team, owners, 1, triplets);
    std::vector<T> mine(column.size());
    for (local_index i = 0; i < column.size(); ++i) {
      if (column.offsets[i] < column.offsets[i + 1]) mine[i] = column.values[column.offsets[i]];
    }
    return mine;
  });
}

}  // namespace sparloom
