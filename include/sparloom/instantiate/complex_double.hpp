#pragma once

// Defines what api.hpp declares, for std::complex<double>.
// Include it in one file of a program that does not link libsparloom.

#include <sparloom/instantiate/complex_float_product.hpp>

SPARLOOM_INSTANTIATE(SPARLOOM_ENGINE_INSTANCES, std::complex<double>)
SPARLOOM_INSTANTIATE(SPARLOOM_PRODUCT_INSTANCES, std::complex<double>)
SPARLOOM_INSTANTIATE(SPARLOOM_OTHER_INSTANCES, std::complex<double>)
