#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/amg/detail/setup/members.hpp>

#define SPARLOOM_INSTANTIATE_AMG(T) SPARLOOM_AMG_INSTANCES(template, T)
