#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/matrix/assemble.hpp>
#include <sparloom/matrix/matrix.hpp>
#include <sparloom/matrix/redistribute.hpp>
#include <sparloom/matrix/reordering.hpp>

#define SPARLOOM_INSTANTIATE_ASSEMBLY(T) SPARLOOM_ASSEMBLY_INSTANCES(template, T)
