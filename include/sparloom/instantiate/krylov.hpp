#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/solve/api/instances.hpp>  // first, because `extern template` may not follow an instantiation

#include <sparloom/solve/krylov.hpp>

#define SPARLOOM_INSTANTIATE_KRYLOV(T) SPARLOOM_KRYLOV_INSTANCES(template, T)
