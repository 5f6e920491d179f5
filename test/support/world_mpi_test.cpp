// What the suites may assume about their runs. harness_test.py starts the hidden faulty cases.

#include <mpi.h>

#include <cstdlib>
#include <stdexcept>

#include "support/catch.hpp"
#include "support/shared.hpp"
#include "support/team.hpp"

namespace {

bool is_last_rank() { return test::world().rank() == test::world().size() - 1; }

/// Stands for an object whose destructor is collective.
struct waits_for_all {
  ~waits_for_all() { MPI_Barrier(MPI_COMM_WORLD); }
};

void wait_for_last_rank() {
  MPI_Recv(nullptr, 0, MPI_BYTE, test::world().size() - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

}  // namespace

TEST_CASE("the world has every rank, and two threads each on up to two ranks", "[wide]") {
  const auto& team = test::world();
  CHECK(team.size() == boost::mpi::communicator{}.size());
  CHECK(team.threads() == (team.size() <= 2 ? 2 : 1));
}

TEST_CASE("the largest run has 32 ranks", "[.][ranks32]") { CHECK(test::world().size() == 32); }

TEST_CASE("emulated hosts share no memory", "[.][hosts]") {
  CHECK(test::world().size() == 4);
  CHECK_FALSE(test::world().shares_memory());
}

TEST_CASE("stock runs leave the choice of components to MPI", "[.][stock]") {
  for (const char* setting : {"OMPI_MCA_osc", "OMPI_MCA_pml", "OMPI_MCA_btl"}) {
    CAPTURE(setting);
    CHECK(std::getenv(setting) == nullptr);
  }
}

TEST_CASE("one rank fails a REQUIRE", "[.]") {
  const waits_for_all guard;
  INFO("the context of the failure");
  REQUIRE_FALSE(is_last_rank());
  wait_for_last_rank();
}

TEST_CASE("one rank fails a CHECK", "[.]") { CHECK_FALSE(is_last_rank()); }

TEST_CASE("one rank throws", "[.]") {
  if (is_last_rank()) throw std::runtime_error("the cause of the failure");
  wait_for_last_rank();
}

TEST_CASE("one rank crashes", "[.]") {
  if (is_last_rank()) std::abort();
  wait_for_last_rank();
}

TEST_CASE("a shared file is needed", "[.]") {
  const auto path = test::shared_file("catch.hpp");
  if (path) CHECK(std::filesystem::is_regular_file(*path));
}
