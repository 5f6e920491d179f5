#pragma once

// Matrix Market input and output. docs/files.md says what is accepted.

#include <sparloom/io/detail/matrix_market_read.hpp>
#include <sparloom/io/detail/matrix_market_write.hpp>
