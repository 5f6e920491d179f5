#pragma once

#include <sparloom/core/instances.hpp>
#include <sparloom/pc/api/ams.hpp>
#include <sparloom/pc/api/cpr.hpp>
#include <sparloom/pc/api/field_split.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_COUPLED_INSTANCES(PREFIX, T)                                                 \
  namespace sparloom {                                                                        \
  PREFIX struct pc::field_split<T>;                                                           \
  PREFIX std::optional<std::vector<int>> detail::saddle_point_fields(const setup_matrix<T>&); \
  PREFIX struct pc::block_jacobi<T>;                                                          \
  PREFIX struct pc::cpr<T>;                                                                   \
  PREFIX struct pc::ams<T>;                                                                   \
  }
// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_COUPLED_INSTANCES)
