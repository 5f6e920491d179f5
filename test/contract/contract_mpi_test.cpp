// The promises of docs/contract.md that cut across the layers. They share one file because it
// compiles nearly all of the library.

#include <malloc.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <functional>
#include <locale>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <sparloom/mpi/calibrate.hpp>

#include "amg/systems.hpp"
#include "contract/file_scenes.hpp"
#include "contract/matrix_scenes.hpp"
#include "contract/solver_scenes.hpp"

namespace {

namespace sl = sparloom;
using sl::global_index;
using test::any_matrix;
using test::composition;
using test::pick;
using test::reals;
using test::world;
using sparse = test::whole_matrix<double>;
using amg = sl::amg<double>;

void for_each_scene(const std::function<void(const test::scene&)>& check) {
  const test::stage s;
  test::scenes all;
  for (const auto add :
       {test::add_building_scenes, test::add_moving_scenes, test::add_product_scenes,
        test::add_preconditioner_scenes, test::add_solver_scenes, test::add_file_scenes}) {
    add(all, s);
  }
  for (const auto& named : all) {
    DYNAMIC_SECTION(named.first) {
      INFO(named.first);
      check(named.second);
    }
  }
}

/// Collective over the team of `a`. Solves for a known x, and returns the iterations.
int check_solve(const sparse& whole, const sl::basic_matrix<double>& a, const amg& m, int seed = 0,
                const sl::solve_options& options = {}) {
  const reals b = whole.times(test::noise(whole.rows, seed));
  reals x = a.make_vector();
  const sl::solve_result result = sl::cg(a, test::part_for(a, b), x, m, options);
  REQUIRE(to_string(result.status) == "converged");
  REQUIRE(test::relative_distance(whole.times(test::joined(a.team(), x)), b) < 1.01e-8);
  return result.iterations;
}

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

/// Shares of any sizes, empty ones included.
sl::ownership any_owners(global_index size, std::uint64_t seed) {
  std::vector<global_index> starts{0, size};
  for (int r = 1; r < world().size(); ++r) starts.push_back(pick(size + 1, seed, r));
  std::ranges::sort(starts);
  return sl::ownership(starts);
}

sl::process_grid any_grid(std::uint64_t seed) {
  auto rows = static_cast<int>(1 + pick(world().size(), seed));
  while (world().size() % rows != 0) --rows;
  return {rows, world().size() / rows};
}

/// Everything is drawn from `seed`. The numbers are small integers, so results compare with ==.
template <class T, class Storage>
void check_properties(std::uint64_t seed, const Storage& storage, const test::scratch& folder) {
  auto next = [key = seed << 8U](global_index bound) mutable { return pick(bound, ++key); };
  const int rank = world().rank();
  const global_index height = next(45);
  const global_index width = next(3) == 0 ? height : next(45);
  const global_index longest = 1 + next(2 * width + 2);
  const global_index band = next(2) == 0 ? 5 : 0;
  const auto whole = test::patterned<T>(
      height, width, [&](global_index i) { return pick(longest, seed, i); },
      [&](global_index i, global_index k) {
        return band > 0 ? i - 2 + k % band : pick(width + 1, seed + i, k);
      });
  const sl::ownership rows = any_owners(height, next(1000));
  const sl::ownership cols = any_owners(width, next(1000));
  const std::string partitioner = test::partitioners[next(5)];
  const char* transport = test::transports[next(8)];
  const bool has_grid = partitioner != "bra" && partitioner != "bca";
  const sl::process_grid grid = has_grid ? any_grid(next(1000)) : sl::process_grid{};
  const auto team = test::on_node(static_cast<int>(pick(1 + next(4), seed, rank)));
  CAPTURE(seed, height, width, partitioner, transport, grid.rows);

  sl::csr_rows<T> mine = whole.share(rows, rank);
  mine.owned_cols = cols.count(rank);
  const sl::matrix<T, Storage, sl::any_partitioner, sl::any_transport, sl::any_schedule> a(
      team, mine, {storage, sl::any_partitioner(partitioner, grid), sl::any_transport(transport)});
  test::check_product(a, whole);

  const auto x = test::part_of(test::small_numbers<T>(width, seed), cols, rank);
  const auto y = test::part_of(test::small_numbers<T>(height, ~seed), rows, rank);
  auto ax = y;
  auto ay = x;
  a.apply(x, ax);
  a.apply_adjoint(y, ay);
  REQUIRE(test::inner(test::joined(team, ax), test::joined(team, y)) ==
          test::inner(test::joined(team, x), test::joined(team, ay)));

  const sl::ownership others = any_owners(height, next(1000));
  const sl::csr_rows<T> moved = sl::redistribute(team, a.to_rows(), others);
  REQUIRE(test::same_rows(moved, whole.share(others, rank)));
  REQUIRE(test::same_rows(sl::redistribute(team, moved, rows), mine));
  REQUIRE(sl::redistribute(team, sl::redistribute(team, y, others), rows) == y);

  const auto path = folder / (next(2) == 0 ? "a.mtx" : "a.mtx.gz");
  sl::write_matrix_market(team, path, moved);
  REQUIRE(test::same_rows(sl::read_matrix_market<T>(team, path), whole.share(team)));
}

}  // namespace

// One rank's trouble

TEST_CASE("a bad argument or a throwing callback on one rank gives every rank the same error") {
  for_each_scene(test::check_bad_arguments);
}

TEST_CASE("a failed allocation on one rank gives every rank the same error") {
  for_each_scene([](const test::scene& play) {
    const int ranks = world().size();
    test::check_failed_allocations(play, ranks == 2 ? 0 : ranks / 2, ranks <= 3 ? 16 : 2);
  });
}

TEST_CASE("so does the failure of any one allocation", "[.][thorough]") {
  for_each_scene([](const test::scene& play) {
    for (const int rank : {0, world().size() - 1}) {
      test::check_failed_allocations(play, rank, test::trial::never);
    }
  });
}

TEST_CASE("calibration, too slow to be a scene like the others, fails alike on every rank") {
  if (world().size() != 2) return;
  const test::scene calibration = [](test::trial& t) {
    sl::calibration_options options{.repeats = 1};
    t.differ(options.uplinks, 2);
    t.call([&] { return sl::calibrate(world(), options).switches.uplinks; });
  };
  CHECK_THAT(test::run(calibration, {1, 0}).message, ContainsSubstring("disagree on uplinks"));
  for (const int first : {0, 7, 50, 90}) {
    CHECK(test::run(calibration, {1, -1, first}).message == "out of memory on rank 1");
  }
}

TEST_CASE("an operator that leaves out its team is refused beside a preconditioner with one") {
  if (world().size() == 1) return;
  const test::stage s;
  reals x = s.a.make_vector();
  const sl::relaxation m(s.a, sl::jacobi{});
  CHECK_THROWS_WITH(sl::cg(sl::identity{}, s.numbers(), x, m), ContainsSubstring("team()"));
}

TEST_CASE("an error within MPI cannot go unnoticed, whatever the caller's handler") {
  const boost::mpi::communicator lenient = world().communicator().split(0);
  MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
  const sl::mpi::team team(lenient);
  const auto is = [](MPI_Comm comm, MPI_Errhandler expected) {
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(comm, &handler);
    const bool same = handler == expected;
    MPI_Errhandler_free(&handler);
    return same;
  };
  CHECK(is(team.communicator(), MPI_ERRORS_ARE_FATAL));
  CHECK(is(lenient, MPI_ERRORS_RETURN));
}

// Lifetimes and neighbours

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

TEST_CASE("the default threads fit the cores that the ranks share") {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) return;
  const sl::mpi::team team(world().communicator());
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

// Sizes

TEST_CASE("an exchange beyond 2 GiB is refused by name") {
  if (world().size() != 2) return;
  const sl::side half{{1 - world().rank()}, {0, 1 << 28}};
  for (const char* name : {"p2p", "collective", "put", "get"}) {
    for (const sl::shape form : {sl::shape::sparse, sl::shape::allgather}) {
      const auto open = [&] {
        return sl::any_transport(name).open(world(), {half, half, form}, {8});
      };
      CHECK_THAT(test::refusal(world(), [&] { sl::detail::agree(world(), open); }),
                 ContainsSubstring("one rank's exchange is 2147483648, above the limit"));
    }
  }
}

TEST_CASE("a setup message beyond 2 GiB arrives whole", "[.][thorough]") {
  if (world().size() != 2) return;
  constexpr global_index n = (1 << 28) + 3;
  std::vector<global_index> entries(world().rank() == 0 ? n : 0);
  std::iota(entries.begin(), entries.end(), 0);
  entries = sl::redistribute(world(), entries, sl::ownership({0, 0, n}));
  REQUIRE(std::ssize(entries) == (world().rank() == 0 ? 0 : n));
  REQUIRE(std::ranges::all_of(entries, [&](const auto& e) { return e == &e - entries.data(); }));
}

// Answers

TEST_CASE("any shape, pattern, ownership, grid and node map") {
  const test::scratch folder;
  const std::array storages{"automatic", "csr", "csc", "sliced"};
  for (int k = 0; k < 16; ++k) {
    const std::uint64_t seed = 1000 * world().size() + 2 * k;
    check_properties<double>(seed, sl::any_storage(storages[k % 4]), folder);
    check_properties<std::complex<float>>(seed + 1, sl::csr{}, folder);
  }
}

TEST_CASE("AMG-CG solves for the interior under penalties of any size") {
  const sparse plain = test::whole_gallery("poisson5:10");
  const reals exact = test::noise(100);
  for (const double penalty : {1e8, 1e30, 1e100}) {
    CAPTURE(penalty);
    const sparse whole = test::changed(
        plain, [&](auto i, auto j, double value) { return i == j && i < 10 ? penalty : value; });
    const any_matrix a(world(), whole.share(world()));
    reals x = a.make_vector();
    REQUIRE(sl::cg(a, test::part_for(a, whole.times(exact)), x, amg(a)).converged());
    CHECK(test::relative_distance(test::joined(world(), x), exact) < 1e-5);
  }
}

TEST_CASE("rows may all lie on a middle rank or on the two ends, and come in any order") {
  const sparse whole = test::whole_gallery("poisson5:10");
  const int ranks = world().size();
  for (const bool ends : {false, true}) {
    std::vector<global_index> starts{0};
    for (int r = 1; r < ranks; ++r) starts.push_back(ends ? 50 : (r > ranks / 2 ? 100 : 0));
    starts.push_back(100);
    sl::csr_rows<double> rows = whole.share(sl::ownership(starts), world().rank());
    const any_matrix sorted(world(), rows);
    for (int i = 0; i < rows.size(); ++i) {
      std::reverse(&rows.columns[rows.offsets[i]], rows.columns.data() + rows.offsets[i + 1]);
      std::reverse(&rows.values[rows.offsets[i]], rows.values.data() + rows.offsets[i + 1]);
    }
    const any_matrix reversed(world(), rows);
    const sl::amg_options options{.smoother = sl::amg_smoother::gauss_seidel, .coarsest_rows = 2};
    const amg m(reversed, options);
    check_solve(whole, reversed, m);
    CHECK(test::applied(reversed, m, test::noise(100)) ==
          test::applied(sorted, amg(sorted, options), test::noise(100)));
  }
}

TEST_CASE("a long path without a boundary is solved, or reported as inconsistent") {
  if (world().size() > 2) return;
  const sparse whole = test::paths(5000, 5000);
  const any_matrix a(world(), whole.share(world()));
  const amg m(a);
  CHECK(check_solve(whole, a, m) <= 30);
  reals x = a.make_vector();
  const reals b = test::part_for(a, test::noise(5000));
  CHECK(sl::cg(a, b, x, m, {.nullspace = sl::find_nullspace(a)}).status ==
        sl::status::inconsistent);
}

TEST_CASE("a constraint row without a diagonal is refused, with an alternative") {
  sparse bordered = test::whole_gallery("poisson5:6");
  bordered.entries.insert(bordered.entries.end(), {{35, 36, 1}, {36, 35, 1}});
  bordered.rows = bordered.cols = 37;
  const any_matrix a(world(), bordered.share(world()));
  CHECK_THAT(test::refusal(world(), [&] { const amg m(a); }),
             ContainsSubstring("zero in row 36") && ContainsSubstring("saddle point"));
}

TEST_CASE("through a time loop the preconditioner may be updated, or lag behind") {
  if (world().size() > 3) return;
  const sparse first = test::whole_gallery("poisson5:8");
  const any_matrix start(world(), first.share(world()));
  const amg lagging(start);
  amg updated(start);
  for (int step = 1; step <= 10; ++step) {
    const sparse whole = test::changed(
        first, [&](auto i, auto j, double value) { return i == j ? value + 0.3 * step : value; });
    const any_matrix a(world(), whole.share(world()));
    updated.update(a);
    CHECK(check_solve(whole, a, updated, step) <= check_solve(whole, a, lagging, step));
  }
}

TEST_CASE("200 right-hand sides on a stretched grid never trouble CG") {
  if (world().size() != 2) return;
  test::laplacian cells{64};
  for (global_index i = 0; i < 64; ++i) {
    const global_index power = i / 8 - i % 8;
    const double aspect = std::pow(3.0, power);
    i % 8 > 0 ? cells.link(i, i - 1, aspect) : cells.ground(i, aspect);
    if (i >= 8) cells.link(i, i - 8, 1 / aspect);
  }
  const sparse whole = cells.matrix();
  const any_matrix a(world(), whole.share(world()));
  const amg m(a);
  for (int seed = 0; seed < 200; ++seed) REQUIRE(check_solve(whole, a, m, seed) <= 25);
}

TEST_CASE("PageRank does not vouch for scores that a hub's long sum has spoiled") {
  if (world().size() > 1) return;
  constexpr global_index n = 30000;
  test::whole_matrix<float> star{n, n, {{0, 0, 1}}};
  for (global_index i = 1; i < n; ++i) star.entries.push_back({i, 0, 1});
  const auto found = sl::pagerank(sl::bra<float, sl::csr>(world(), star.share(world())));
  double error = std::abs(found.scores[0] - (0.85 + 0.15 / n));
  for (global_index i = 1; i < n; ++i) error += std::abs(found.scores[i] - 0.15 / n);
  CHECK(error <= found.error_bound);
}
