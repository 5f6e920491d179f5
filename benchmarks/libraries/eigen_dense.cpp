// Eigen's sparse times dense product, both row-major, which runs on OpenMP threads. One rank.

#include <Eigen/SparseCore>

#include <stdexcept>

#include "worker/dense.hpp"

namespace bench {
namespace {

template <int Width>
auto multiplier(const problem& a, int width) {
  using sparse = Eigen::SparseMatrix<double, Eigen::RowMajor, int>;
  using dense = Eigen::Matrix<double, Eigen::Dynamic, Width, Eigen::RowMajor>;
  const Eigen::Map<const sparse> given(a.rows.count, a.cols.total, a.offsets.back(),
                                       a.offsets.data(), a.columns.data(), a.values.data());
  return [A = sparse(given), width](std::span<const double> x, std::span<double> y) {
    dense::Map(y.data(), A.rows(), width).noalias() = A * dense::Map(x.data(), A.cols(), width);
  };
}

}  // namespace

block_product make_block_product(const problem& a, int width, const json& options) {
  block_product product{{a.cols, {0, width, width}}, {a.rows, {0, width, width}}, {}};
  if (!options.value("fixed", false)) {
    product.multiply = multiplier<Eigen::Dynamic>(a, width);
  } else if (width == 16) {
    product.multiply = multiplier<16>(a, width);
  } else {
    throw std::runtime_error("only a width of 16 is compiled in");
  }
  return product;
}

}  // namespace bench
