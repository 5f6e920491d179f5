#pragma once

// `amg`, with all that it calls.

#include <sparloom/amg/adaptive.hpp>
#include <sparloom/amg/amg.hpp>
#include <sparloom/amg/detail/aggregation.hpp>
#include <sparloom/amg/detail/classical.hpp>
#include <sparloom/amg/detail/setup/members.hpp>
#include <sparloom/solve/detail/gauss_seidel.hpp>
#include <sparloom/solve/detail/krylov.hpp>
#include <sparloom/solve/detail/polynomial.hpp>
#include <sparloom/solve/detail/solver.hpp>
