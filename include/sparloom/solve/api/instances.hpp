#pragma once

#include <sparloom/core/instances.hpp>
#include <sparloom/matrix/api/instances.hpp>
#include <sparloom/solve/api/hermitian.hpp>
#include <sparloom/solve/api/krylov_solver.hpp>
#include <sparloom/solve/api/multigrid.hpp>
#include <sparloom/solve/api/nullspace.hpp>
#include <sparloom/solve/api/smoothers.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are keywords and types
#define SPARLOOM_SWEEPS_INSTANCES(PREFIX, T)                                    \
  namespace sparloom {                                                          \
  PREFIX any_smoother<T> jacobi::prepare(const smoother_input<T>&) const;       \
  PREFIX any_smoother<T> l1_jacobi::prepare(const smoother_input<T>&) const;    \
  PREFIX any_smoother<T> chebyshev::prepare(const smoother_input<T>&) const;    \
  PREFIX any_smoother<T> gauss_seidel::prepare(const smoother_input<T>&) const; \
  }

#define SPARLOOM_KRYLOV_INSTANCES(PREFIX, T)                                                      \
  namespace sparloom {                                                                            \
  PREFIX solve_result detail::krylov_loop<krylov_method::cg>::run(detail::iteration_control<T>&); \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::flexible_cg>::run(detail::iteration_control<T>&);            \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::single_reduction_cg>::run(detail::iteration_control<T>&);    \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::pipelined_cg>::run(detail::iteration_control<T>&);           \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::minres>::run(detail::iteration_control<T>&);                 \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::gmres>::run(detail::iteration_control<T>&);                  \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::bicgstab>::run(detail::iteration_control<T>&);               \
  PREFIX solve_result                                                                             \
  detail::krylov_loop<krylov_method::richardson>::run(detail::iteration_control<T>&);             \
  PREFIX solve_result detail::solve_once(const any_team&, const detail::krylov_system<T>&,        \
                                         std::span<const T>, std::span<T>, const solve_options&); \
  PREFIX class krylov<T>;                                                                         \
  }

#define SPARLOOM_OPERATORS_INSTANCES(PREFIX, T)                                         \
  namespace sparloom {                                                                  \
  PREFIX any_smoother<T>::any_smoother(const basic_matrix<T>&, const any_operator<T>&); \
  PREFIX any_smoother<T> any_smoother<T>::prepared(const setup_matrix<T>&,              \
                                                   const detail::smoother_policy<T>&);  \
  PREFIX class multigrid<T>;                                                            \
  PREFIX class nullspace<T>;                                                            \
  PREFIX nullspace<T> find_nullspace(const setup_matrix<T>&);                           \
  PREFIX double asymmetry(const setup_matrix<T>&);                                      \
  }

// NOLINTEND(bugprone-macro-parentheses)

SPARLOOM_DECLARE_INSTANCES(SPARLOOM_SWEEPS_INSTANCES)
SPARLOOM_DECLARE_INSTANCES(SPARLOOM_KRYLOV_INSTANCES)
SPARLOOM_DECLARE_INSTANCES(SPARLOOM_OPERATORS_INSTANCES)
