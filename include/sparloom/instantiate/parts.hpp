#pragma once

// The definitions of every part of libsparloom, and the instances that have no scalar.

#include <sparloom/instantiate/part.hpp>

#include <sparloom/sparloom.hpp>

#ifdef SPARLOOM_WITH_MUMPS
#include <sparloom/instantiate/mumps.hpp>
#endif
#ifdef SPARLOOM_WITH_SUPERLU
#include <sparloom/instantiate/superlu.hpp>
#endif

SPARLOOM_INSTANTIATE(SPARLOOM_IO_COMMON_INSTANCES, void)
