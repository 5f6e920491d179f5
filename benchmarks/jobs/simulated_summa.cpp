// The library's SUMMA on a cluster that SimGrid simulates. The messages are real and take simulated
// time. The local products are not carried out: each charges its operations to the simulated host.
// Packing is free. Debian's Boost.MPI does not link with SimGrid, so the team is written in plain
// MPI here.

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <sparloom/matrix/summa.hpp>
#include <sparloom/mpi/detail/payload_type.hpp>

#include "worker/job.hpp"
#include "worker/measure.hpp"

namespace sl = sparloom;

namespace {

std::map<int, double> operations;  // by rank, since simulated ranks may share their globals

class backend final : public sl::detail::team_backend {
 public:
  backend() {
    rank = bench::rank();
    node_of.resize(bench::ranks());
  }

  // Only the checks before the first step reduce and gather.
  void checked_reduce(sl::detail::reduction_payload& payload) const override {
    const auto& ballots = sl::detail::mpi_payload_type::instance();
    MPI_Allreduce(MPI_IN_PLACE, &payload, 1, ballots.type, ballots.op, MPI_COMM_WORLD);
  }

  void all_gather(std::span<const std::byte> mine, std::span<std::byte> all,
                  std::span<const int> sizes, std::span<const int> offsets) const override {
    MPI_Allgatherv(mine.data(), sizes[rank], MPI_BYTE, all.data(), sizes.data(), offsets.data(),
                   MPI_BYTE, MPI_COMM_WORLD);
  }
};

struct cluster : sl::any_team {
  cluster() : any_team(std::make_shared<backend>()) {}
};

/// Sends and receives as `p2p` does.
class channel : public sl::detail::channel_buffers {
 public:
  channel(const sl::plan& p, sl::element_type element)
      : channel_buffers(p.send.size() * element.size, p.recv.size() * element.size),
        out_(sl::detail::messages_of(p.send, send_buffer(), element)),
        in_(sl::detail::messages_of(p.recv, receive_buffer(), element)) {}

  void start() {
    for (const auto& [peer, bytes] : in_) {
      MPI_Irecv(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                &requests_.emplace_back());
    }
    for (const auto& [peer, bytes] : out_) {
      MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                &requests_.emplace_back());
    }
  }

  void finish() {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

 private:
  std::vector<sl::detail::message<std::byte>> out_;
  std::vector<sl::detail::message<std::byte>> in_;
  std::vector<MPI_Request> requests_;
};

struct transport {
  using team_type = cluster;
  static channel open(const cluster& /*team*/, const sl::plan& p, sl::element_type element) {
    return {p, element};
  }
};

bench::json gemm(const bench::json& request) {
  const std::string name = request.at("problem");
  const int n = std::stoi(name.substr(name.find(':') + 1));
  // The first collectives set up state in MPI, which would count against the first contender.
  const sl::cyclic_layout empty{{0, 1, bench::ranks()}, {0, 1, 1}};
  sl::gemm(cluster(), transport{}, {empty, {}}, {empty, {}}, sl::cyclic_view<double>{empty, {}});

  bench::json answer = bench::json::array();
  for (const bench::json& options : request.at("contenders")) {
    const int block = options.at("block");
    const sl::cyclic_layout layout{{n, block, options.at("grid").at(0)},
                                   {n, block, options.at("grid").at(1)}};
    const std::vector<double> a(layout.local_rows(bench::rank()) *
                                layout.local_cols(bench::rank()));
    sl::detail::buffer<double> c(a.size());
    operations[bench::rank()] = 0;
    const double time = bench::seconds([&] {
      sl::gemm(cluster(), transport{}, {layout, a}, {layout, a}, sl::cyclic_view<double>{layout, c},
               {.overlap = options.at("overlap").get<bool>(), .panel = options.at("panel")});
    });
    const bool complete = bench::sum_over_ranks(operations[bench::rank()]) == 2.0 * n * n * n;
    answer.push_back({{"n", n}, {"seconds", time}, {"correct", complete}});
  }
  return answer;
}

const bench::registration registered("gemm", gemm);

}  // namespace

void sl::detail::blas::gemm(const op&, const op&, const int& m, const int& n, const int& k,
                            const double&, const double*, const int&, const double*, const int&,
                            const double&, double*, const int&, std::size_t, std::size_t) {
  operations[bench::rank()] += 2.0 * m * n * k;
  smpi_execute_flops(2.0 * m * n * k);
}
