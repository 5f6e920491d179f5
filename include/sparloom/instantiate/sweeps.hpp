#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/solve/api/instances.hpp>  // first, because `extern template` may not follow an instantiation

#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/polynomial.hpp>

#define SPARLOOM_INSTANTIATE_SWEEPS(T) SPARLOOM_SWEEPS_INSTANCES(template, T)
