#pragma once

#include <sparloom/instantiate/matrix.hpp>

#include <sparloom/automatic/detail/members.hpp>

#define SPARLOOM_INSTANTIATE_AUTOMATIC(T) SPARLOOM_AUTOMATIC_INSTANCES(template, T)
