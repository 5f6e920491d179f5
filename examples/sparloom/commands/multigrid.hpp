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

/// The members of an `amg`, without their code.
template <sparloom::Scalar T>
struct multigrid {
  template <class Amg>
  static multigrid of(Amg m) {
    return {erased<T>(m),
            m.symmetric(),
            [m] { return m.report(); },
            [m] { return m.profile(); },
            [m] { return m.restorable(); },
            [m]() mutable { m.restore(); }};
  }

  preconditioner<T> cycle;
  bool hermitian;
  std::function<sparloom::amg_report()> report;
  std::function<sparloom::amg_profile()> profile;
  std::function<bool()> restorable;
  std::function<void()> restore;
};

// Collective. AMG takes long to compile, so each scalar has a file with nothing else in it.
multigrid<double> build_multigrid(const sparloom::basic_matrix<double>& a,
                                  const sparloom::amg_options& options);
multigrid<std::complex<double>> build_multigrid(
    const sparloom::basic_matrix<std::complex<double>>& a, const sparloom::amg_options& options);

}  // namespace program
