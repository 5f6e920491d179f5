// Eigen, whose row-major product runs on OpenMP threads. One rank.

#include <Eigen/SparseCore>

#include "worker/library.hpp"

namespace bench {
namespace {

class eigen_library final : public library {
 public:
  void assemble(const problem& a) override {
    A_ = Eigen::Map<const matrix>(a.rows.count, a.cols.total, a.offsets.back(), a.offsets.data(),
                                  a.columns.data(), a.values.data());
  }

  void multiply(input x, output y) override {
    Eigen::VectorXd::Map(y.data(), A_.rows()).noalias() =
        A_ * Eigen::VectorXd::Map(x.data(), A_.cols());
  }

 private:
  using matrix = Eigen::SparseMatrix<double, Eigen::RowMajor, int>;
  matrix A_;
};

}  // namespace

std::unique_ptr<library> make_library(const json& /*options*/) {
  return std::make_unique<eigen_library>();
}

}  // namespace bench
