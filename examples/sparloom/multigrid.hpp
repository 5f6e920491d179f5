#pragma once

#include <functional>
#include <span>

#include <sparloom/amg/options.hpp>
#include <sparloom/matrix/basic_matrix.hpp>

namespace program {

/// A preconditioner without its type. It is empty for none.
template <sparloom::Scalar T>
struct preconditioner {
  std::function<void(std::span<const T>, std::span<T>)> apply{};
};

template <sparloom::Scalar T, class M>
preconditioner<T> erased(M m) {
  return {[m](std::span<const T> r, std::span<T> z) { m.apply(r, z, sparloom::unchecked); }};
}

template <sparloom::Scalar T>
struct multigrid {
  preconditioner<T> cycle;
  sparloom::amg_report report;
  bool hermitian;
};

// Collective. AMG takes long to compile, so each scalar has a file with nothing else in it.
multigrid<double> build_multigrid(const sparloom::basic_matrix<double>& a,
                                  const sparloom::amg_options& options);
multigrid<std::complex<double>> build_multigrid(
    const sparloom::basic_matrix<std::complex<double>>& a, const sparloom::amg_options& options);

}  // namespace program
