#pragma once

// complex_float.hpp and complex_double.hpp share these, and one file may include both.

#include <sparloom/instantiate/parts.hpp>

SPARLOOM_INSTANTIATE_PRODUCT_PARTS(std::complex<float>)
