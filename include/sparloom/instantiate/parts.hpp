#pragma once

// Every part of libsparloom. meson.build has the same two lists.

#include <sparloom/api.hpp>  // first, because `extern template` may not follow an instantiation

#include <sparloom/instantiate/amg.hpp>
#include <sparloom/instantiate/assembly.hpp>
#include <sparloom/instantiate/automatic.hpp>
#include <sparloom/instantiate/coarsenings.hpp>
#include <sparloom/instantiate/coupled.hpp>
#include <sparloom/instantiate/direct.hpp>
#include <sparloom/instantiate/ilu.hpp>
#include <sparloom/instantiate/io.hpp>
#include <sparloom/instantiate/io_common.hpp>
#include <sparloom/instantiate/krylov.hpp>
#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/instantiate/operators.hpp>
#include <sparloom/instantiate/registry.hpp>
#include <sparloom/instantiate/setup.hpp>
#include <sparloom/instantiate/storage.hpp>
#include <sparloom/instantiate/sweeps.hpp>

#ifdef SPARLOOM_WITH_MUMPS
#include <sparloom/instantiate/mumps.hpp>
SPARLOOM_INSTANTIATE_MUMPS()
#endif

/// What a single-precision cycle needs of its scalar.
#define SPARLOOM_INSTANTIATE_PRODUCT_PARTS(T) \
  SPARLOOM_INSTANTIATE_SWEEPS(T)              \
  SPARLOOM_INSTANTIATE_STORAGE(T)             \
  SPARLOOM_INSTANTIATE_MATRIX(T)

#define SPARLOOM_INSTANTIATE_OTHER_PARTS(T) \
  SPARLOOM_INSTANTIATE_AMG(T)               \
  SPARLOOM_INSTANTIATE_ASSEMBLY(T)          \
  SPARLOOM_INSTANTIATE_AUTOMATIC(T)         \
  SPARLOOM_INSTANTIATE_COARSENINGS(T)       \
  SPARLOOM_INSTANTIATE_COUPLED(T)           \
  SPARLOOM_INSTANTIATE_DIRECT(T)            \
  SPARLOOM_INSTANTIATE_ILU(T)               \
  SPARLOOM_INSTANTIATE_IO(T)                \
  SPARLOOM_INSTANTIATE_KRYLOV(T)            \
  SPARLOOM_INSTANTIATE_OPERATORS(T)         \
  SPARLOOM_INSTANTIATE_REGISTRY(T)          \
  SPARLOOM_INSTANTIATE_SETUP(T)
