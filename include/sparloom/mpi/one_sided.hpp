#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

#include <sparloom/mpi/p2p.hpp>

namespace sparloom {
namespace detail {

/// An MPI window whose handles never communicate when they are destroyed.
///
/// MPI_Win_free waits for all ranks, so plain RAII would hang as soon as one rank unwinds alone. A
/// handle only releases its reference. Windows that all their ranks have released are freed when
/// the same ranks next open one, and the rest at MPI_Finalize.
struct window {
  MPI_Win handle = MPI_WIN_NULL;
  std::byte* memory = nullptr;
  MPI_Group everyone = MPI_GROUP_NULL;
  MPI_Group origins = MPI_GROUP_NULL;  ///< the ranks that reach into this one's memory
  MPI_Group targets = MPI_GROUP_NULL;  ///< the ranks into whose memory this one reaches

  /// Collective.
  void release() {
    MPI_Win_free(&handle);
    for (MPI_Group* group : {&everyone, &origins, &targets}) {
      if (*group != MPI_GROUP_EMPTY) MPI_Group_free(group);
    }
  }
};

/// The windows of this process, oldest first. One is unused when only this list refers to it.
class window_registry {
 public:
  /// MPI owns the registry, as an attribute of MPI_COMM_SELF, and ends it at MPI_Finalize.
  static window_registry& instance() {
    static window_registry* const registry = [] {
      auto made = std::make_unique<window_registry>();
      int key = 0;
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, at_finalize, &key, nullptr);
      MPI_Comm_set_attr(MPI_COMM_SELF, key, made.get());
      MPI_Comm_free_keyval(&key);
      return made.release();
    }();
    return *registry;
  }

  /// Collective. A window of `bytes` on this rank.
  std::shared_ptr<window> open(const mpi::team& team, std::size_t bytes,
                               const std::vector<int>& origins, const std::vector<int>& targets) {
    free_unused(team);
    std::list<std::shared_ptr<window>> fresh{std::make_shared<window>()};
    window& w = *fresh.front();
    sync_errors(team);
    if (on_any_rank(team, allocate(team, bytes, w) != MPI_SUCCESS)) {
      fail(
          "MPI cannot make a window for the put and get transports. With Open MPI 4, set "
          "OMPI_MCA_osc=sm,pt2pt and ask for no more than MPI_THREAD_FUNNELED. Open MPI 5 has no "
          "pt2pt: leave OMPI_MCA_osc unset there. Or use p2p");
    }
    MPI_Win_get_group(w.handle, &w.everyone);
    MPI_Group_incl(w.everyone, static_cast<int>(origins.size()), origins.data(), &w.origins);
    MPI_Group_incl(w.everyone, static_cast<int>(targets.size()), targets.data(), &w.targets);
    windows_.splice(windows_.end(), fresh);
    return windows_.back();
  }

 private:
  static int allocate(const mpi::team& team, std::size_t bytes, window& w) {
    // MPICH 4.0 corrupts windows whose size is no multiple of 16.
    const auto size = static_cast<MPI_Aint>((bytes + 63) / 64 * 64);
    // On one node, Open MPI's ordinary windows collide between sibling communicators.
    const auto make = team.shares_memory() ? MPI_Win_allocate_shared : MPI_Win_allocate;
    MPI_Comm comm = team.communicator();
    MPI_Errhandler usual = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(comm, &usual);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int status = make(size, 1, MPI_INFO_NULL, comm, &w.memory, &w.handle);
    MPI_Comm_set_errhandler(comm, usual);
    MPI_Errhandler_free(&usual);
    return status;
  }

  /// Ranks list the windows that they share in the same order, having made them together.
  void free_unused(const mpi::team& team) {
    const boost::mpi::group ranks = team.communicator().group();
    std::vector<std::list<std::shared_ptr<window>>::iterator> shared;
    std::vector<std::int64_t> unused;
    for (auto w = windows_.begin(); w != windows_.end(); ++w) {
      int relation = MPI_UNEQUAL;
      MPI_Group_compare((*w)->everyone, ranks, &relation);
      if (relation == MPI_UNEQUAL) continue;
      shared.push_back(w);
      unused.push_back(w->use_count() == 1 ? 1 : 0);
    }
    sync_errors(team);
    team.reduce(unused, reduction::min);
    for (std::size_t k = 0; k < shared.size(); ++k) {
      if (unused[k] == 0) continue;
      (*shared[k])->release();
      windows_.erase(shared[k]);
    }
  }

  static int at_finalize(MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*state*/) {
    const std::unique_ptr<window_registry> registry(static_cast<window_registry*>(attribute));
    for (const auto& w : registry->windows_) w->release();
    return MPI_SUCCESS;
  }

  std::list<std::shared_ptr<window>> windows_;
};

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
