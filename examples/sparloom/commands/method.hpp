#pragma once

// From the names on the command line to a solver, and running it.

#include <string>
#include <vector>

#include "../shell/context.hpp"

namespace program {

struct method {
  std::string solver = "automatic";
  std::string preconditioner = "automatic";
  std::string nullspace = "automatic";
  std::vector<std::string> nested;  ///< the settings whose keys begin with "pc."
  sl::solve_options solve;
  sl::amg_options amg;
  bool adaptive = false;
  bool no_direct = false;
  sl::adaptive_options limits;
};

/// Local. Refuses a name or a key that stands for nothing.
void check_names(const method& how);

/// Collective. Solves for each column of `b`, and reports the stages "setup" and "solve", what was
/// chosen and what came of it. Returns whether all succeeded. It is compiled for `double` and
/// `complex`.
template <sl::Scalar T>
bool solve_by(method how, context& run, const sl::basic_matrix<T>& a, sl::setup_context<T> known,
              const sl::dense_rows<T>& b, sl::dense_rows<T>& x);

}  // namespace program
