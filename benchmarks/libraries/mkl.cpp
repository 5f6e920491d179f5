// MKL's inspector-executor product, optimised for many calls, on OpenMP threads. One rank.

#include <mkl_spblas.h>
#include <mkl_version.h>

#include <string>

#include "worker/library.hpp"

namespace bench {
namespace {

void check(sparse_status_t code) {
  if (code != SPARSE_STATUS_SUCCESS)
    throw std::runtime_error("MKL failed with code " + std::to_string(code));
}

class mkl_library final : public library {
 public:
  ~mkl_library() override {
    if (A_ != nullptr) mkl_sparse_destroy(A_);
  }

  void assemble(const problem& a) override {
    arrays_ = a;  // MKL borrows them
    check(mkl_sparse_d_create_csr(&A_, SPARSE_INDEX_BASE_ZERO, a.rows.count, a.cols.total,
                                  arrays_.offsets.data(), arrays_.offsets.data() + 1,
                                  arrays_.columns.data(), arrays_.values.data()));
    check(mkl_sparse_set_mv_hint(A_, SPARSE_OPERATION_NON_TRANSPOSE, general, 1000000));
    check(mkl_sparse_optimize(A_));
  }

  void multiply(input x, output y) override {
    check(mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, A_, general, x.data(), 0, y.data()));
  }

  json facts() override { return {{"version", std::to_string(__INTEL_MKL__)}}; }

 private:
  static constexpr matrix_descr general{SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL,
                                        SPARSE_DIAG_NON_UNIT};

  problem arrays_;
  sparse_matrix_t A_ = nullptr;
};

}  // namespace

std::unique_ptr<library> make_library(const json& /*options*/) {
  return std::make_unique<mkl_library>();
}

}  // namespace bench
