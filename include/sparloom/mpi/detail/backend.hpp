#pragma once

// A team's operations on MPI.

#include <array>
#include <functional>
#include <memory>
#include <span>

#include <sparloom/core/team.hpp>
#include <sparloom/mpi/detail/boost_mpi.hpp>
#include <sparloom/mpi/detail/setup_messages.hpp>

namespace sparloom::detail {

/// A communicator that has its memory before MPI makes it in `place()`, so that no rank can fail
/// in between. Its last copy frees it.
class reserved_communicator : public boost::mpi::communicator {
 public:
  reserved_communicator() : communicator(MPI_COMM_NULL, boost::mpi::comm_attach) {
    comm_ptr.reset(new MPI_Comm(MPI_COMM_NULL), [](MPI_Comm* made) {
      *made == MPI_COMM_NULL ? std::default_delete<MPI_Comm>()(made) : comm_free()(made);
    });
  }

  [[nodiscard]] MPI_Comm* place() const { return comm_ptr.get(); }
};

class mpi_backend final : public team_backend {
 public:
  /// Local. Rank `mine` of so many `ranks`, which must `duplicate` their communicator next.
  mpi_backend(int mine, int ranks) : setup_(for_setup_, ranks) {
    rank = mine;
    node_of.resize(ranks);
  }

  /// Local. The sub-team of every `step`-th rank of `all`.
  mpi_backend(const mpi_backend& all, int step)
      : team_backend(all, step),
        shares_memory(all.shares_memory),
        setup_(for_setup_, node_of.size()) {}

  /// Collective. Returns whether MPI could.
  [[nodiscard]] bool duplicate(MPI_Comm given) const {
    if (MPI_Comm_dup(given, comm.place()) != MPI_SUCCESS ||
        MPI_Comm_dup(given, for_setup_.place()) != MPI_SUCCESS)
      return false;
    // A failed exchange must not go unnoticed.
    for (MPI_Comm copy : {*comm.place(), *for_setup_.place()})
      MPI_Comm_set_errhandler(copy, MPI_ERRORS_ARE_FATAL);
    return true;
  }

  // Only the members take part in making a sub-team's communicators.
  void connect() const override {
    if (*comm.place() != MPI_COMM_NULL) return;
    MPI_Comm all = static_cast<const mpi_backend&>(whole).comm;
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): MPI sets the type
    int ranks[][3] = {{0, (static_cast<int>(node_of.size()) - 1) * stride, stride}};
    MPI_Group everyone = MPI_GROUP_NULL;
    MPI_Group members = MPI_GROUP_NULL;
    MPI_Comm_group(all, &everyone);
    MPI_Group_range_incl(everyone, 1, ranks, &members);
    for (MPI_Comm* place : {comm.place(), for_setup_.place()}) {
      const auto timed = count_collective();
      MPI_Comm_create_group(all, members, unused_tag, place);
    }
    MPI_Group_free(&members);
    MPI_Group_free(&everyone);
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

  void checked_reduce(reduction_payload& payload) const override {
    if (node_of.size() == 1) return;
    const auto timed = count_collective();
    setup_.checked_reduce(payload, comm);
  }

  bool transfer(std::span<const message<const std::byte>> out,
                std::span<const message<std::byte>> in, bool wary) const override {
    for (const auto& [peer, bytes] : out) count_message(peer, bytes.size());
    const auto timed = time_communication();
    return setup_.transfer(out, in, wary);
  }

  [[nodiscard]] bool announce(std::span<const std::int64_t> out, std::span<std::int64_t> in,
                              reduction_payload& payload) const override {
    if (node_of.size() == 1) return team_backend::announce(out, in, payload);
    for (int peer = 0; running != nullptr && peer < std::ssize(out); ++peer) {
      if (peer != rank && out[peer] != 0) count_message(peer, sizeof out[peer]);
    }
    const auto timed = count_collective();
    return setup_.announce(out, in, payload);
  }

  [[nodiscard]] const void* native_handle() const override { return comm.place(); }

  // MPI moves data only inside its calls. A probe that finds nothing serves every open request.
  void progress() const override {
    int found = 0;
    MPI_Iprobe(rank, unused_tag, comm, &found, MPI_STATUS_IGNORE);
  }

  reserved_communicator comm;
  bool shares_memory = false;  ///< whether all ranks of the whole team really do

 private:
  static constexpr int unused_tag = 32767;  // the largest that every MPI has

  [[nodiscard]] std::unique_ptr<team_backend> sub_team(int step) const override {
    return std::make_unique<mpi_backend>(*this, step);
  }

  void reduce(void* values, std::size_t count, MPI_Datatype type, reduction op) const {
    if (node_of.size() == 1) return;
    const std::array<MPI_Op, 3> ops{MPI_SUM, MPI_MIN, MPI_MAX};
    const auto timed = count_collective();
    MPI_Allreduce(MPI_IN_PLACE, values, narrow<int>(count, "the length of a reduction"), type,
                  ops[static_cast<int>(op)], comm);
  }

  reserved_communicator for_setup_;
  mutable setup_messages setup_;
};

}  // namespace sparloom::detail
