// Objects live and die in any order, and disturb nothing around them.

#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <locale>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <sparloom/matrix/spmm.hpp>
#include <sparloom/spectral/pagerank.hpp>

#include "contract/stage.hpp"
#include "support/systems.hpp"

namespace {

namespace sl = sparloom;
using test::any_matrix;
using test::check_solve;
using test::composition;
using test::reals;
using test::world;
using sparse = test::whole_matrix<double>;
using amg = sl::amg<double>;

/// A team, a matrix and a product on each kind of transport in turn, and now and then a solve.
void check_cycles(int count) {
  const sparse whole = test::tridiagonal(8, -1.0, 3.0, -1.0);
  const auto rows = whole.share(world());
  const std::array with{composition("bra", "p2p"), composition("bra", "put"),
                        composition("bca", "collective"), composition("bra", "get")};
  const auto cycle = [&](int k) {
    const sl::mpi::team team(world().communicator(), {.threads = 1});
    const any_matrix a(team, rows, with[k % 4]);
    test::check_product(a, whole);
    if (k % 50 == 1) check_solve(whole, a, amg(a, {.coarsest_rows = 4}));
  };
  for (int k = 0; k < 4; ++k) cycle(k);
  const test::holdings before = test::held();
  const auto heap = static_cast<double>(mallinfo2().uordblks);
  for (int k = 0; k < count; ++k) cycle(k);
  const test::holdings after = test::held();
  CHECK(after.blocks == before.blocks);
  CHECK(after.communicators == before.communicators);
  CHECK(after.windows == before.windows);
  CHECK(static_cast<double>(mallinfo2().uordblks) < heap + 3e5);  // MPI's own pools grow a little
}

}  // namespace

TEST_CASE("objects may be moved, and destroyed in another order on each rank") {
  const sparse whole = test::whole_gallery("poisson5:8");
  const reals x = test::part_of(test::small_numbers<double>(64, 1),
                                sl::ownership::even(64, world().size()), world().rank());
  for (const char* transport : {"collective", "tap-put"}) {
    std::vector<std::shared_ptr<void>> owners;
    const auto own = [&]<class V>(V made) -> V& {
      owners.push_back(std::make_shared<V>(std::move(made)));
      return *static_cast<V*>(owners.back().get());
    };
    auto& team = own(test::on_node(world().rank() / 2));
    auto& a = own(any_matrix(team, whole.share(team), composition("bba", transport)));
    auto& m = own(amg(a, {.coarsest_rows = 4, .precision = sl::amg_precision::full}));
    auto& times = own(sl::spmm<double>(a, 1));
    check_solve(whole, a, m);
    reals expected = x;
    reals smoothed = x;
    a.apply(x, expected);
    m.apply(x, smoothed);

    const amg last_m = std::move(m);
    sl::spmm<double> last_times = std::move(times);
    std::rotate(owners.begin(), owners.begin() + world().rank() % 4, owners.end());
    for (std::shared_ptr<void>& owner : owners) {
      owner.reset();
      reals y = x;
      last_times.apply(x, y);
      REQUIRE(y == expected);
      last_m.apply(x, y);
      REQUIRE(y == smoothed);
    }
  }
}

TEST_CASE("one rank may unwind while the others hold on, and solvers may outlive MPI_Finalize") {
  static std::vector<amg> survivors;  // a fault in their destructors fails the run
  const sparse whole = test::whole_gallery("poisson5:8");
  for (const char* transport : {"p2p", "collective", "get"}) {
    try {
      const auto team = test::on_node(0);
      const any_matrix a(team, whole.share(team), composition("bra", transport));
      const amg m(a, {.coarsest_rows = 4});
      check_solve(whole, a, m);
      if (team.rank() == team.size() - 1) throw std::logic_error("the caller's own trouble");
      world().communicator().barrier();
      survivors.push_back(m);
    } catch (const std::logic_error&) {
      world().communicator().barrier();
    }
  }
}

TEST_CASE("pairs of ranks solve their own systems, beside idle ranks and the caller's messages") {
  const boost::mpi::communicator everyone = world().communicator().split(0);
  const int colour = everyone.rank() / 2;
  const boost::mpi::communicator pair = everyone.split(colour);
  std::array<int, 2> received{};
  std::array<MPI_Request, 2> waiting{};
  MPI_Irecv(received.data(), 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, everyone, waiting.data());
  MPI_Irecv(&received[1], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, pair, &waiting[1]);

  if (pair.size() == 2 || everyone.size() == 1) {
    const sparse outer = test::whole_gallery("poisson5:" + std::to_string(7 + colour));
    const sparse inner = test::whole_gallery("poisson7:3");
    const sl::mpi::team team(pair, {.threads = 1});
    const any_matrix a(team, outer.share(team), composition("bra", "put"));
    const amg m(a);
    const int undisturbed = check_solve(outer, a, m);
    for (const sl::mpi::team& other : {team, sl::mpi::team(pair, {.threads = 1})}) {
      const any_matrix b(other, inner.share(other));
      const amg n(b);
      const auto meanwhile = [&](const sl::iteration&) { check_solve(inner, b, n); };
      REQUIRE(check_solve(outer, a, m, 0, {.monitor = meanwhile}) == undisturbed);
    }
  }
  const std::array sent{11, 22};
  MPI_Send(sent.data(), 1, MPI_INT, (everyone.rank() + 1) % everyone.size(), 0, everyone);
  MPI_Send(&sent[1], 1, MPI_INT, (pair.rank() + 1) % pair.size(), 32767, pair);
  MPI_Waitall(2, waiting.data(), MPI_STATUSES_IGNORE);
  CHECK(received == sent);
}

TEST_CASE("building and destroying leaks no memory, window or communicator") { check_cycles(40); }

TEST_CASE("nor do 10,000 cycles", "[.][thorough]") { check_cycles(10000); }

TEST_CASE("hierarchies share their sub-teams' communicators, which end with the team") {
  const auto communicators = [] { return test::held().communicators; };
  const std::int64_t before = communicators();
  {
    const test::stage s;
    const std::int64_t of_stage = communicators();
    const amg first(s.a, {.coarsest_rows = 4});
    const std::int64_t with_first = communicators();
    if (world().size() == 7) {
      REQUIRE(first.report().levels[1].active_ranks == 2);
      CHECK(with_first - of_stage == (world().rank() % 4 == 0 ? 2 : 0));
    }
    const amg second(s.a, {.coarsest_rows = 4});
    CHECK(communicators() == with_first);
  }
  CHECK(communicators() == before);
}

TEST_CASE("the default threads fit the cores that the ranks share") {
  const char* given = std::getenv("OMP_NUM_THREADS");
  const auto setting = given != nullptr ? std::optional<std::string>(given) : std::nullopt;
  unsetenv("OMP_NUM_THREADS");
  const sl::mpi::team team(world().communicator());
  if (setting) setenv("OMP_NUM_THREADS", setting->c_str(), 1);
  const auto cores = static_cast<int>(std::thread::hardware_concurrency());
  CHECK(team.threads() >= 1);
  CHECK(sl::detail::sum_all(team, team.threads()) <= std::max(cores, team.size()));
}

TEST_CASE("a setup neither reads nor changes the global random state") {
  const test::stage s;
  const auto smoothed = [&](unsigned seed) {
    std::srand(seed);
    const int first = std::rand();
    std::srand(seed);
    reals z = test::applied(s.a, amg(s.a, {.coarsest_rows = 4}), test::noise(64));
    CHECK(std::rand() == first);
    return z;
  };
  CHECK(smoothed(1) == smoothed(2));
}

TEST_CASE("files and messages do not follow the locale") {
  struct continental : std::numpunct<char> {
    [[nodiscard]] char do_decimal_point() const override { return ','; }
    [[nodiscard]] char do_thousands_sep() const override { return '.'; }
    [[nodiscard]] std::string do_grouping() const override { return "\1"; }
  };
  const test::stage s;
  const auto path = s.folder / "a.mtx";
  const sl::csr_rows<double> rows = test::scaled(test::scattered(12, 1200, 3), 0.25).share(s.team);
  const std::locale usual = std::locale::global({std::locale::classic(), new continental});
  sl::write_matrix_market(s.team, path, rows);
  const auto back = sl::read_matrix_market(s.team, path);
  const std::string message =
      test::refusal(s.team, [&] { static_cast<void>(sl::pagerank(s.a, {.damping = 1234.5})); });
  std::locale::global(usual);
  CHECK(test::same_rows(back, rows));
  CHECK(test::same_rows(sl::read_matrix_market(s.team, path), rows));
  CHECK_THAT(message, ContainsSubstring("1234.5"));
}
