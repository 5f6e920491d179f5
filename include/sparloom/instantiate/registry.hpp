#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/pc/api/instances.hpp>  // first, because `extern template` may not follow an instantiation

#include <sparloom/pc/registry/members.hpp>

#define SPARLOOM_INSTANTIATE_REGISTRY(T) SPARLOOM_REGISTRY_INSTANCES(template, T)
