#pragma once

// A part that builds or applies matrices includes this one, and so leaves the engine to it.

#include <sparloom/api.hpp>
#include <sparloom/matrix/detail/basic_matrix.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_ENGINE_INSTANCES(PREFIX, T) PREFIX class sparloom::detail::engine<T>;
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_ENGINE_INSTANCES)

#define SPARLOOM_INSTANTIATE_MATRIX(T)   \
  SPARLOOM_ENGINE_INSTANCES(template, T) \
  SPARLOOM_MATRIX_INSTANCES(template, T)
