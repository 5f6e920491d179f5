#pragma once

// `find_nullspace`.

#include <sparloom/solve/nullspace.hpp>
