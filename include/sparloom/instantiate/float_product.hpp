#pragma once

// float.hpp and double.hpp share these, and one file may include both.

#include <sparloom/instantiate/parts.hpp>

SPARLOOM_INSTANTIATE(SPARLOOM_ENGINE_INSTANCES, float)
SPARLOOM_INSTANTIATE(SPARLOOM_PRODUCT_INSTANCES, float)
