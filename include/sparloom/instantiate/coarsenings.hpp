#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/amg/detail/aggregation.hpp>
#include <sparloom/amg/detail/classical.hpp>

#define SPARLOOM_INSTANTIATE_COARSENINGS(T) SPARLOOM_COARSENINGS_INSTANCES(template, T)
