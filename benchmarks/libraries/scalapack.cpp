// ScaLAPACK's PDGEMM.

#include <algorithm>
#include <array>
#include <stdexcept>

#include "worker/dense.hpp"
#include "worker/library.hpp"

namespace bench {
namespace scalapack {

void get(int context, int what, int& value) __asm__("Cblacs_get");
void gridinit(int& context, const char* order, int rows, int cols) __asm__("Cblacs_gridinit");
void gemm(const char* op_a, const char* op_b, const int& m, const int& n, const int& k,
          const double& alpha, const double* a, const int& ia, const int& ja, const int* desca,
          const double* b, const int& ib, const int& jb, const int* descb, const double& beta,
          double* c, const int& ic, const int& jc, const int* descc) __asm__("pdgemm_");

}  // namespace scalapack

work dense_product(const gemm_operands& on, const json& /*options*/) {
  int context = 0;
  scalapack::get(0, 0, context);
  scalapack::gridinit(context, "Row", on.grid_rows, on.grid_cols);
  const std::array layout{
      1, context, on.n, on.n, on.block, on.block, 0, 0, std::max(on.local_rows, 1)};
  return [on, layout] {
    scalapack::gemm("N", "N", on.n, on.n, on.n, 1, on.a.data(), 1, 1, layout.data(), on.b.data(), 1,
                    1, layout.data(), 0, on.c.data(), 1, 1, layout.data());
  };
}

std::unique_ptr<library> make_library(const json& /*options*/) {
  throw std::runtime_error("ScaLAPACK has no sparse matrices");
}

}  // namespace bench
