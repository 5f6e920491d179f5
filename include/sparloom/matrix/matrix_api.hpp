#pragma once

#include <concepts>
#include <functional>
#include <span>
#include <type_traits>
#include <utility>

#include <sparloom/comm/transport.hpp>
#include <sparloom/core/detail/buffer.hpp>
#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/partition/partitioners.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/schedule/ibee.hpp>
#include <sparloom/storage/detail/local_format.hpp>
#include <sparloom/storage/storages.hpp>

namespace sparloom {
namespace detail {

/// A matrix's team and its four policies, without their types.
template <Scalar T>
struct composition {
  network net;
  std::function<placement(const ownership&, const ownership&)> place;
  local_format<T> format;
  bool refillable;
  bool borrows;
  bool defers;
};

/// Collective, inside `agree`. `Index` is `local_index` or `global_index`. It empties `to_release`,
/// which may be null, once `rows` are checked and no longer needed.
template <Scalar T, class Index>
basic_matrix<T> build_matrix(const composition<T>& how,
                             const csr_arrays<T, entry_index, Index>& rows,
                             csr_rows<T>* to_release);

/// Local. The caller's `indices` as `To`: themselves if they have that type, else a `copy`.
template <class To, class From>
std::span<const To> indices_as(std::span<const From> indices, buffer<To>& copy, const char* name,
                               int rank) {
  if constexpr (std::is_same_v<From, To>) {
    return indices;
  } else {
    for (const From index : indices) {
      if (std::in_range<To>(index)) continue;
      fail("the ", name, " on rank ", rank, " include ", index,
           ", outside the range of any matrix");
    }
    copy.assign(indices.begin(), indices.end());
    return copy;
  }
}

}  // namespace detail

/// A sparse matrix, composed of four policies. `basic_matrix` has its operations.
template <Scalar T, Storage<T> St, Partitioner P, Transport X, Schedule Sc>
class matrix : public basic_matrix<T> {
 public:
  using team_type = typename X::team_type;

  /// The policies' run-time parameters, such as a process grid.
  struct policies {
    St storage{};
    P partitioner{};
    X transport{};
    Sc schedule{};
    bool refillable = false;  ///< keeps a copy of the arrays' pattern, for `refill`
    /// Works on the caller's columns and values in place where it can, so they must outlive it
    /// unchanged. It then `defers` too.
    bool borrows = false;
    /// Keeps the rows as they are, and fills the storage only once enough products have been made.
    /// That is quicker for a matrix that serves one solve, and takes more memory for many.
    bool defers = false;
  };

  /// From each rank's rows, which also fix who owns the vectors' entries.
  ///
  /// Collective. Throws `error` for arrays that are inconsistent, a column out of range, a value
  /// that is not finite, or policies that do not fit the team. Borrows nothing unless asked.
  template <std::integral Offset, std::integral Index>
  matrix(const team_type& team, const csr_arrays<T, Offset, Index>& rows, const policies& with = {})
      : basic_matrix<T>(build(team, rows, with)) {}

  matrix(const team_type& team, const csr_rows<T>& rows, const policies& with = {})
      : matrix(team, rows.view(), with) {}

  /// The same, releasing the rows once they are found good and no longer needed.
  matrix(const team_type& team, csr_rows<T>&& rows, const policies& with = {})
      : basic_matrix<T>(build(team, rows.view(), with, &rows)) {}

  /// Redistributes a matrix of any composition on the same ranks; vectors keep their owners.
  /// Collective. Throws `error` for policies that do not fit the team. Borrows nothing.
  matrix(const team_type& team, const basic_matrix<T>& other, const policies& with = {})
      : matrix(team, other.to_rows(), with) {}

 private:
  template <class Offset, class Index>
  static basic_matrix<T> build(const team_type& team, const csr_arrays<T, Offset, Index>& rows,
                               const policies& with, csr_rows<T>* to_release = nullptr) {
    using column = std::conditional_t<std::is_same_v<Index, local_index>, Index, global_index>;
    return detail::agree(team, [&] {
      const auto place = [&](const ownership& row_owners, const ownership& col_owners) {
        return with.partitioner.place(row_owners, col_owners);
      };
      const detail::composition<T> how{
          detail::network(team, with.transport), place,
          {with.storage, with.schedule},         with.refillable,
          with.borrows && to_release == nullptr, with.borrows || with.defers};
      detail::buffer<entry_index> offsets;
      detail::buffer<column> columns;
      const csr_arrays<T, entry_index, column> arrays{
          rows.cols,
          detail::indices_as(rows.offsets, offsets, "row offsets", team.rank()),
          detail::indices_as(rows.columns, columns, "columns", team.rank()),
          rows.values,
          rows.owned_cols,
          rows.index_base};
      return detail::build_matrix(how, arrays, to_release);
    });
  }
};

/// Threads without MPI, balanced by block exchange.
template <Scalar T, Storage<T> St = automatic, Schedule Sc = schedule::ibee>
using ibee = matrix<T, St, partition::block_rows, local, Sc>;

}  // namespace sparloom
