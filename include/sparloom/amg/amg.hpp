#pragma once

// `amg`, with all that it calls.

#include <sparloom/amg/aggregation.hpp>
#include <sparloom/amg/api/adaptive.hpp>
#include <sparloom/amg/api/amg.hpp>
#include <sparloom/amg/classical.hpp>
#include <sparloom/amg/setup/members.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/krylov.hpp>
#include <sparloom/solve/polynomial.hpp>
#include <sparloom/solve/solver.hpp>
