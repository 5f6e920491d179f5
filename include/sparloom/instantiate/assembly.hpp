#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/matrix/detail/assemble.hpp>
#include <sparloom/matrix/detail/redistribute.hpp>
#include <sparloom/matrix/detail/reordering.hpp>
#include <sparloom/matrix/matrix.hpp>

#define SPARLOOM_INSTANTIATE_ASSEMBLY(T) SPARLOOM_ASSEMBLY_INSTANCES(template, T)
