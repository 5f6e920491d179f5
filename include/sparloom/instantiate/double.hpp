#pragma once

// Defines what api.hpp declares, for double.
// Include it in one file of a program that does not link libsparloom.

#include <sparloom/instantiate/float_product.hpp>

SPARLOOM_INSTANTIATE_PRODUCT_PARTS(double)
SPARLOOM_INSTANTIATE_OTHER_PARTS(double)
