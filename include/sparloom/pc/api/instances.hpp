#pragma once

#include <sparloom/amg/api/instances.hpp>
#include <sparloom/core/instances.hpp>
#include <sparloom/pc/api/amg.hpp>
#include <sparloom/pc/api/ilu_instances.hpp>
#include <sparloom/pc/api/inner_solve.hpp>
#include <sparloom/pc/api/registry.hpp>
#include <sparloom/pc/api/relaxation.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_REGISTRY_INSTANCES(PREFIX, T) \
  namespace sparloom {                         \
  PREFIX class registry<T>;                    \
  }

// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_REGISTRY_INSTANCES)
