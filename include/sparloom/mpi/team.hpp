#pragma once

#include <mpi.h>
#include <sched.h>

#include <boost/mpi/communicator.hpp>
#include <boost/mpi/environment.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <sparloom/comm/collectives.hpp>
#include <sparloom/core/team.hpp>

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

class mpi_backend final : public team_backend {
 public:
  explicit mpi_backend(MPI_Comm user) : comm(user, boost::mpi::comm_duplicate) {
    rank = comm.rank();
    node_of.resize(comm.size());
    requests_.reserve(2 * node_of.size());
    MPI_Comm shared = MPI_COMM_NULL;
    MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &shared);
    const boost::mpi::communicator host(shared, boost::mpi::comm_take_ownership);
    ranks_on_host = host.size();
    core_share = share_of_cores(host);
    first_on_host = rank;
    MPI_Bcast(&first_on_host, 1, MPI_INT, 0, host);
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
    const communication timed = count_collective();
    MPI_Bcast(bytes.data(), narrow<int>(bytes.size(), "the size of a broadcast"), MPI_BYTE, root,
              comm);
  }

  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all,
                  std::span<const int> sizes, std::span<const int> offsets) const override {
    const communication timed = count_collective();
    MPI_Allgatherv(mine.data(), sizes[rank], MPI_BYTE, all.data(), sizes.data(), offsets.data(),
                   MPI_BYTE, comm);
  }

  void all_to_all(std::span<const std::int64_t> out, std::span<std::int64_t> in) const override {
    const communication timed = count_collective();
    MPI_Alltoall(out.data(), 1, MPI_INT64_T, in.data(), 1, MPI_INT64_T, comm);
  }

  void transfer(std::span<const message<const std::byte>> out,
                std::span<const message<std::byte>> in) const override {
    for (const auto& [peer, bytes] : out) count_message(peer, bytes.size());
    const communication timed(running);
    requests_.clear();
    post(in, [&](void* data, int size, int peer, MPI_Request* request) {
      MPI_Irecv(data, size, MPI_BYTE, peer, setup_tag, comm, request);
    });
    post(out, [&](const void* data, int size, int peer, MPI_Request* request) {
      MPI_Isend(data, size, MPI_BYTE, peer, setup_tag, comm, request);
    });
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

  // MPI moves data only inside its calls. A probe that finds nothing serves every open request.
  void progress() const override {
    int found = 0;
    MPI_Iprobe(rank, setup_tag, comm, &found, MPI_STATUS_IGNORE);
  }

  boost::mpi::communicator comm;
  int ranks_on_host = 1;  ///< that really share memory with this one, whatever the node map says
  int first_on_host = 0;
  double core_share = 1;

 private:
  static constexpr int setup_tag = 32767;  // the largest that every MPI has

  void reduce(void* values, std::size_t count, MPI_Datatype type, reduction op) const {
    if (node_of.size() == 1) return;
    const std::array<MPI_Op, 3> ops{MPI_SUM, MPI_MIN, MPI_MAX};
    const communication timed = count_collective();
    MPI_Allreduce(MPI_IN_PLACE, values, narrow<int>(count, "the length of a reduction"), type,
                  ops[static_cast<int>(op)], comm);
  }

  /// Posts each message in pieces whose sizes fit MPI's `int` counts.
  template <class Byte, class Post>
  void post(std::span<const message<Byte>> messages, const Post& post_piece) const {
    constexpr std::size_t piece = std::size_t{1} << 30U;
    for (const auto& [peer, bytes] : messages) {
      for (std::size_t at = 0; at < bytes.size(); at += piece) {
        const auto size = static_cast<int>(std::min(piece, bytes.size() - at));
        post_piece(bytes.data() + at, size, peer, &requests_.emplace_back());
      }
    }
  }

  mutable std::vector<MPI_Request> requests_;
};

}  // namespace detail

namespace mpi {

struct team_options {
  /// Threads of this rank. With 0: OMP_NUM_THREADS, or else the rank's share of its cores.
  int threads = 0;
  /// Ranks that give the same number count as one node. By default MPI says which share memory.
  std::optional<int> node{};
};

/// The ranks of a communicator. The team works on its own duplicate, so it never meets the
/// caller's messages, and it may outlive both the communicator and `MPI_Finalize`.
class team : public any_team {
 public:
  /// Collective. Throws `error` if MPI is not running or an option is bad. Borrows nothing.
  explicit team(MPI_Comm comm, const team_options& options = {})
      : team(make_backend(comm), options) {}

  /// The team's own communicator, for transports. Tag 32767 is taken. Borrowed from the team.
  [[nodiscard]] const boost::mpi::communicator& communicator() const { return mpi().comm; }

  /// Whether all ranks really share memory, whatever `team_options::node` says.
  [[nodiscard]] bool shares_memory() const { return mpi().ranks_on_host == size(); }

 private:
  team(const std::shared_ptr<detail::mpi_backend>& backend, const team_options& options)
      : any_team(backend) {
    detail::agree(*this, [&] {
      backend->threads =
          detail::choose_threads(options.threads, backend->core_share, backend->ranks_on_host);
      detail::require_same(*this, options.node.has_value(), "whether a node is given");
      const auto labels = detail::gather_each(*this, options.node.value_or(backend->first_on_host));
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
    return std::make_shared<detail::mpi_backend>(comm);
  }

  [[nodiscard]] const detail::mpi_backend& mpi() const {
    return static_cast<const detail::mpi_backend&>(backend_of(*this));
  }
};

}  // namespace mpi
}  // namespace sparloom
