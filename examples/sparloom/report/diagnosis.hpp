#pragma once

// Looking into a matrix. Everything is collective, and is compiled for `double` and `complex`.

#include <sparloom/matrix/basic_matrix.hpp>
#include <sparloom/solve/any_nullspace.hpp>

#include "../shell/context.hpp"

namespace program {

/// Reports what could trouble a solver.
template <sl::Scalar T>
void report_diagnosis(context& run, const sl::basic_matrix<T>& a);

template <sl::Scalar T>
bool has_zero_diagonal(const sl::basic_matrix<T>& a);

/// The constants of the floating components.
template <sl::Scalar T>
sl::any_nullspace nullspace_of(const sl::basic_matrix<T>& a);

/// The unknowns of a node, as AMG would detect them in these rows of a square matrix.
template <sl::Scalar T>
int node_size_of(const sl::mpi::team& team, const sl::csr_rows<T>& rows);

}  // namespace program
