#pragma once

#include <cstddef>
#include <vector>

#include <sparloom/comm/transport.hpp>
#include <sparloom/mpi/team.hpp>

namespace sparloom {
namespace detail {

/// The bytes of a side, which MPI must be able to count.
inline int checked_bytes(const side& s, element_type element) {
  return narrow<int>(s.size() * element.size, "the size in bytes of one rank's exchange");
}

/// A side's segments in bytes, as the `int`s that MPI takes.
struct byte_segments {
  byte_segments(const side& s, element_type element)
      : bytes(checked_bytes(s, element)), peers(s.peers) {
    for (std::size_t p = 0; p < peers.size(); ++p) {
      offsets.push_back(static_cast<int>(s.offsets[p] * element.size));
      sizes.push_back(static_cast<int>(s.count(p) * element.size));
    }
  }

  std::size_t bytes;
  std::vector<int> peers;
  std::vector<int> offsets;
  std::vector<int> sizes;
};

class p2p_channel : public channel_buffers {
 public:
  p2p_channel(const mpi::team& team, const plan& p, element_type element)
      : channel_buffers(checked_bytes(p.send, element), checked_bytes(p.recv, element)),
        comm_(team.communicator()),
        out_(p.send, element),
        in_(p.recv, element),
        requests_(out_.peers.size() + in_.peers.size()) {}

  // Channels start in the same order everywhere and messages do not overtake, so one tag serves.
  void start() {
    MPI_Request* request = requests_.data();
    for (std::size_t p = 0; p < in_.peers.size(); ++p) {
      MPI_Irecv(&receive_buffer()[in_.offsets[p]], in_.sizes[p], MPI_BYTE, in_.peers[p], 0, comm_,
                request++);
    }
    for (std::size_t p = 0; p < out_.peers.size(); ++p) {
      MPI_Isend(&send_buffer()[out_.offsets[p]], out_.sizes[p], MPI_BYTE, out_.peers[p], 0, comm_,
                request++);
    }
  }

  void finish() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  boost::mpi::communicator comm_;
  byte_segments out_;
  byte_segments in_;
  std::vector<MPI_Request> requests_;
};

}  // namespace detail

/// Nonblocking sends and receives.
struct p2p {
  using team_type = mpi::team;

  [[nodiscard]] static detail::p2p_channel open(const mpi::team& team, const plan& p,
                                                element_type element) {
    return {team, p, element};
  }
};

template <>
inline constexpr bool detail::opens_unchecked<p2p> = true;
template <>
inline constexpr bool detail::is_built_in<p2p> = true;

}  // namespace sparloom
