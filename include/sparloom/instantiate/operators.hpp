#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/solve/detail/hermitian.hpp>
#include <sparloom/solve/detail/multigrid.hpp>
#include <sparloom/solve/detail/nullspace.hpp>
#include <sparloom/solve/detail/smoother.hpp>

#define SPARLOOM_INSTANTIATE_OPERATORS(T) SPARLOOM_OPERATORS_INSTANCES(template, T)
