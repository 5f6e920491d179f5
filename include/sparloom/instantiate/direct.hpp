#pragma once

#include <sparloom/instantiate/setup.hpp>
#include <sparloom/pc/detail/direct.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SPARLOOM_INSTANTIATE_DIRECT(T)                                             \
  template sparloom::any_operator<T> sparloom::pc::direct::build(                  \
      const sparloom::setup_matrix<T>&, const sparloom::setup_context<T>&) const;  \
  template bool sparloom::detail::has_direct_solver<T>(const sparloom::any_team&); \
  template sparloom::detail::direct_analysis<T> sparloom::detail::analyse_direct(  \
      const sparloom::setup_matrix<T>&, bool, const sparloom::pc::direct&);
// NOLINTEND(bugprone-macro-parentheses)
