#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/solve/detail/gauss_seidel.hpp>
#include <sparloom/solve/detail/polynomial.hpp>

#define SPARLOOM_INSTANTIATE_SWEEPS(T) SPARLOOM_SWEEPS_INSTANCES(template, T)
