#include <sparloom/amg/amg.hpp>

#include "multigrid.hpp"

namespace program {

multigrid<double> build_multigrid(const sparloom::basic_matrix<double>& a,
                                  const sparloom::amg_options& options) {
  const sparloom::amg cycle(a, options);
  return {erased<double>(cycle), cycle.report(), cycle.symmetric()};
}

}  // namespace program
