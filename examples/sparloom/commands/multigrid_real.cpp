#include <sparloom/amg/amg.hpp>

#include "multigrid.hpp"

namespace program {

multigrid<double> build_multigrid(const sparloom::basic_matrix<double>& a,
                                  const sparloom::amg_options& options) {
  return multigrid<double>::of(sparloom::amg(a, options));
}

}  // namespace program
