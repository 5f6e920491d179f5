#pragma once

// A layer's api/instances.hpp lists what libsparloom holds, as a macro LIST(PREFIX, T). With the
// prefix `template` the list instantiates; with `extern template` it stops a file that sees the
// definitions from instantiating them again.

#include <complex>

#define SPARLOOM_DECLARE_INSTANCES(LIST)     \
  LIST(extern template, float)               \
  LIST(extern template, double)              \
  LIST(extern template, std::complex<float>) \
  LIST(extern template, std::complex<double>)
