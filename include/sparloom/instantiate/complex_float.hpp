#pragma once

// Defines what api.hpp declares, for std::complex<float>.
// Include it in one file of a program that does not link libsparloom.

#include <sparloom/instantiate/complex_float_product.hpp>

SPARLOOM_INSTANTIATE(SPARLOOM_OTHER_INSTANCES, std::complex<float>)
