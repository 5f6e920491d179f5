#pragma once

// Matrices, solvers and files, on threads alone. It needs neither MPI nor Boost. docs/reference.md
// lists the other headers.

#include <sparloom/core/index.hpp>  // first, because it asks for C++20

#include <sparloom/amg/amg.hpp>
#include <sparloom/automatic/solve.hpp>
#include <sparloom/comm/collectively.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/io/matrix_market.hpp>
#include <sparloom/io/text.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/assemble_vector.hpp>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/matrix/redistribute.hpp>
#include <sparloom/matrix/reordering.hpp>
#include <sparloom/matrix/setup_matrix.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/direct.hpp>
#include <sparloom/pc/field_split.hpp>
#include <sparloom/pc/ilu.hpp>
#include <sparloom/pc/registry.hpp>
#include <sparloom/solve/bicgstab.hpp>
#include <sparloom/solve/cg.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/gmres.hpp>
#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/krylov.hpp>
#include <sparloom/solve/minres.hpp>
#include <sparloom/solve/multigrid.hpp>
#include <sparloom/solve/nullspace.hpp>
#include <sparloom/solve/pipelined_cg.hpp>
#include <sparloom/solve/polynomial.hpp>
#include <sparloom/solve/richardson.hpp>
#include <sparloom/storage/csc.hpp>
