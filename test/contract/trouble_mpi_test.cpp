// One rank's trouble becomes every rank's error.

#include <mpi.h>

#include <functional>

#include <sparloom/mpi/calibrate.hpp>

#include "contract/automatic_scenes.hpp"
#include "contract/file_scenes.hpp"
#include "contract/matrix_scenes.hpp"
#include "contract/solver_scenes.hpp"

namespace {

namespace sl = sparloom;
using test::reals;
using test::world;

void for_each_scene(const std::function<void(const test::scene&)>& check) {
  const test::stage s;
  test::scenes all;
  for (const auto add :
       {test::add_building_scenes, test::add_moving_scenes, test::add_product_scenes,
        test::add_preconditioner_scenes, test::add_solver_scenes, test::add_automatic_scenes,
        test::add_file_scenes}) {
    add(all, s);
  }
  for (const auto& named : all) {
    DYNAMIC_SECTION(named.first) {
      INFO(named.first);
      check(named.second);
    }
  }
}

}  // namespace

TEST_CASE("a bad argument or a throwing callback on one rank gives every rank the same error") {
  for_each_scene(test::check_bad_arguments);
}

TEST_CASE("a failed allocation on one rank gives every rank the same error") {
  for_each_scene([](const test::scene& play) {
    const int ranks = world().size();
    test::check_failed_allocations(play, ranks == 2 ? 0 : ranks / 2, ranks <= 3 ? 16 : 2);
  });
}

TEST_CASE("so does one within a sub-team, whose idle ranks have gone ahead") {
  SKIP_UNLESS(world().size() == 7);
  const test::stage s;
  const sl::amg_options options{
      .coarsest_rows = 2, .sparsify = sl::amg_sparsify::hybrid, .drop_tolerances = {0.5}};
  const test::scene play = [&](test::trial& t) {
    t.call([&] {
      sl::amg m(s.a, options);
      m.update(s.a);
      while (m.restorable()) m.restore();
      return m.report().levels[1].active_ranks;
    });
  };
  REQUIRE(test::run(play).checksum == 2);  // ranks 0 and 4
  for (const int rank : {0, 4}) test::check_failed_allocations(play, rank, 20);
}

TEST_CASE("so does the failure of any one allocation", "[.][thorough]") {
  for_each_scene([](const test::scene& play) {
    for (const int rank : {0, world().size() - 1}) {
      test::check_failed_allocations(play, rank, test::trial::never);
    }
  });
}

TEST_CASE("calibration, too slow to be a scene like the others, fails alike on every rank") {
  SKIP_UNLESS(world().size() == 2);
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
  SKIP_UNLESS(world().size() > 1);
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
