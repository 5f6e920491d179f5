#pragma once

#include <sparloom/amg/api/adaptive.hpp>
#include <sparloom/amg/api/amg.hpp>
#include <sparloom/core/instances.hpp>
#include <sparloom/solve/api/instances.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_COARSENINGS_INSTANCES(PREFIX, T)                                              \
  namespace sparloom {                                                                         \
  PREFIX prolongation<T> aggregation::coarsen(const fine_level<T>&, interpolation_fill) const; \
  PREFIX prolongation<T> detail::coarsen_classically(const fine_level<T>&, interpolation_fill, \
                                                     const detail::classical_method<T>&);      \
  PREFIX setup_matrix<T> extended_i::interpolate(const split_level<T>&, int);                  \
  PREFIX setup_matrix<T> direct::interpolate(const split_level<T>&, int);                      \
  PREFIX coarse_marks detail::split_points<T>(const strength_graph&, bool);                    \
  }

#define SPARLOOM_AMG_INSTANCES(PREFIX, T)               \
  namespace sparloom {                                  \
  PREFIX class amg<T>;                                  \
  PREFIX int detect_block_size(const setup_matrix<T>&); \
  }

// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_COARSENINGS_INSTANCES)
SPARLOOM_DECLARE_INSTANCES(SPARLOOM_AMG_INSTANCES)
