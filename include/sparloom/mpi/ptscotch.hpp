#pragma once

// Needs PT-Scotch 7, built for the same MPI: link with -lptscotch -lscotch. This header defines
// Scotch's error routines. They pass on what does not come from the library's own calls.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include <sparloom/graph/detail/gathered_pattern.hpp>
#include <sparloom/matrix/detail/reordering.hpp>
#include <sparloom/mpi/detail/ptscotch/session.hpp>

namespace sparloom {
namespace detail {

/// Collective. The graph of A + Aᵀ, with its vertices shared as `owners` says.
template <Scalar T>
scotch_graph shared_pattern(const any_team& team, const local_matrix<T>& a,
                            const ownership& owners) {
  using arc = std::array<SCOTCH_Num, 2>;
  narrow<SCOTCH_Num>(owners.size(), "the number of rows to give to PT-Scotch");
  buffer<arc> arcs;
  arcs.reserve(2 * a.entries.values.size());
  a.entries.visit([&](local_index i, local_index j, T /*value*/) {
    if (i == j) return;
    const auto from = static_cast<SCOTCH_Num>(a.rows.global(i));
    const auto to = static_cast<SCOTCH_Num>(a.cols.global(j));
    arcs.push_back({from, to});
    arcs.push_back({to, from});
  });
  const auto owner = [&](const arc& e) { return owners.owner(e[0]); };
  arcs = sparse_all_to_all(team, grouped_by_rank<arc>(team, arcs, owner)).items;
  std::ranges::sort(arcs);
  arcs.erase(std::unique(arcs.begin(), arcs.end()), arcs.end());
  narrow<SCOTCH_Num>(sum_all(team, std::ssize(arcs)), "the number of entries to give to PT-Scotch");

  scotch_graph mine{std::vector<SCOTCH_Num>(owners.count(team.rank()) + entry_index{1}, 0), {}};
  mine.neighbours.reserve(arcs.size() + 1);
  for (const auto [from, to] : arcs) {
    ++mine.offsets[from - owners.begin(team.rank()) + 1];
    mine.neighbours.push_back(to);
  }
  std::partial_sum(mine.offsets.begin(), mine.offsets.end(), mine.offsets.begin());
  return mine;
}

/// Collective. The part of each row in this rank's even share, out of at least `team.size()`.
template <Scalar T>
std::vector<SCOTCH_Num> ptscotch_parts(const mpi::team& team, const csr_rows<T>& rows, int parts) {
  const local_matrix<T> a = square_block(team, rows);
  const auto shares = ownership::even(rows.cols, team.size());
  if (parts > 1 && rows.cols > parts) {
    scotch_graph mine = shared_pattern(team, a, shares);
    if (on_any_rank(team, !mine.neighbours.empty()))
      return scotch_parts(team, std::move(mine), parts);
  }
  const auto even = ownership::even(rows.cols, parts);
  std::vector<SCOTCH_Num> part_of(shares.count(team.rank()));
  std::ranges::generate(part_of,
                        [&, i = shares.begin(team.rank())]() mutable { return even.owner(i++); });
  return part_of;
}

}  // namespace detail

/// PT-Scotch's partition of A + Aᵀ into one part for each rank, with nearly equal numbers of rows
/// and few entries between the parts. The new numbering takes the parts in turn, each in the user's
/// order, and `owners()` gives part r to rank r. The same pattern on as many ranks always gives the
/// same parts. A matrix that is diagonal, or has no more rows than ranks, is just shared evenly.
///
/// Each rank works on its share of the pattern, on one thread. PT-Scotch copies to every rank only
/// the bands around its cuts and the coarsest graph, which has about 10,000 vertices unless
/// coarsening stalls; a smaller matrix is its own coarsest graph. The rows and the entries of A +
/// Aᵀ must fit `SCOTCH_Num`, usually 32 bits.
///
/// Collective. Throws `error` for rows that `matrix` would refuse, a matrix that is not square or
/// too large, or a failure of PT-Scotch. Borrows nothing.
template <Scalar T>
reordering ptscotch_partition(const mpi::team& team, const csr_rows<T>& rows) {
  return detail::agree(team, [&] {
    const auto part_of = detail::ptscotch_parts(team, rows, team.size());
    const global_index first = ownership::even(rows.cols, team.size()).begin(team.rank());
    std::vector<global_index> numbers(part_of.size());
    std::iota(numbers.begin(), numbers.end(), first);
    const auto by_part = detail::grouped_by_rank<global_index>(
        team, numbers, [&](global_index i) { return static_cast<int>(part_of[i - first]); });
    auto members = detail::sparse_all_to_all(team, by_part).items;
    std::ranges::sort(members);

    // The parts' members, in turn, are the inverse permutation. It carries the new numbers home.
    const ownership parts = ownership::from_counts(team, std::ssize(members));
    const reordering inverse(team, members, ownership::from_counts(team, rows.size()));
    numbers.resize(members.size());
    std::iota(numbers.begin(), numbers.end(), parts.begin(team.rank()));
    return reordering(team, inverse.to_new(numbers), parts);
  });
}

/// A partition by the same method for so many `ranks`, of a matrix that one process holds whole:
/// the new numbering, and who would own the rows in it. It serves `forecast`. The parts are about
/// as good as those of a launched run, but not the same.
///
/// Not collective. Throws like `ptscotch_partition`, and if MPI is not running. Borrows nothing.
template <Scalar T>
std::pair<reordering, ownership> ptscotch_partition_for(int ranks, const self& alone,
                                                        const csr_rows<T>& whole) {
  if (ranks < 1) detail::fail("cannot partition for ", ranks, " ranks");
  const mpi::team one(MPI_COMM_SELF, {.threads = alone.threads()});
  const auto [starts, numbers] =
      detail::numbered_by_part(detail::ptscotch_parts(one, whole, ranks), ranks);
  return {reordering(alone, numbers), ownership(starts)};
}

}  // namespace sparloom
