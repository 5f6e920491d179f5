#pragma once

// Everything in sparloom.hpp, with MPI's teams, transports and compositions.

#include <sparloom/comm/tap.hpp>
#include <sparloom/model/automatic_tap.hpp>
#include <sparloom/mpi/collective.hpp>
#include <sparloom/mpi/compositions.hpp>
#include <sparloom/mpi/one_sided.hpp>
#include <sparloom/sparloom.hpp>

#ifdef SPARLOOM_WITH_MUMPS
#include <sparloom/mpi/mumps.hpp>
#endif
