#pragma once

// Everything in api.hpp, with MPI's teams, transports and compositions.

#include <sparloom/api.hpp>
#include <sparloom/comm/tap.hpp>
#include <sparloom/model/automatic_tap.hpp>
#include <sparloom/mpi/collective.hpp>
#include <sparloom/mpi/compositions.hpp>
#include <sparloom/mpi/one_sided.hpp>

#ifdef SPARLOOM_WITH_MUMPS
#include <sparloom/mpi/detail/mumps/library.hpp>
#endif
