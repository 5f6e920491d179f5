#pragma once

// `find_nullspace`.

#include <sparloom/solve/detail/nullspace.hpp>
