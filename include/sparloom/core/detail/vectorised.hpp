#pragma once

// Loops that are vectorised at plain -O2. GCC must be told to. Clang does it unasked, and would
// warn in the user's build of each loop that it was told to and could not, as for complex numbers.

#include <cstdint>

namespace sparloom::detail {

/// Runs `body(i)` from `begin` up to `end`. No call may read what another writes.
template <class Body>
void vectorised_for(std::int64_t begin, std::int64_t end, const Body body) {
#ifndef __clang__
#pragma omp simd
#endif
  for (std::int64_t i = begin; i < end; ++i) body(i);
}

/// The sum of `term(i)`, likewise, in an order of the compiler's choosing.
template <class Sum = double, class Term>
[[gnu::always_inline]] inline Sum vectorised_sum(std::int64_t begin, std::int64_t end,
                                                 const Term term) {
  Sum total = 0;
#ifndef __clang__
#pragma omp simd simdlen(64 / sizeof(Sum)) reduction(+ : total)
#endif
  for (std::int64_t i = begin; i < end; ++i) {
#ifdef __clang__
#pragma clang fp reassociate(on)
#endif
    total += term(i);
  }
  return total;
}

}  // namespace sparloom::detail
