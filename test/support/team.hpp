#pragma once

#include <sparloom/mpi/team.hpp>

namespace test {

/// All ranks of the run, with 2 threads each when there are at most 2 ranks, and 1 otherwise.
const sparloom::mpi::team& world();

}  // namespace test
