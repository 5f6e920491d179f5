#pragma once

#include <sched.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <new>
#include <optional>

#include <sparloom/comm/detail/collectives.hpp>
#include <sparloom/core/team.hpp>
#include <sparloom/mpi/detail/backend.hpp>

namespace sparloom {
namespace detail {

/// The part of its cores that this rank can count on, given the other ranks of its `node` that may
/// run on the same ones.
inline double share_of_cores(MPI_Comm node) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::array<int, CPU_SETSIZE> users{};
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) users[cpu] = CPU_ISSET(cpu, &allowed) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, node);
  double cores = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cores += 1.0 / users[cpu];
  }
  return cores / std::max(CPU_COUNT(&allowed), 1);
}

}  // namespace detail

namespace mpi {

struct team_options {
  /// Threads of this rank. With 0: OMP_NUM_THREADS, or else the rank's share of its cores.
  int threads = 0;
  /// Ranks that give the same number count as one node. By default MPI says which share memory.
  std::optional<int> node{};
};

/// The ranks of a communicator. The team works on its own duplicates, so it never meets the
/// caller's messages, and it may outlive both the communicator and `MPI_Finalize`. An error
/// within MPI on them is fatal, whatever the caller's error handler.
class team : public any_team {
 public:
  /// Collective. Throws `error` if MPI is not running or an option is bad. Borrows nothing.
  explicit team(MPI_Comm comm, const team_options& options = {})
      : team(make_backend(comm), options) {}

  /// The team's own communicator, for transports. Tag 32767 is taken. Borrowed from the team.
  [[nodiscard]] const boost::mpi::communicator& communicator() const { return mpi().comm; }

  /// Whether all ranks really share memory, whatever `team_options::node` says.
  [[nodiscard]] bool shares_memory() const { return mpi().shares_memory; }

 private:
  team(const std::shared_ptr<detail::mpi_backend>& backend, const team_options& options)
      : any_team(backend) {
    // The ranks that really share memory with this one. Nothing may allocate before `agree`.
    MPI_Comm host = MPI_COMM_NULL;
    int host_size = 1;
    int first_on_host = rank();
    MPI_Comm_split_type(backend->comm, MPI_COMM_TYPE_SHARED, rank(), MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &host_size);
    const double core_share = detail::share_of_cores(host);
    MPI_Bcast(&first_on_host, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
    backend->shares_memory = host_size == size();

    detail::agree(*this, [&] {
      backend->threads = detail::choose_threads(options.threads, core_share, host_size);
      detail::require_same(*this, options.node.has_value(), "whether a node is given");
      backend->node_of =
          detail::numbered_nodes(detail::gather_each(*this, options.node.value_or(first_on_host)));
    });
  }

  static std::shared_ptr<detail::mpi_backend> make_backend(MPI_Comm comm) {
    if (!boost::mpi::environment::initialized() || boost::mpi::environment::finalized()) {
      detail::fail("a team needs MPI to be running: call MPI_Init_thread first");
    }
    if (comm == MPI_COMM_NULL) detail::fail("a team cannot be made from MPI_COMM_NULL");
    int joins_two_groups = 0;
    MPI_Comm_test_inter(comm, &joins_two_groups);
    if (joins_two_groups != 0) detail::fail("a team cannot be made from an intercommunicator");
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &ranks);

    // `agree` needs a team, so a failed allocation is reduced by hand.
    constexpr int nobody = std::numeric_limits<int>::max();
    int failed_rank = nobody;
    std::shared_ptr<detail::mpi_backend> backend;
    try {
      backend = std::make_shared<detail::mpi_backend>(rank, ranks);
    } catch (const std::bad_alloc&) {
      failed_rank = rank;
    }
    MPI_Allreduce(MPI_IN_PLACE, &failed_rank, 1, MPI_INT, MPI_MIN, comm);
    if (failed_rank != nobody)
      throw detail::agreed_error(nullptr, detail::message_for_rank(failed_rank, "out of memory"));
    if (!backend->duplicate(comm))
      detail::fail("MPI cannot duplicate the communicator; too many may be in use");
    return backend;
  }

  [[nodiscard]] const detail::mpi_backend& mpi() const {
    return static_cast<const detail::mpi_backend&>(backend_of(*this));
  }
};

}  // namespace mpi
}  // namespace sparloom
