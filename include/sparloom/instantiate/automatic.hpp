#pragma once

#include <sparloom/automatic/api/instances.hpp>  // first, because `extern template` may not follow an instantiation
#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/automatic/members.hpp>

#define SPARLOOM_INSTANTIATE_AUTOMATIC(T) SPARLOOM_AUTOMATIC_INSTANCES(template, T)
