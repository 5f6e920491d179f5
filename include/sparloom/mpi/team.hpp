#pragma once

#include <mpi.h>
#include <sched.h>

#pragma push_macro("I")  // <complex.h> defines it, and Boost names template parameters so
#undef I
#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>
#pragma pop_macro("I")

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/team.hpp>
#include <sparloom/mpi/setup_messages.hpp>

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

/// The ranks that really share memory with this one, whatever the node map says.
struct shared_memory_host {
  /// Collective, and free of allocation.
  explicit shared_memory_host(MPI_Comm comm) {
    MPI_Comm host = MPI_COMM_NULL;
    MPI_Comm_rank(comm, &first_rank);
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, first_rank, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &ranks);
    core_share = share_of_cores(host);
    MPI_Bcast(&first_rank, 1, MPI_INT, 0, host);
    MPI_Comm_free(&host);
  }

  int ranks = 1;
  int first_rank = 0;
  double core_share = 1;
};

class mpi_backend final : public team_backend {
 public:
  /// Local. It frees `own` and `for_setup` in the end.
  mpi_backend(MPI_Comm own, MPI_Comm for_setup, const shared_memory_host& host)
      : comm(own, boost::mpi::comm_take_ownership), host(host), setup_(for_setup) {
    rank = comm.rank();
    node_of.resize(comm.size());
  }

  void reduce(std::span<double> values, reduction op) const override {
    reduce(values.data(), values.size(), MPI_DOUBLE, op);
  }

  void reduce(std::span<std::int64_t> values, reduction op) const override {
    reduce(values.data(), values.size(), MPI_INT64_T, op);
  }

  void sum_during(std::span<double> values, const std::function<void()>& work) const override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, values.data(), narrow<int>(values.size(), "the length of a sum"),
                   MPI_DOUBLE, MPI_SUM, comm, &request);
    work();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

  void broadcast(std::span<std::byte> bytes, int root) const override {
    const auto timed = count_collective();
    MPI_Bcast(bytes.data(), narrow<int>(bytes.size(), "the size of a broadcast"), MPI_BYTE, root,
              comm);
  }

  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all,
                  std::span<const int> sizes, std::span<const int> offsets) const override {
    const auto timed = count_collective();
    MPI_Allgatherv(mine.data(), sizes[rank], MPI_BYTE, all.data(), sizes.data(), offsets.data(),
                   MPI_BYTE, comm);
  }

  void vote(ballot& tally) const override {
    if (node_of.size() == 1) return;
    const auto timed = count_collective();
    setup_.vote(tally, comm);
  }

  void transfer(std::span<const message<const std::byte>> out,
                std::span<const message<std::byte>> in) const override {
    metered_transfer(out, in, false);
  }

  [[nodiscard]] bool try_transfer(std::span<const message<const std::byte>> out,
                                  std::span<const message<std::byte>> in) const override {
    return metered_transfer(out, in, true);
  }

  [[nodiscard]] bool announce(std::span<const std::int64_t> out, std::span<std::int64_t> in,
                              ballot& tally) const override {
    if (node_of.size() == 1) return team_backend::announce(out, in, tally);
    for (int peer = 0; running != nullptr && peer < std::ssize(out); ++peer) {
      if (peer != rank && out[peer] != 0) count_message(peer, sizeof out[peer]);
    }
    const auto timed = count_collective();
    return setup_.announce(out, in, tally);
  }

  // MPI moves data only inside its calls. A probe that finds nothing serves every open request.
  void progress() const override {
    int found = 0;
    MPI_Iprobe(rank, unused_tag, comm, &found, MPI_STATUS_IGNORE);
  }

  boost::mpi::communicator comm;
  shared_memory_host host;

 private:
  static constexpr int unused_tag = 32767;  // the largest that every MPI has

  void reduce(void* values, std::size_t count, MPI_Datatype type, reduction op) const {
    if (node_of.size() == 1) return;
    const std::array<MPI_Op, 3> ops{MPI_SUM, MPI_MIN, MPI_MAX};
    const auto timed = count_collective();
    MPI_Allreduce(MPI_IN_PLACE, values, narrow<int>(count, "the length of a reduction"), type,
                  ops[static_cast<int>(op)], comm);
  }

  bool metered_transfer(std::span<const message<const std::byte>> out,
                        std::span<const message<std::byte>> in, bool wary) const {
    for (const auto& [peer, bytes] : out) count_message(peer, bytes.size());
    const auto timed = time_communication();
    return setup_.transfer(out, in, wary);
  }

  mutable setup_messages setup_;
};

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
  [[nodiscard]] bool shares_memory() const { return mpi().host.ranks == size(); }

 private:
  team(const std::shared_ptr<detail::mpi_backend>& backend, const team_options& options)
      : any_team(backend) {
    detail::agree(*this, [&] {
      backend->threads =
          detail::choose_threads(options.threads, backend->host.core_share, backend->host.ranks);
      detail::require_same(*this, options.node.has_value(), "whether a node is given");
      const auto labels =
          detail::gather_each(*this, options.node.value_or(backend->host.first_rank));
      std::map<int, int> numbers;
      for (int r = 0; r < size(); ++r) {
        const auto next = static_cast<int>(numbers.size());
        backend->node_of[r] = numbers.try_emplace(labels[r], next).first->second;
      }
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
    MPI_Comm own = MPI_COMM_NULL;
    MPI_Comm for_setup = MPI_COMM_NULL;
    if (MPI_Comm_dup(comm, &own) != MPI_SUCCESS || MPI_Comm_dup(comm, &for_setup) != MPI_SUCCESS) {
      if (own != MPI_COMM_NULL) MPI_Comm_free(&own);
      detail::fail("MPI cannot duplicate the communicator; too many may be in use");
    }
    // A failed exchange must not go unnoticed.
    for (MPI_Comm copy : {own, for_setup}) MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
    const detail::shared_memory_host host(own);

    // `agree` needs a team, so a failed allocation is reduced by hand.
    constexpr int nobody = std::numeric_limits<int>::max();
    int failed_rank = nobody;
    std::shared_ptr<detail::mpi_backend> backend;
    try {
      backend = std::make_shared<detail::mpi_backend>(own, for_setup, host);
    } catch (const std::bad_alloc&) {
      MPI_Comm_rank(comm, &failed_rank);
    }
    MPI_Allreduce(MPI_IN_PLACE, &failed_rank, 1, MPI_INT, MPI_MIN, comm);
    if (failed_rank == nobody) return backend;
    throw detail::agreed_error(nullptr, detail::message_for_rank(failed_rank, "out of memory"));
  }

  [[nodiscard]] const detail::mpi_backend& mpi() const {
    return static_cast<const detail::mpi_backend&>(backend_of(*this));
  }
};

}  // namespace mpi
}  // namespace sparloom
