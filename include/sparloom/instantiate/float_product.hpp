#pragma once

// float.hpp and double.hpp share these, and one file may include both.

#include <sparloom/instantiate/parts.hpp>

SPARLOOM_INSTANTIATE_PRODUCT_PARTS(float)
