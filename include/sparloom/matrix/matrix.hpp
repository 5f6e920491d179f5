#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include <sparloom/core/hash.hpp>
#include <sparloom/matrix/assembly/place.hpp>
#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/partition/partitioners.hpp>
#include <sparloom/schedule/contiguous.hpp>
#include <sparloom/schedule/ibee.hpp>
#include <sparloom/storage/automatic.hpp>

namespace sparloom {
namespace detail {

/// Collective. Refuses policies whose run-time parameters differ between the ranks.
inline void require_same_layout(const network& net, const placement& where, global_index rows,
                                global_index cols) {
  if (!same_on_all_ranks(net.team, static_cast<int>(net.routes))) {
    fail("the ranks disagree on the transport");
  }
  require_same(net.team, where.grid.rows, "the rows of the process grid");
  std::uint64_t sample = (where.expand ? 1U : 0U) + (where.fold ? 2U : 0U);
  if (where.expand) sample += where.expand->recursive ? 4U : 0U;
  constexpr std::uint64_t probes = 16;
  for (std::uint64_t k = 0; where.holder && rows > 0 && cols > 0 && k < probes; ++k) {
    sample = hash(sample) + where.holder(static_cast<global_index>(hash(k) % rows),
                                         static_cast<global_index>(hash(k + probes) % cols));
  }
  if (!same_on_all_ranks(net.team, sample)) fail("the ranks disagree on the partitioner");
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
  };

  /// From each rank's rows, which also fix who owns the vectors' entries.
  ///
  /// Collective. Throws `error` for arrays that are inconsistent, a column out of range, a value
  /// that is not finite, or policies that do not fit the team. Borrows nothing.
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
  template <class Arrays>
  static basic_matrix<T> build(const team_type& team, const Arrays& rows, const policies& with,
                               csr_rows<T>* to_release = nullptr) {
    return detail::agree(team, [&] {
      const detail::network net(team, with.transport);
      const auto [row_owners, col_owners] = detail::owners_of(team, rows);
      const detail::index_map mine{row_owners, team.rank()};
      const placement where = with.partitioner.place(row_owners, col_owners);
      detail::require_same_layout(net, where, row_owners.size(), col_owners.size());
      const auto stored = [&](const detail::diag_offd<T>& a) {
        return basic_matrix<T>(detail::engine<T>(net, {with.storage, with.schedule}, a, where));
      };
      auto release = [&, none = csr_rows<T>{}]() mutable {
        detail::sync_errors(team);
        if (to_release != nullptr) *to_release = std::move(none);
      };
      const bool stays = !where.holder || team.size() == 1;
      if (stays && !detail::on_any_rank(team, !detail::is_canonical(rows, team.threads()))) {
        basic_matrix<T> made = stored({rows, mine, col_owners, team.threads()});
        release();
        return made;
      }
      detail::local_matrix<T> a = detail::localised(rows, mine, col_owners, team.threads());
      release();
      a = detail::placed(team, std::move(a), where);
      return stored({a, team.threads()});
    });
  }
};

/// Threads without MPI, balanced by block exchange.
template <Scalar T, Storage<T> St = automatic, Schedule Sc = schedule::ibee>
using ibee = matrix<T, St, partition::block_rows, local, Sc>;

}  // namespace sparloom
