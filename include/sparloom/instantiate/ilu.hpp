#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/pc/detail/ilu.hpp>

#define SPARLOOM_INSTANTIATE_ILU(T) SPARLOOM_ILU_INSTANCES(template, T)
