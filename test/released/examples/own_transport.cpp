// A transport of your own: MPI's persistent requests, set up once and restarted for each product.

#include <cstddef>
#include <iostream>
#include <span>
#include <vector>

#include <sparloom/mpi.hpp>

namespace sl = sparloom;

/// Carries out one plan. Each buffer holds one segment for each peer, back to back.
class persistent_channel {
 public:
  persistent_channel(MPI_Comm comm, const sl::plan& plan, std::size_t element_size)
      : out_(plan.send.size() * element_size), in_(plan.recv.size() * element_size) {
    const auto prepare = [&](const sl::side& side, std::byte* buffer, auto init) {
      for (std::size_t p = 0; p < side.peers.size(); ++p) {
        init(buffer + side.offsets[p] * element_size,
             static_cast<int>(side.count(p) * element_size), MPI_BYTE, side.peers[p], 0, comm,
             &requests_.emplace_back());
      }
    };
    prepare(plan.recv, in_.data(), MPI_Recv_init);
    prepare(plan.send, out_.data(), MPI_Send_init);
  }

  persistent_channel(persistent_channel&&) = default;

  ~persistent_channel() {
    if (boost::mpi::environment::finalized()) return;
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  std::span<std::byte> send_buffer() { return out_; }
  std::span<std::byte> receive_buffer() { return in_; }

  void start() {
    for (MPI_Request& request : requests_) MPI_Start(&request);
  }

  void finish() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  std::vector<std::byte> out_;
  std::vector<std::byte> in_;
  std::vector<MPI_Request> requests_;
};

struct persistent {
  using team_type = sl::mpi::team;

  static persistent_channel open(const team_type& team, const sl::plan& plan,
                                 sl::element_type element) {
    return {team.communicator(), plan, element.size};
  }
};

static_assert(sl::Transport<persistent>);

int main(int argc, char** argv) {
  const boost::mpi::environment mpi(argc, argv, boost::mpi::threading::funneled);
  const sl::mpi::team team{boost::mpi::communicator{}};

  // It works with every partitioner, and inside the node-aware exchange.
  const sl::bba<double, sl::csr, sl::tap<persistent>> A(team, sl::gallery(team, "poisson7:16"));
  const auto b = A.make_vector(1.0);
  auto x = A.make_vector();
  const sl::solve_result result = sl::cg(A, b, x);
  if (team.rank() == 0) {
    std::cout << to_string(result.status) << " after " << result.iterations << " iterations\n";
  }
  return result.converged() ? 0 : 1;
}
