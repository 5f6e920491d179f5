#pragma once

#include <sparloom/runtime/policies.hpp>

#include "support/products.hpp"

namespace test {

/// Collective.
template <class T>
sparloom::basic_matrix<T> composed(const sparloom::csr_rows<T>& rows,
                                   const char* partitioner = "bra") {
  return sparloom::matrix<T, sparloom::csr, sparloom::any_partitioner, sparloom::p2p,
                          sparloom::schedule::contiguous>(
      world(), rows, {.partitioner = sparloom::any_partitioner(partitioner)});
}

}  // namespace test
