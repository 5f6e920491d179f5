#pragma once

#include <sparloom/amg/api/instances.hpp>  // first, because `extern template` may not follow an instantiation
#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/amg/aggregation.hpp>
#include <sparloom/amg/classical.hpp>

#define SPARLOOM_INSTANTIATE_COARSENINGS(T) SPARLOOM_COARSENINGS_INSTANCES(template, T)
