#pragma once

// `adaptive_solve`.

#include <sparloom/amg/api/adaptive.hpp>
#include <sparloom/solve/solver.hpp>
