#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/solve/detail/krylov.hpp>

#define SPARLOOM_INSTANTIATE_KRYLOV(T) SPARLOOM_KRYLOV_INSTANCES(template, T)
