#pragma once

#include <sparloom/core/instances.hpp>
#include <sparloom/pc/api/ilu.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_ILU_INSTANCES(PREFIX, T)                                                       \
  namespace sparloom {                                                                          \
  PREFIX any_operator<T> pc::ilu::build(const setup_matrix<T>&, const setup_context<T>&) const; \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_ILU_INSTANCES)
