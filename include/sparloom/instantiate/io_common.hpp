#pragma once

// The part of io/ that has no scalar, and so is instantiated by including this file.

#include <sparloom/api.hpp>
#include <sparloom/io/detail/matrix_market_header.hpp>
#include <sparloom/io/gallery.hpp>
#include <sparloom/io/text.hpp>

SPARLOOM_IO_COMMON_INSTANCES(template)

#define SPARLOOM_INSTANTIATE_IO_COMMON(T)
