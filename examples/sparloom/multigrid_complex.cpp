#include <sparloom/amg/amg.hpp>

#include "multigrid.hpp"

namespace program {

multigrid<std::complex<double>> build_multigrid(
    const sparloom::basic_matrix<std::complex<double>>& a, const sparloom::amg_options& options) {
  const sparloom::amg cycle(a, options);
  return {erased<std::complex<double>>(cycle), cycle.report(), cycle.symmetric()};
}

}  // namespace program
