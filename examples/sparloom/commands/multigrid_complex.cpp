#include <sparloom/amg/amg.hpp>

#include "multigrid.hpp"

namespace program {

multigrid<std::complex<double>> build_multigrid(
    const sparloom::basic_matrix<std::complex<double>>& a, const sparloom::amg_options& options) {
  return multigrid<std::complex<double>>::of(sparloom::amg(a, options));
}

}  // namespace program
