#pragma once

// Choosing and running a solver and a preconditioner.

#include <string>
#include <vector>

#include <sparloom/amg/options.hpp>
#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/solve/result.hpp>

#include "../shell/context.hpp"

namespace program {

struct method {
  std::string solver = "automatic";
  std::string preconditioner = "automatic";
  std::string nullspace = "automatic";
  sl::solve_options solve;
  sl::amg_options amg;
  bool adaptive = false;
  sl::adaptive_options limits;
};

/// Local. Refuses a name that stands for nothing.
void check_names(const method& how);

/// Collective. Ends the stages "setup" and "solve", and reports what it chose and what came of it.
/// It is compiled for `double` and `complex`.
template <sl::Scalar T>
sl::solve_result solve_by(method how, context& run, const sl::basic_matrix<T>& a,
                          const std::vector<T>& b, std::vector<T>& x);

}  // namespace program
