#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/pc/detail/registry.hpp>

#define SPARLOOM_INSTANTIATE_REGISTRY(T) SPARLOOM_REGISTRY_INSTANCES(template, T)
