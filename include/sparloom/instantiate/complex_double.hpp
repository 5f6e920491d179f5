#pragma once

// Defines what api.hpp declares, for std::complex<double>.
// Include it in one file of a program that does not link libsparloom.

#include <sparloom/instantiate/complex_float_product.hpp>

SPARLOOM_INSTANTIATE_PRODUCT_PARTS(std::complex<double>)
SPARLOOM_INSTANTIATE_OTHER_PARTS(std::complex<double>)
