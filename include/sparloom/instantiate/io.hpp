#pragma once

#include <sparloom/io/api/instances.hpp>
#include <sparloom/io/matrix_market.hpp>

#define SPARLOOM_INSTANTIATE_IO(T) SPARLOOM_IO_INSTANCES(template, T)
