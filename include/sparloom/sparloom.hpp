#pragma once

// Everything that runs on threads alone. It needs neither MPI nor Boost.

#include <sparloom/amg/amg.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/io/matrix_market.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/matrix/redistribute.hpp>
#include <sparloom/matrix/reordering.hpp>
#include <sparloom/solve/bicgstab.hpp>
#include <sparloom/solve/cg.hpp>
#include <sparloom/solve/gauss_seidel.hpp>
#include <sparloom/solve/gmres.hpp>
#include <sparloom/solve/hermitian.hpp>
#include <sparloom/solve/nullspace.hpp>
#include <sparloom/solve/pipelined_cg.hpp>
#include <sparloom/solve/polynomial.hpp>
#include <sparloom/solve/richardson.hpp>
#include <sparloom/storage/csc.hpp>
