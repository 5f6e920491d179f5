#pragma once

// Defines what api.hpp declares, for float.
// Include it in one file of a program that does not link libsparloom.

#include <sparloom/instantiate/float_product.hpp>

SPARLOOM_INSTANTIATE(SPARLOOM_OTHER_INSTANCES, float)
