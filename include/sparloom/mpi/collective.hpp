#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <sparloom/mpi/p2p.hpp>

namespace sparloom {
namespace detail {

/// Any plan as one neighbourhood collective.
class neighbour_channel : public channel_buffers {
 public:
  neighbour_channel(const mpi::team& team, const plan& p, element_type element)
      : channel_buffers(checked_bytes(p.send, element), checked_bytes(p.recv, element)),
        out_(p.send, element),
        in_(p.recv, element) {
    MPI_Comm graph = MPI_COMM_NULL;
    sync_errors(team);
    MPI_Dist_graph_create_adjacent(team.communicator(), static_cast<int>(in_.peers.size()),
                                   in_.peers.data(), MPI_UNWEIGHTED,
                                   static_cast<int>(out_.peers.size()), out_.peers.data(),
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    comm_ = {graph, boost::mpi::comm_take_ownership};
  }

  void start() {
    MPI_Ineighbor_alltoallv(send_buffer().data(), out_.sizes.data(), out_.offsets.data(), MPI_BYTE,
                            receive_buffer().data(), in_.sizes.data(), in_.offsets.data(), MPI_BYTE,
                            comm_, &request_);
  }

  void finish() { MPI_Wait(&request_, MPI_STATUS_IGNORE); }

 private:
  byte_segments out_;
  byte_segments in_;
  boost::mpi::communicator comm_{MPI_COMM_NULL, boost::mpi::comm_attach};
  MPI_Request request_ = MPI_REQUEST_NULL;
};

/// A dense plan as MPI_Iallgatherv or MPI_Ireduce_scatter on its group.
///
/// Each member has a piece. One side of the plan repeats this rank's piece for every peer, and the
/// other lists the peers' pieces. The collective wants all members' pieces in order, so they pass
/// through `line_`, where those that the plan leaves out are ignored, or stay zero.
class group_channel : public channel_buffers {
 public:
  group_channel(const mpi::team& team, const plan& p, element_type element)
      : channel_buffers(checked_bytes(p.send, element), checked_bytes(p.recv, element)),
        gathers_(p.form == shape::allgather),
        listed_(gathers_ ? p.recv : p.send, element) {
    const byte_segments repeated(gathers_ ? p.send : p.recv, element);
    struct member {
      int group;
      int bytes;
    };
    own_bytes_ = repeated.sizes.empty() ? 0 : repeated.sizes.front();
    const auto all = gather_each(team, member{p.group, own_bytes_});
    const int unit = gathers_ ? 1 : static_cast<int>(element.real_size);
    type_ = element.real_size == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE;

    std::size_t total = 0;
    for (int rank = 0; rank < team.size(); ++rank) {
      if (all[rank].group != p.group) continue;
      starts_.push_back(narrow<int>(total, "the size in bytes of a grid line's vector"));
      counts_.push_back(all[rank].bytes / unit);
      if (std::ranges::binary_search(listed_.peers, rank)) listed_at_.push_back(starts_.back());
      total += all[rank].bytes;
    }
    line_.resize(total);
    std::ranges::fill(receive_buffer(), std::byte{});  // a sum arrives in the first segment alone
    sync_errors(team);
    comm_ = team.communicator().split(p.group, team.rank());
  }

  void start() {
    if (gathers_) {
      MPI_Iallgatherv(send_buffer().data(), own_bytes_, MPI_BYTE, line_.data(), counts_.data(),
                      starts_.data(), MPI_BYTE, comm_, &request_);
      return;
    }
    for (std::size_t p = 0; p < listed_at_.size(); ++p) {
      std::copy_n(&send_buffer()[listed_.offsets[p]], listed_.sizes[p], &line_[listed_at_[p]]);
    }
    MPI_Ireduce_scatter(line_.data(), receive_buffer().data(), counts_.data(), type_, MPI_SUM,
                        comm_, &request_);
  }

  void finish() {
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
    for (std::size_t p = 0; gathers_ && p < listed_at_.size(); ++p) {
      std::copy_n(&line_[listed_at_[p]], listed_.sizes[p], &receive_buffer()[listed_.offsets[p]]);
    }
  }

 private:
  bool gathers_;
  byte_segments listed_;
  int own_bytes_ = 0;
  std::vector<int> listed_at_;  // where each listed piece lies in line_
  std::vector<int> starts_;     // by member, in bytes
  std::vector<int> counts_;     // by member, in bytes for a gather and in reals for a sum
  std::vector<std::byte> line_;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  boost::mpi::communicator comm_{MPI_COMM_NULL, boost::mpi::comm_attach};
  MPI_Request request_ = MPI_REQUEST_NULL;
};

}  // namespace detail

/// MPI's collectives: allgather and reduce-scatter along the columns and rows of the process grid
/// where whole pieces of a vector travel, and a neighbourhood all-to-all elsewhere.
struct collective {
  using team_type = mpi::team;
  static constexpr routing routes = routing::by_collectives;

  [[nodiscard]] static detail::any_channel open(const mpi::team& team, const plan& p,
                                                element_type element) {
    if (p.form == shape::allgather || (p.form == shape::reduce_scatter && element.real_size > 0)) {
      return detail::any_channel(detail::group_channel(team, p, element));
    }
    return detail::any_channel(detail::neighbour_channel(team, p, element));
  }
};

template <>
inline constexpr bool detail::is_built_in<collective> = true;

}  // namespace sparloom
