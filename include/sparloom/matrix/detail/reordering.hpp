#pragma once

#include <vector>

#include <sparloom/comm/detail/exchange.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/matrix/reordering.hpp>
#include <sparloom/partition/detail/halo.hpp>

namespace sparloom {
namespace detail {

/// Collective. A square matrix as a local matrix in which each rank owns the columns of its rows.
template <Scalar T>
local_matrix<T> square_block(const any_team& team, const csr_rows<T>& rows) {
  csr_arrays<T> arrays = rows.view();
  arrays.owned_cols.reset();
  local_matrix<T> a = block_of_rows(team, arrays);
  if (a.rows.owners.size() != rows.cols) {
    fail("a reordering needs a square matrix, not ", a.rows.owners.size(), " x ", rows.cols);
  }
  return a;
}

/// Collective. The entries of `a` with row and column i renumbered as `new_numbers[i]`.
template <Scalar T>
std::vector<triplet<T>> renumbered_entries(const any_team& team, const local_matrix<T>& a,
                                           const std::vector<global_index>& new_numbers) {
  if (a.rows.owned() != std::ssize(new_numbers)) {
    fail("rank ", team.rank(), " has ", a.rows.owned(), " rows, but the reordering has ",
         new_numbers.size(), " there");
  }
  std::vector<global_index> numbers = new_numbers;
  numbers.resize(a.cols.size());
  const auto halo = halo_route(network(team), a.cols.owners, a.cols.ghosts);
  fetch_ghosts<global_index>(team, halo, numbers);

  std::vector<triplet<T>> entries;
  entries.reserve(a.entries.values.size());
  a.entries.visit([&](local_index i, local_index j, T value) {
    entries.push_back({numbers[i], numbers[j], value});
  });
  return entries;
}

}  // namespace detail

template <Scalar T>
csr_rows<T> reordering::permute(const csr_rows<T>& rows) const {
  return detail::agree(team_, [&] {
    const auto entries =
        detail::renumbered_entries(team_, detail::square_block(team_, rows), new_numbers_);
    return assemble(team_, owners_, owners_.size(), entries);
  });
}

}  // namespace sparloom
