// Times C = A B for each contender, and the local GEMM that does a rank's share of the arithmetic.

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include <sparloom/core/blas.hpp>
#include <sparloom/matrix/cyclic.hpp>

#include "worker/dense.hpp"

namespace bench {
namespace {

using sparloom::cyclic_layout;
constexpr double never = std::numeric_limits<double>::infinity();

std::vector<double> local_part(int matrix, const cyclic_layout& layout) {
  const int me = rank();
  std::vector<double> values;
  values.reserve(layout.local_rows(me) * layout.local_cols(me));
  for (int j = 0; j < layout.local_cols(me); ++j) {
    const auto column = layout.global_column(me, j);
    for (int i = 0; i < layout.local_rows(me); ++i) {
      values.push_back(dense_entry(matrix, layout.global_row(me, i), column));
    }
  }
  return values;
}

/// Of a sample of the entries, against a plain loop.
double sampled_error(const cyclic_layout& layout, const std::vector<double>& c) {
  std::vector<double> found;
  std::vector<double> exact;
  const auto rows = layout.local_rows(rank());
  for (std::uint64_t sample = 0; sample < 200 && !c.empty(); ++sample) {
    const auto at = static_cast<std::int64_t>(sparloom::detail::hash(sample) % c.size());
    const auto i = layout.global_row(rank(), at % rows);
    const auto j = layout.global_column(rank(), at / rows);
    found.push_back(c[at]);
    double& sum = exact.emplace_back();
    for (int k = 0; k < layout.rows.size; ++k) sum += dense_entry(0, i, k) * dense_entry(1, k, j);
  }
  return relative_error(found, exact);
}

/// One call of BLAS on every rank at once, with a rank's whole rows of A and columns of B.
work local_product(const cyclic_layout& layout, std::span<double> c) {
  const auto m = static_cast<int>(layout.local_rows(rank()));
  const auto n = static_cast<int>(layout.local_cols(rank()));
  const auto k = static_cast<int>(layout.rows.size);
  const auto of = [&](int matrix, int count) {
    std::vector<double> values(layout.rows.size * count);
    for (std::size_t at = 0; at < values.size(); ++at) values[at] = dense_entry(matrix, at, 0);
    return values;
  };
  return [=, a = of(0, m), b = of(1, n)] {
    sparloom::detail::local_gemm<double>(m, n, k, 1, {a.data(), m}, {b.data(), k}, 0, c.data(), m);
  };
}

json gemm(const json& request) {
  const std::string name = request.at("problem");
  const int n = std::stoi(name.substr(name.find(':') + 1));
  json answer = json::array();
  for (const json& options : request.at("contenders")) {
    const int block = options.at("block");
    const int grid_rows = options.at("grid").at(0);
    const int grid_cols = options.at("grid").at(1);
    const cyclic_layout layout{{n, block, grid_rows}, {n, block, grid_cols}};
    const std::vector<double> a = local_part(0, layout);
    const std::vector<double> b = local_part(1, layout);
    std::vector<double> c(a.size());
    const bool local = options.value("local", false);
    const auto rows = static_cast<int>(layout.local_rows(rank()));
    const work multiply =
        local ? local_product(layout, c)
              : dense_product({n, block, grid_rows, grid_cols, rows, a, b, c}, options);
    double best = never;
    for (int call = 0; call < (n > 2048 ? 2 : 5); ++call) best = std::min(best, seconds(multiply));
    const double error = local ? 0 : sampled_error(layout, c);
    answer.push_back({{"n", n}, {"seconds", best}, {"error", error}, {"correct", error <= 1e-12}});
  }
  return answer;
}

const registration gemm_job("gemm", gemm);

}  // namespace
}  // namespace bench
