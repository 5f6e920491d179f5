#pragma once

#if __cplusplus < 202002L
#error "sparloom needs C++20: compile with -std=c++20"
#endif

#include <cstdint>

namespace sparloom {

/// A row or column of the whole matrix, counted from 0.
using global_index = std::int64_t;

/// A row or column within one rank.
using local_index = std::int32_t;

/// A position among stored entries, or a count of them.
using entry_index = std::int64_t;

}  // namespace sparloom
