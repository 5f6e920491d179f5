#pragma once

#include <sparloom/api.hpp>
#include <sparloom/io/matrix_market.hpp>

#define SPARLOOM_INSTANTIATE_IO(T) SPARLOOM_IO_INSTANCES(template, T)
