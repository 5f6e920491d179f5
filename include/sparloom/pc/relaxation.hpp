#pragma once

// `pc::relaxation`, with all that it calls.

#include <sparloom/pc/api/relaxation.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/polynomial.hpp>
