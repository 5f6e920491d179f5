#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/solve/api/instances.hpp>  // first, because `extern template` may not follow an instantiation

#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/multigrid.hpp>
#include <sparloom/solve/nullspace.hpp>
#include <sparloom/solve/smoother.hpp>

#define SPARLOOM_INSTANTIATE_OPERATORS(T) SPARLOOM_OPERATORS_INSTANCES(template, T)
