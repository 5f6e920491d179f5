#pragma once

// The two-sided messages of a setup. They need no checked reduction before them, because they can
// be broken off.
//
// A rank that fails sends all others an abort message, and goes to the checked reduction. A rank
// that finds an abort message while it waits for messages goes there too. Once the checked
// reduction has named the failure, all ranks cancel their receives and discard what is in flight,
// so the team is as it was.
//
// Failures are ordered by the steps that their ranks had finished, and then by rank. An abort
// message calls nobody away from a step that its rank has finished, so the first failure always
// gets to the checked reduction.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sparloom/core/team.hpp>
#include <sparloom/mpi/detail/boost_mpi.hpp>
#include <sparloom/mpi/detail/payload_type.hpp>

namespace sparloom::detail {

/// Nothing here allocates, after the constructor.
class setup_messages {
 public:
  /// Local. It has `own`, of so many `ranks`, to itself. MPI need not have made that yet.
  setup_messages(boost::mpi::communicator own, std::size_t ranks) : comm_(std::move(own)) {
    requests_.reserve(2 * ranks);
  }

  /// Returns false if it is `wary` and meets an abort message. The messages must then live until
  /// `checked_reduce`. Long ones go in rounds, a piece of each at a time.
  bool transfer(std::span<const message<const std::byte>> out,
                std::span<const message<std::byte>> in, bool wary) {
    for (std::size_t at = 0;; at += piece) {
      post(in, at, MPI_Irecv);
      receives_ = std::ssize(requests_);
      post(out, at, MPI_Isend);
      if (requests_.empty()) break;
      in_flight_ += std::ssize(requests_) - 2 * receives_;
      if (!wary) complete();
      while (!completed()) {
        if (called_away()) return false;
      }
    }
    if (wary) ++steps_;
    return true;
  }

  /// `team_backend::announce`, by the nonblocking consensus of Hoefler, Siebert and Lumsdaine
  /// (2010): synchronous sends, and a nonblocking reduction once they have all been received.
  bool announce(std::span<const std::int64_t> out, std::span<std::int64_t> in,
                reduction_payload& payload) {
    // A rank may begin the next handshake before another has ended this one.
    const int tag = count_tag + static_cast<int>(handshakes_ % 2);
    const int rank = comm_.rank();
    for (int peer = 0; peer < std::ssize(out); ++peer) {
      in[peer] = peer == rank ? out[peer] : 0;
      if (peer == rank || out[peer] == 0) continue;
      MPI_Issend(&out[peer], 1, MPI_INT64_T, peer, tag, comm_, &requests_.emplace_back());
      ++in_flight_;
    }
    for (int done = 0; done == 0;) {
      if (const auto count = arrival(tag)) {
        receive(*count, &in[count->MPI_SOURCE], 1, MPI_INT64_T);
      } else if (called_away()) {
        return false;
      } else if (consensus_ != MPI_REQUEST_NULL) {
        MPI_Test(&consensus_, &done, MPI_STATUS_IGNORE);
      } else if (completed()) {
        join_consensus(payload);
      }
    }
    payload = payload_;
    ++steps_;
    return true;
  }

  /// `team_backend::checked_reduce`, collective over `reductions`.
  void checked_reduce(reduction_payload& payload, MPI_Comm reductions) {
    if (payload.failed_rank != reduction_payload::nobody) {
      payload.failed_rank = my_failure_ = steps_ * comm_.size() + comm_.rank();
      send_abort();
    }
    const mpi_payload_type& merged = mpi_payload_type::instance();
    MPI_Allreduce(MPI_IN_PLACE, &payload, 1, merged.type, merged.op, reductions);
    steps_ = 0;
    if (payload.failed_rank == reduction_payload::nobody) return;
    payload.failed_rank %= comm_.size();
    discard(reductions);
  }

 private:
  static constexpr int data_tag = 0;
  static constexpr int abort_tag = 1;
  static constexpr int count_tag = 2;  // and 3
  static constexpr std::size_t piece = std::size_t{1} << 20U;

  /// The first of the failures that this rank has heard of.
  std::int64_t first_heard() {
    while (const auto abort_message = arrival(abort_tag)) {
      std::int64_t failure = 0;
      receive(*abort_message, &failure, 1, MPI_INT64_T);
      first_heard_ = std::min(first_heard_, failure);
    }
    return first_heard_;
  }

  bool called_away() { return first_heard() / comm_.size() <= steps_; }

  /// A rank stops once it hears of an earlier failure, so that P need not make P² messages.
  void send_abort() {
    for (int distance = 1; distance < comm_.size() && my_failure_ < first_heard(); ++distance) {
      MPI_Isend(&my_failure_, 1, MPI_INT64_T, (comm_.rank() + distance) % comm_.size(), abort_tag,
                comm_, &requests_.emplace_back());
      ++in_flight_;
    }
  }

  void discard(MPI_Comm reductions) {
    first_heard_ = reduction_payload::nobody;
    for (MPI_Request& request : std::span(requests_).first(receives_)) {
      MPI_Status status;
      int cancelled = 0;
      MPI_Cancel(&request);
      MPI_Wait(&request, &status);
      MPI_Test_cancelled(&status, &cancelled);
      in_flight_ += cancelled;
    }
    // A reduction cannot be cancelled, so the ranks that had not yet joined it do.
    if (over_ranks(handshakes_, MPI_MAX, reductions) > handshakes_) {
      MPI_Wait(&consensus_, MPI_STATUS_IGNORE);
      join_consensus({});
    }
    MPI_Wait(&consensus_, MPI_STATUS_IGNORE);

    static std::array<std::byte, piece> scrap;
    while (over_ranks(in_flight_, MPI_SUM, reductions) != 0) {
      while (const auto stale = arrival(MPI_ANY_TAG)) {
        receive(*stale, scrap.data(), piece, MPI_BYTE);
      }
    }
    complete();
  }

  static std::int64_t over_ranks(std::int64_t value, MPI_Op op, MPI_Comm comm) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, op, comm);
    return value;
  }

  /// Posts the piece from `at` on of each message that is so long.
  template <class Byte, class Post>
  void post(std::span<const message<Byte>> messages, std::size_t at, Post* start) {
    for (const auto& [peer, bytes] : messages) {
      if (at >= bytes.size()) continue;
      const auto size = static_cast<int>(std::min(piece, bytes.size() - at));
      start(bytes.data() + at, size, MPI_BYTE, peer, data_tag, comm_, &requests_.emplace_back());
    }
  }

  [[nodiscard]] std::optional<MPI_Status> arrival(int tag) const {
    MPI_Status status;
    int found = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, tag, comm_, &found, &status);
    return found != 0 ? std::optional(status) : std::nullopt;
  }

  void receive(const MPI_Status& probed, void* to, int room, MPI_Datatype type) {
    MPI_Recv(to, room, type, probed.MPI_SOURCE, probed.MPI_TAG, comm_, MPI_STATUS_IGNORE);
    --in_flight_;
  }

  void complete() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    forget_requests();
  }

  bool completed() {
    int all = requests_.empty() ? 1 : 0;
    if (all == 0) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &all, MPI_STATUSES_IGNORE);
    }
    if (all != 0) forget_requests();
    return all != 0;
  }

  void forget_requests() {
    requests_.clear();
    receives_ = 0;
  }

  void join_consensus(const reduction_payload& mine) {
    const mpi_payload_type& merged = mpi_payload_type::instance();
    payload_ = mine;
    MPI_Iallreduce(MPI_IN_PLACE, &payload_, 1, merged.type, merged.op, comm_, &consensus_);
    ++handshakes_;
  }

  boost::mpi::communicator comm_;
  std::vector<MPI_Request> requests_;  // the receives first
  std::ptrdiff_t receives_ = 0;
  std::int64_t in_flight_ = 0;   // sends less receives; only the sum over the ranks has a meaning
  std::int64_t handshakes_ = 0;  // whose consensus this rank has joined
  std::int64_t steps_ = 0;       // wary transfers and handshakes finished since `checked_reduce`
  std::int64_t my_failure_ = 0;  // steps × ranks + rank
  std::int64_t first_heard_ = reduction_payload::nobody;
  MPI_Request consensus_ = MPI_REQUEST_NULL;
  reduction_payload payload_;
};

}  // namespace sparloom::detail
