#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/automatic/detail/solve.hpp>

#define SPARLOOM_INSTANTIATE_AUTOMATIC(T) SPARLOOM_AUTOMATIC_INSTANCES(template, T)
