#pragma once

// `pc::inner_solve`, with all that it calls.

#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/pc/api/inner_solve.hpp>
#include <sparloom/solve/krylov.hpp>
