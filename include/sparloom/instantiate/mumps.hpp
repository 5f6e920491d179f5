#pragma once

// Defines what mpi/detail/mumps/library.hpp declares. It is the only object of libsparloom that
// needs MPI and MUMPS, and a program without api_mpi.hpp never links it.

#include <sparloom/mpi/mumps.hpp>

template struct sparloom::detail::mumps_library<double>;
template struct sparloom::detail::mumps_library<std::complex<double>>;
