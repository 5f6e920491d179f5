#pragma once

// Each object of libsparloom begins with this, and so leaves the engine to the part `matrix`.

#include <sparloom/api.hpp>  // first, because `extern template` may not follow an instantiation
#include <sparloom/matrix/detail/basic_matrix.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords, macros and types
#define SPARLOOM_ENGINE_INSTANCES(PREFIX, T) PREFIX class sparloom::detail::engine<T>;

/// Instantiates one of the lists in instances.hpp, after the headers that define it.
#define SPARLOOM_INSTANTIATE(LIST, T) \
  namespace sparloom {                \
  LIST(template, T)                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_ENGINE_INSTANCES)
