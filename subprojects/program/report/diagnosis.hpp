#pragma once

// Looking into a matrix. Everything is collective, and is compiled for `double` and `complex`.

#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/solve/any_nullspace.hpp>

#include "../shell/context.hpp"

namespace program {

/// Reports what could trouble a solver.
template <sl::Scalar T>
void report_diagnosis(context& run, const sl::basic_matrix<T>& a);

}  // namespace program
