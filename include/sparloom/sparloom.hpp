#pragma once

// Matrices, solvers and files, on threads alone. It needs neither MPI nor Boost. docs/reference.md
// lists the other headers.

#include <sparloom/core/index.hpp>  // first, because it asks for C++20

#include <sparloom/amg/detail/amg.hpp>
#include <sparloom/automatic/detail/solve.hpp>
#include <sparloom/comm/collectively.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/io/matrix_market.hpp>
#include <sparloom/io/text.hpp>
#include <sparloom/matrix/assemble_vector.hpp>
#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/matrix/detail/reordering.hpp>
#include <sparloom/matrix/detail/setup_matrix.hpp>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/pc/detail/ams.hpp>
#include <sparloom/pc/detail/cpr.hpp>
#include <sparloom/pc/detail/direct.hpp>
#include <sparloom/pc/detail/field_split.hpp>
#include <sparloom/pc/detail/ilu.hpp>
#include <sparloom/pc/detail/registry.hpp>
#include <sparloom/solve/detail/gauss_seidel.hpp>
#include <sparloom/solve/detail/hermitian.hpp>
#include <sparloom/solve/detail/krylov.hpp>
#include <sparloom/solve/detail/multigrid.hpp>
#include <sparloom/solve/detail/nullspace.hpp>
#include <sparloom/solve/detail/polynomial.hpp>
#include <sparloom/storage/detail/csc.hpp>

#ifdef SPARLOOM_WITH_SUPERLU
#include <sparloom/pc/detail/superlu/factors.hpp>
#endif
