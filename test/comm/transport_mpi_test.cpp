// What every model of Transport must do, and what is particular to each.

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <sparloom/core/detail/hash.hpp>

#include "comm/watched.hpp"

namespace sl = sparloom;

// MPI's profiling interface shows which calls the library makes.
namespace spy {

struct call_counts {
  int allgathers = 0;
  int reduce_scatters = 0;
  int neighbour_exchanges = 0;
  int puts = 0;
  int gets = 0;
};

call_counts calls;
int open_windows = 0;
bool refuses_windows = false;

int window_made(int status) {
  open_windows += status == MPI_SUCCESS ? 1 : 0;
  return status;
}

/// Ends after `main`, and so after MPI_Finalize.
struct last_word {
  ~last_word() {
    if (open_windows != 0) std::abort();
  }
} const no_window_is_left;

}  // namespace spy

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)
extern "C" {

int MPI_Iallgatherv(const void* in, int count, MPI_Datatype in_type, void* out, const int* counts,
                    const int* starts, MPI_Datatype out_type, MPI_Comm comm, MPI_Request* request) {
  ++spy::calls.allgathers;
  return PMPI_Iallgatherv(in, count, in_type, out, counts, starts, out_type, comm, request);
}

int MPI_Ireduce_scatter(const void* in, void* out, const int* counts, MPI_Datatype type, MPI_Op op,
                        MPI_Comm comm, MPI_Request* request) {
  ++spy::calls.reduce_scatters;
  return PMPI_Ireduce_scatter(in, out, counts, type, op, comm, request);
}

int MPI_Ineighbor_alltoallv(const void* in, const int* in_counts, const int* in_starts,
                            MPI_Datatype in_type, void* out, const int* counts, const int* starts,
                            MPI_Datatype type, MPI_Comm comm, MPI_Request* request) {
  ++spy::calls.neighbour_exchanges;
  return PMPI_Ineighbor_alltoallv(in, in_counts, in_starts, in_type, out, counts, starts, type,
                                  comm, request);
}

int MPI_Put(const void* here, int count, MPI_Datatype type, int peer, MPI_Aint there,
            int count_there, MPI_Datatype type_there, MPI_Win win) {
  ++spy::calls.puts;
  return PMPI_Put(here, count, type, peer, there, count_there, type_there, win);
}

int MPI_Get(void* here, int count, MPI_Datatype type, int peer, MPI_Aint there, int count_there,
            MPI_Datatype type_there, MPI_Win win) {
  ++spy::calls.gets;
  return PMPI_Get(here, count, type, peer, there, count_there, type_there, win);
}

int MPI_Win_allocate(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                     MPI_Win* win) {
  if (spy::refuses_windows) return MPI_ERR_WIN;
  return spy::window_made(PMPI_Win_allocate(size, unit, info, comm, base, win));
}

int MPI_Win_allocate_shared(MPI_Aint size, int unit, MPI_Info info, MPI_Comm comm, void* base,
                            MPI_Win* win) {
  if (spy::refuses_windows) return MPI_ERR_WIN;
  return spy::window_made(PMPI_Win_allocate_shared(size, unit, info, comm, base, win));
}

int MPI_Win_free(MPI_Win* win) {
  --spy::open_windows;
  return PMPI_Win_free(win);
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-identifier-naming)

namespace {

using test::make;
using whole_matrix = test::whole_matrix<double>;
using matrix = test::routed_matrix;

/// The least that the concept asks for: one blocking all-to-all, in a channel that cannot be
/// copied.
struct minimal {
  using team_type = sl::mpi::team;

  struct half {
    half(const sl::side& s, int ranks, int size)
        : bytes(static_cast<std::size_t>(s.size()) * size), counts(ranks), starts(ranks) {
      for (std::size_t p = 0; p < s.peers.size(); ++p) {
        counts[s.peers[p]] = s.count(p) * size;
        starts[s.peers[p]] = s.offsets[p] * size;
      }
    }
    half(half&&) = default;

    std::vector<std::byte> bytes;
    std::vector<int> counts;
    std::vector<int> starts;
  };

  struct channel {
    std::span<std::byte> send_buffer() { return out.bytes; }
    std::span<std::byte> receive_buffer() { return in.bytes; }
    void start() {}
    void finish() {
      MPI_Alltoallv(out.bytes.data(), out.counts.data(), out.starts.data(), MPI_BYTE,
                    in.bytes.data(), in.counts.data(), in.starts.data(), MPI_BYTE, comm);
    }

    MPI_Comm comm;
    half out;
    half in;
  };

  static channel open(const team_type& team, const sl::plan& p, sl::element_type element) {
    const auto size = static_cast<int>(element.size);
    return {team.communicator(), {p.send, team.size(), size}, {p.recv, team.size(), size}};
  }
};

std::map<std::string, sl::any_transport> all_transports() {
  std::map<std::string, sl::any_transport> all{{"minimal", minimal{}},
                                               {"tap-minimal", sl::tap<minimal>{}}};
  for (const char* name : test::transports) all.emplace(name, sl::any_transport(name));
  return all;
}

/// The plan in which each rank sends each other `count(from, to)` elements.
template <class Count>
sl::plan plan_of(const sl::any_team& team, const Count& count) {
  const auto add = [](sl::side& s, int peer, int elements) {
    sl::detail::append_segment(s, peer, elements, "the size of a plan");
    s.slots.resize(s.size());
  };
  sl::plan p;
  for (int peer = 0; peer < team.size(); ++peer) {
    if (peer == team.rank()) continue;
    add(p.send, peer, count(team.rank(), peer));
    add(p.recv, peer, count(peer, team.rank()));
  }
  return p;
}

/// The buffer of one side, whose bytes depend on the sender, the receiver and the round.
std::vector<std::byte> contents(const sl::side& s, int rank, bool sends, std::size_t size,
                                int round) {
  std::vector<std::byte> bytes;
  for (std::size_t p = 0; p < s.peers.size(); ++p) {
    const int pair = sends ? rank * 64 + s.peers[p] : s.peers[p] * 64 + rank;
    for (std::size_t k = 0; k < s.count(p) * size; ++k) {
      bytes.push_back(static_cast<std::byte>(test::pick(256, pair * 8 + round, k)));
    }
  }
  return bytes;
}

/// Two channels, in flight together, round after round.
void check_channels(const sl::mpi::team& team, const sl::any_transport& transport,
                    const sl::plan& p, std::size_t size) {
  const sl::plan back{p.recv, p.send};
  auto first = transport.open(team, p, {size});
  auto second = transport.open(team, back, {size});
  const auto send = [&](auto& channel, const sl::side& s, int round) {
    REQUIRE(channel.send_buffer().size() == s.size() * size);
    std::ranges::copy(contents(s, team.rank(), true, size, round), channel.send_buffer().begin());
    channel.start();
  };
  const auto receive = [&](auto& channel, const sl::side& s, int round) {
    channel.finish();
    REQUIRE(
        std::ranges::equal(channel.receive_buffer(), contents(s, team.rank(), false, size, round)));
  };
  for (int round = 0; round < 6; round += 2) {
    send(first, p.send, round);
    send(second, back.send, round + 1);
    receive(first, p.recv, round);
    receive(second, back.recv, round + 1);
  }
}

void check_conformance(const sl::mpi::team& team, const sl::any_transport& transport) {
  const auto nothing = [](int, int) { return 0; };
  const auto uneven = [](int from, int to) { return static_cast<int>(test::pick(4, from, to)); };
  const auto one_large = [](int from, int to) { return from == 0 && to == 1 ? 9001 : 0; };
  check_channels(team, transport, plan_of(team, nothing), 8);
  check_channels(team, transport, plan_of(team, uneven), 5);
  check_channels(team, transport, plan_of(team, one_large), 8);
}

void check_products(const sl::mpi::team& team, const sl::any_transport& transport) {
  for (const whole_matrix& whole : {test::scattered(150, 140, 2), test::full(37, 41)}) {
    for (const char* partitioner : {"bra", "bba"}) {
      CAPTURE(whole.rows, partitioner);
      test::check_product(make(team, whole, partitioner, transport), whole);
    }
  }
}

/// The calls of one product.
spy::call_counts calls_of(const whole_matrix& whole, const char* partitioner,
                          const sl::any_transport& transport) {
  const matrix a = make(test::world(), whole, partitioner, transport);
  spy::calls = {};
  test::multiply(a);
  return spy::calls;
}

}  // namespace

TEST_CASE("a transport delivers every byte of a plan", "[wide][hosts]") {
  for (const auto& [name, transport] : all_transports()) {
    CAPTURE(name);
    if (!name.starts_with("tap")) check_conformance(test::world(), transport);
  }
}

TEST_CASE("a sparse all-to-all finds its senders, round after round", "[wide][hosts]") {
  const auto& team = test::world();
  const int p = team.size();
  for (int round = 0; round < 60; ++round) {
    // From no messages in round 0 to nearly all in round 5, with the lengths drawn anew each time.
    const auto list = [&](int from, int to) {
      const std::uint64_t draw = sl::detail::hash((round * p + from) * p + to);
      return std::vector<int>(static_cast<int>(draw % 6) < round % 6 ? draw / 6 % 4 + 1 : 0,
                              from * p + to);
    };
    std::vector<int> sent;
    for (int to = 0; to < p; ++to)
      std::ranges::copy(list(team.rank(), to), std::back_inserter(sent));
    const auto in = sl::detail::sparse_all_to_all(
        team, sl::detail::grouped_by_rank<int>(team, sent, [p](int item) { return item % p; }));
    for (int from = 0; from < p; ++from)
      REQUIRE(std::ranges::equal(in.of(from), list(from, team.rank())));
  }
}

TEST_CASE("products run on every transport, with the nodes that MPI reports", "[hosts]") {
  const auto& team = test::world();
  const auto host = std::hash<std::string>{}(boost::mpi::environment::processor_name());
  const auto hosts = sl::detail::gather_each(team, host);
  for (int r = 0; r < team.size(); ++r) {
    REQUIRE((team.nodes()[r] == team.nodes()[team.rank()]) == (hosts[r] == host));
  }
  for (const auto& [name, transport] : all_transports()) {
    CAPTURE(name);
    check_products(team, transport);
  }
}

TEST_CASE("collective uses allgather and reduce-scatter where whole pieces travel", "[wide]") {
  const int ranks = test::world().size();
  const whole_matrix dense = test::full(50, 50);
  const auto [height, width] = sl::detail::fitted({}, ranks);

  const spy::call_counts bba = calls_of(dense, "bba", sl::collective{});
  CHECK(bba.allgathers == (height > 1 ? 1 : 0));
  CHECK(bba.reduce_scatters == (width > 1 ? 1 : 0));
  CHECK(bba.neighbour_exchanges == (width > 1 ? 1 : 0));  // the transpose

  const spy::call_counts bra = calls_of(dense, "bra", sl::collective{});
  CHECK(bra.allgathers == (ranks > 1 ? 1 : 0));
  CHECK(bra.reduce_scatters + bra.neighbour_exchanges == 0);

  const spy::call_counts halo = calls_of(test::banded(200, {-1, 0, 1}), "bra", sl::collective{});
  CHECK(halo.neighbour_exchanges == (ranks > 1 ? 1 : 0));
  CHECK(halo.allgathers + halo.reduce_scatters == 0);
}

TEST_CASE("put and get make one call of their own kind for each neighbour", "[stock]") {
  const auto& team = test::world();
  const int neighbours = (team.rank() > 0 ? 1 : 0) + (team.rank() + 1 < team.size() ? 1 : 0);
  const whole_matrix chain = test::banded(200, {-1, 0, 1});
  const spy::call_counts put = calls_of(chain, "bra", sl::put{});
  CHECK(put.puts == neighbours);
  CHECK(put.gets == 0);
  const spy::call_counts get = calls_of(chain, "bra", sl::get{});
  CHECK(get.gets == neighbours);
  CHECK(get.puts == 0);
}

TEST_CASE("put and get work on all ranks and on sibling communicators at once", "[stock][hosts]") {
  const auto& world = test::world();
  const sl::mpi::team sibling(world.communicator().split(world.rank() % 2), {.threads = 1});
  for (const char* name : {"put", "get"}) {
    for (const sl::mpi::team& team : {world, sibling}) {
      CAPTURE(name, team.size());
      check_conformance(team, sl::any_transport(name));
      check_products(team, sl::any_transport(name));
    }
  }
}

TEST_CASE("windows do not pile up, and one stays while any rank holds it", "[stock]") {
  const whole_matrix whole = test::scattered(60, 60, 3);
  const matrix lasting = make(test::world(), whole, "bra", sl::get{});
  std::optional<matrix> straggler;
  const int before = spy::open_windows;
  for (int cycle = 0; cycle < 40; ++cycle) {
    const auto team = test::on_node(0);
    const matrix a = make(team, whole, "bra", sl::put{});
    if (team.rank() == cycle % team.size()) straggler = a;
    test::check_product(a, whole);
    REQUIRE(spy::open_windows <= before + team.size() + 1);
  }
  test::check_product(lasting, whole);
}

TEST_CASE("where MPI cannot make a window, the error names the setting") {
  const auto& team = test::world();
  spy::refuses_windows = true;
  const std::string message = test::refusal(
      team, [&] { [[maybe_unused]] const auto channel = sl::put::open(team, {}, {8}); });
  spy::refuses_windows = false;
  CHECK_THAT(message, ContainsSubstring("Open MPI 4, set OMPI_MCA_osc=sm,pt2pt"));
  CHECK_THAT(message, ContainsSubstring("Open MPI 5 has no pt2pt"));
  check_products(team, sl::put{});
}

TEST_CASE("matrices may outlive their communicator and MPI_Finalize", "[stock]") {
  static std::vector<matrix> survivors;  // a fault in their destructors fails the run
  const whole_matrix whole = test::full(20, 20);
  for (const char* name : test::transports) {
    const auto& world = test::world();
    const sl::mpi::team team(world.communicator().split(0),
                             {.threads = 1, .node = world.rank() / 2});
    survivors.push_back(make(team, whole, "bba", sl::any_transport(name)));
  }
  for (const matrix& a : survivors) test::check_product(a, whole);
}

TEST_CASE("the caller's messages on the same communicator are left alone") {
  const boost::mpi::communicator mine = test::world().communicator().split(0);
  int received = -1;
  MPI_Request waiting = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, mine, &waiting);
  check_products(sl::mpi::team(mine, {.threads = 1}), sl::p2p{});
  const int sent = 1000 + mine.rank();
  MPI_Send(&sent, 1, MPI_INT, (mine.rank() + 1) % mine.size(), 0, mine);
  MPI_Wait(&waiting, MPI_STATUS_IGNORE);
  CHECK(received == 1000 + (mine.rank() + mine.size() - 1) % mine.size());
}
