#pragma once

// complex_float.hpp and complex_double.hpp share these, and one file may include both.

#include <sparloom/instantiate/parts.hpp>

SPARLOOM_INSTANTIATE(SPARLOOM_ENGINE_INSTANCES, std::complex<float>)
SPARLOOM_INSTANTIATE(SPARLOOM_PRODUCT_INSTANCES, std::complex<float>)
