#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>

#define SPARLOOM_INSTANTIATE_SETUP(T) SPARLOOM_SETUP_INSTANCES(template, T)
