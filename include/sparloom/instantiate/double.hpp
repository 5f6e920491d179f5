#pragma once

// Defines what api.hpp declares, for double.
// Include it in one file of a program that does not link libsparloom.

#include <sparloom/instantiate/float_product.hpp>

SPARLOOM_INSTANTIATE(SPARLOOM_ENGINE_INSTANCES, double)
SPARLOOM_INSTANTIATE(SPARLOOM_PRODUCT_INSTANCES, double)
SPARLOOM_INSTANTIATE(SPARLOOM_OTHER_INSTANCES, double)
