#pragma once

// From the names on the command line to a solver, and running it.

#include <sparloom/runtime/solver_settings.hpp>

#include "../shell/context.hpp"

namespace program {

using method = sl::solver_settings;

/// Collective. Solves for each column of `b`, and reports the stages "setup" and "solve", what was
/// chosen and what came of it. Returns whether all succeeded. It is compiled for `double` and
/// `complex`.
template <sl::Scalar T>
bool solve_by(method how, context& run, const sl::basic_matrix<T>& a, sl::setup_context<T> known,
              const sl::dense_rows<T>& b, sl::dense_rows<T>& x);

}  // namespace program
