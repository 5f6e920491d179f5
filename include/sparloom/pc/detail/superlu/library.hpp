#pragma once

// Including this in any file of a program makes SuperLU the serial library behind `pc::direct`.

#include <complex>

#include <sparloom/pc/direct.hpp>

namespace sparloom::detail {

template <Scalar W>
pc::lu_solve<W> superlu_factors(const csr_arrays<W, entry_index, local_index>& b, double threshold);

inline const bool superlu_is_installed = []() noexcept {
  pc::serial_lu<double> = superlu_factors<double>;
  pc::serial_lu<std::complex<double>> = superlu_factors<std::complex<double>>;
  return true;
}();

}  // namespace sparloom::detail
