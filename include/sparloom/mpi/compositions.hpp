#pragma once

#include <type_traits>

#include <sparloom/matrix/matrix_api.hpp>
#include <sparloom/mpi/p2p.hpp>

namespace sparloom {

template <>
struct detail::usual_transport<mpi::team> : std::type_identity<p2p> {};

/// Block rows: the default, and the fastest for matrices from meshes.
template <Scalar T, Storage<T> St = automatic, Transport X = p2p,
          Schedule Sc = schedule::contiguous>
using bra = matrix<T, St, partition::block_rows, X, Sc>;

/// Block columns.
template <Scalar T, Storage<T> St = automatic, Transport X = p2p,
          Schedule Sc = schedule::contiguous>
using bca = matrix<T, St, partition::block_columns, X, Sc>;

/// Blocks on a process grid, for matrices whose entries are spread evenly.
template <Scalar T, Storage<T> St = automatic, Transport X = p2p,
          Schedule Sc = schedule::contiguous>
using bba = matrix<T, St, partition::block_block, X, Sc>;

/// Blocks on a process grid that stay balanced on banded matrices.
template <Scalar T, Storage<T> St = automatic, Transport X = p2p,
          Schedule Sc = schedule::contiguous>
using bba_aligned = matrix<T, St, partition::block_aligned, X, Sc>;

/// Small blocks dealt cyclically over a process grid.
template <Scalar T, Storage<T> St = automatic, Transport X = p2p,
          Schedule Sc = schedule::contiguous>
using summa = matrix<T, St, partition::block_cyclic, X, Sc>;

}  // namespace sparloom
