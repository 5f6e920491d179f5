#pragma once

#include <sparloom/amg/api/instances.hpp>  // first, because `extern template` may not follow an instantiation
#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/amg/setup/members.hpp>

#define SPARLOOM_INSTANTIATE_AMG(T) SPARLOOM_AMG_INSTANCES(template, T)
