#pragma once

// What sparloom.hpp offers, as declarations, so that a file compiles quickly. Link libsparloom, or
// include instantiate/double.hpp in one file of the program. See docs/installing.md.

#include <sparloom/core/index.hpp>  // first, because it asks for C++20

#include <sparloom/comm/collectively.hpp>
#include <sparloom/instances.hpp>
#include <sparloom/matrix/assemble_vector.hpp>
#include <sparloom/pc/none.hpp>

#ifdef SPARLOOM_WITH_SUPERLU
#include <sparloom/pc/detail/superlu/library.hpp>
#endif
