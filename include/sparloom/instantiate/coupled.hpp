#pragma once

#include <sparloom/api.hpp>  // first, so that AMG, ILU and the solvers are left to their own parts

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/pc/ams.hpp>
#include <sparloom/pc/api/coupled_instances.hpp>
#include <sparloom/pc/cpr.hpp>
#include <sparloom/pc/field_split.hpp>

#define SPARLOOM_INSTANTIATE_COUPLED(T) SPARLOOM_COUPLED_INSTANCES(template, T)
