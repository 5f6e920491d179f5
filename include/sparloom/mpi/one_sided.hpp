#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <sparloom/mpi/detail/window.hpp>
#include <sparloom/mpi/p2p.hpp>

namespace sparloom {
namespace detail {

enum class one_sided { put, get };

/// One buffer is a window that the peers reach into: the receive buffer for put, and the send
/// buffer for get. Only peers synchronise, by post, start, complete and wait. Segments are
/// disjoint, and sums are formed by their receiver, so nothing needs MPI_Accumulate.
template <one_sided Verb>
class one_sided_channel {
 public:
  one_sided_channel(const mpi::team& team, const plan& p, element_type element)
      : mine_(puts ? p.send : p.recv, element), private_(mine_.bytes) {
    const byte_segments exposed(puts ? p.recv : p.send, element);
    rank_buffers<int> offsets{std::vector<std::int64_t>(team.size() + 1, 0),
                              {exposed.offsets.begin(), exposed.offsets.end()}};
    for (const int peer : exposed.peers) offsets.offsets[peer + 1] = 1;
    std::partial_sum(offsets.offsets.begin(), offsets.offsets.end(), offsets.offsets.begin());
    remote_offsets_ = sparse_all_to_all(team, offsets).items;
    window_ = window_registry::instance().open(team, exposed.bytes, exposed.peers, mine_.peers);
    exposed_ = {window_->memory, exposed.bytes};
  }

  std::span<std::byte> send_buffer() { return puts ? std::span(private_) : exposed_; }
  std::span<std::byte> receive_buffer() { return puts ? exposed_ : std::span(private_); }

  void start() {
    MPI_Win handle = window_->handle;
    if (!exposed_.empty()) MPI_Win_post(window_->origins, puts ? 0 : MPI_MODE_NOPUT, handle);
    if (mine_.peers.empty()) return;
    MPI_Win_start(window_->targets, 0, handle);
    for (std::size_t p = 0; p < mine_.peers.size(); ++p) {
      const int size = mine_.sizes[p];
      std::byte* here = &private_[mine_.offsets[p]];
      if constexpr (puts) {
        MPI_Put(here, size, MPI_BYTE, mine_.peers[p], remote_offsets_[p], size, MPI_BYTE, handle);
      } else {
        MPI_Get(here, size, MPI_BYTE, mine_.peers[p], remote_offsets_[p], size, MPI_BYTE, handle);
      }
    }
  }

  void finish() {
    if (!mine_.peers.empty()) MPI_Win_complete(window_->handle);
    if (!exposed_.empty()) MPI_Win_wait(window_->handle);
  }

 private:
  static constexpr bool puts = Verb == one_sided::put;

  byte_segments mine_;  // the segments that this rank moves
  buffer<std::byte> private_;
  buffer<int> remote_offsets_;
  std::shared_ptr<window> window_;
  std::span<std::byte> exposed_;
};

template <one_sided Verb>
struct one_sided_transport {
  using team_type = mpi::team;

  /// Throws `error`, naming the setting that helps, where MPI cannot make a window.
  [[nodiscard]] static one_sided_channel<Verb> open(const mpi::team& team, const plan& p,
                                                    element_type element) {
    return {team, p, element};
  }
};

}  // namespace detail

/// Senders write into their receivers' memory with MPI_Put.
struct put : detail::one_sided_transport<detail::one_sided::put> {};

/// Receivers read from their senders' memory with MPI_Get.
struct get : detail::one_sided_transport<detail::one_sided::get> {};

template <>
inline constexpr bool detail::is_built_in<put> = true;
template <>
inline constexpr bool detail::is_built_in<get> = true;

}  // namespace sparloom
