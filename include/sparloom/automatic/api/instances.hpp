#pragma once

#include <sparloom/automatic/api/solve.hpp>
#include <sparloom/core/instances.hpp>
#include <sparloom/pc/api/instances.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_AUTOMATIC_INSTANCES(PREFIX, T) \
  namespace sparloom {                          \
  PREFIX class solver<T>;                       \
  }

// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_AUTOMATIC_INSTANCES)
