#pragma once

#include <sparloom/instantiate/matrix.hpp>
#include <sparloom/pc/detail/ams.hpp>
#include <sparloom/pc/detail/cpr.hpp>
#include <sparloom/pc/detail/field_split.hpp>

#define SPARLOOM_INSTANTIATE_COUPLED(T) SPARLOOM_COUPLED_INSTANCES(template, T)
