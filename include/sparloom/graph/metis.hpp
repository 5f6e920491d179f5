#pragma once

// Needs METIS 5: link with -lmetis.

#include <metis.h>

#include <algorithm>
#include <new>
#include <utility>
#include <vector>

#include <sparloom/graph/detail/gathered_pattern.hpp>

namespace sparloom {
namespace detail {

/// Local. Each vertex's part, out of at most `most`.
inline std::vector<idx_t> metis_parts(const adjacency& pattern, int most) {
  // METIS prints complaints when it is left with too few vertices to split.
  constexpr local_index smallest_part = 8;
  idx_t parts = std::min(most, pattern.size() / smallest_part);
  std::vector<idx_t> part_of(pattern.size(), 0);
  if (parts < 2) return part_of;

  narrow<idx_t>(pattern.offsets.back(), "the number of entries to give to METIS");
  std::vector<idx_t> offsets(pattern.offsets.begin(), pattern.offsets.end());
  std::vector<idx_t> neighbours(pattern.neighbours.begin(), pattern.neighbours.end());
  idx_t vertices = pattern.size();
  idx_t constraints = 1;
  idx_t cut = 0;
  const int status = METIS_PartGraphKway(&vertices, &constraints, offsets.data(), neighbours.data(),
                                         nullptr, nullptr, nullptr, &parts, nullptr, nullptr,
                                         nullptr, &cut, part_of.data());
  if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
  if (status != METIS_OK) fail("METIS could not partition the matrix: status ", status);
  return part_of;
}

}  // namespace detail

/// METIS's partition of A + Aᵀ into one part for each rank, with nearly equal numbers of rows and
/// few entries between the parts. The new numbering takes the parts in turn, each in the user's
/// order, and `owners()` gives part r to rank r. With fewer than 8 rows per rank, the last ranks
/// get none.
///
/// Rank 0 gathers the whole pattern: it needs about 16 bytes for each entry of the matrix, and
/// METIS about twice that again. Rows and entries must fit METIS's `idx_t`, usually 32 bits.
/// METIS may reseed `std::rand` on that rank.
///
/// Collective. Throws `error` for rows that `matrix` would refuse, or a matrix that is not square
/// or too large. Borrows nothing.
template <Scalar T>
reordering metis_partition(const any_team& team, const csr_rows<T>& rows) {
  return detail::agree(team, [&] {
    auto [starts, numbers] = detail::numbered_by_part(
        detail::metis_parts(detail::gathered_pattern(team, rows), team.size()), team.size());
    detail::max_each(team, starts);  // only rank 0 has counted anything
    const ownership parts(starts);
    const ownership given = ownership::from_counts(team, rows.size());
    return reordering(team, redistribute(team, numbers, given), parts);
  });
}

/// What `metis_partition` would give on so many `ranks`, for a matrix that one process holds whole:
/// the new numbering, and who would own the rows in it. It serves `forecast`.
///
/// Not collective. Throws like `metis_partition`. Borrows nothing.
template <Scalar T>
std::pair<reordering, ownership> metis_partition_for(int ranks, const self& alone,
                                                     const csr_rows<T>& whole) {
  if (ranks < 1) detail::fail("cannot partition for ", ranks, " ranks");
  const auto [starts, numbers] = detail::numbered_by_part(
      detail::metis_parts(detail::gathered_pattern(alone, whole), ranks), ranks);
  return {reordering(alone, numbers), ownership(starts)};
}

}  // namespace sparloom
