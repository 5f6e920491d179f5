#pragma once

// Defines what pc/detail/superlu/library.hpp declares. It is the only object of libsparloom that
// needs SuperLU, and a program without SPARLOOM_WITH_SUPERLU never links it.

#include <sparloom/pc/detail/superlu/factors.hpp>

namespace sparloom::detail {

template pc::lu_solve<double> superlu_factors(const csr_arrays<double, entry_index, local_index>&,
                                              double);
template pc::lu_solve<std::complex<double>> superlu_factors(
    const csr_arrays<std::complex<double>, entry_index, local_index>&, double);

}  // namespace sparloom::detail
