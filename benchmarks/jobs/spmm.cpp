// Times Y = A X for each contender, where X has "width" columns.

#include <cmath>
#include <limits>
#include <vector>

#include <sparloom/core/detail/buffer.hpp>

#include "worker/dense.hpp"

namespace bench {
namespace {

using array = sparloom::detail::buffer<double>;  // aligned to cache lines, for every library

/// Calls `f(i, c)` for each entry of a tile, in order.
template <class F>
void for_entries(const block_product::tile& tile, const F& f) {
  for (int i = tile.rows.first; i < tile.rows.first + tile.rows.count; ++i) {
    for (int c = tile.cols.first; c < tile.cols.first + tile.cols.count; ++c) f(i, c);
  }
}

/// Compares rᵀ Y s with rᵀ A (X s) by the plain loop, for random r and s, which works in any
/// layout.
double projected_error(const problem& a, const block_product::tile& output, const array& y) {
  std::vector<double> mixed(a.cols.total);
  for_entries({{0, a.cols.total}, {0, output.cols.total}},
              [&](int j, int c) { mixed[j] += dense_entry(0, j, c) * dense_entry(1, 0, c); });
  std::vector<double> exact(a.rows.count);
  plain_product(a, mixed, exact);
  double misfit = 0;
  for (int i = 0; i < a.rows.count; ++i) misfit -= dense_entry(2, a.rows.first + i, 0) * exact[i];
  const double* next = y.data();
  for_entries(output, [&](int i, int c) {
    misfit += dense_entry(2, i, 0) * *next++ * dense_entry(1, 0, c);
  });
  return std::abs(sum_over_ranks(misfit)) / std::sqrt(dot(exact, exact));
}

json spmm(const json& request) {
  const problem a = load(request.at("problem"));
  const int width = request.at("width");
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const double before = heap_bytes();
    const block_product product = make_block_product(a, width, options);
    const double held = heap_bytes() - before;
    array x;
    array y;
    for_entries(product.input, [&](int j, int c) { x.push_back(dense_entry(0, j, c)); });
    for_entries(product.output,
                [&](int, int) { y.push_back(std::numeric_limits<double>::quiet_NaN()); });
    const work multiply = [&] { product.multiply(x, y); };
    const double time = seconds_per_call({&multiply, 1}, 0.02, 3).front();
    const double error = projected_error(a, product.output, y);
    answer.push_back({{"seconds", time},
                      {"gflops", 2e-9 * a.nnz * width / time},
                      {"held_bytes", held},
                      {"error", error},
                      {"correct", error <= 1e-10}});
  }
  return answer;
}

const registration spmm_job("spmm", spmm);

}  // namespace
}  // namespace bench
