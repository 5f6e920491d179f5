// Precompiled for the MPI suites.

#include <sparloom/api_mpi.hpp>

#include "../catch.hpp"
